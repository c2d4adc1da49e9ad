"""The events of a search, which are here so that every command can read its journal. Trial 0 is the baseline."""

from typing import Literal

from pydantic import Field, JsonValue

from research_swarm.contracts.events import Event

Params = dict[str, JsonValue]
"""The flat hypothesis object that a runner is given."""
Purpose = Literal["baseline", "search", "shortlist", "confirm", "held-out"]


class SearchPrepared(Event):
    setup: dict[str, JsonValue]
    """`workflow.json`, with its scripts relative to the run's copy of the repository, and its lists to `folder`."""
    folder: str
    """The experiment's place in that copy."""
    snapshot: str
    """The commit that holds the baseline, without its private files."""
    code: str
    """The hash of the baseline's editable files."""


class SearchOwned(Event):
    """The process that drives the search. Its id alone could be another's by now."""

    pid: int
    created: float


class PrivateShared(Event):
    """The runner cannot work without the private files, so it is given them as well as the verifier."""


class IdeaPosted(Event):
    """Something to try, which is known by its `seq`."""

    author: str
    text: str
    params: Params = Field(default_factory=dict)
    parent: int | None = None
    """The trial to build on; by default the best when its turn comes."""
    repeats: int | None = None
    """The earlier idea into which it was merged."""


class IdeaDropped(Event):
    idea: int
    reason: str


class NotePosted(Event):
    author: str
    text: str
    kind: Literal["note", "insight"] = "note"


class BranchHalted(Event):
    """No more work is done on the trial, or on any that descends from it."""

    trial: int


class TrialStarted(Event):
    trial: int
    parent: int
    kind: Literal["params", "draft", "debug", "improve"]
    author: str
    title: str = ""
    idea: int | None = None
    params: Params
    snapshot: str
    code: str
    seed: int


class Scored(Event):
    """One execution of a trial's candidate, with a score or the reason that it has none."""

    trial: int
    purpose: Purpose
    seed: int
    score: float | None = None
    error: str | None = None
    receipts: list[str] = Field(default_factory=list)
    """The runner's, then the verifier's."""
    seconds: float = 0.0


class SearchEnded(Event):
    reason: str


class ConfirmationStarted(Event):
    """Recorded before any seed is run, so that interrupting a test cannot give it a second chance."""

    trial: int
    seeds: list[int]
    level: float
    reason: str = ""
    """Why this trial was chosen."""


class ConfirmationEnded(Event):
    trial: int
    confirmed: bool
    score: float | None
    """The mean on the fresh seeds. None if the candidate failed on them, and so cannot win."""
    baseline: float | None
    """The baseline's mean on the same seeds."""
    p: float | None = None
    reason: str


class WinnerChosen(Event):
    trial: int | None


SEARCH_EVENTS = [kind for kind in Event.types.values() if kind.__module__ == __name__]
