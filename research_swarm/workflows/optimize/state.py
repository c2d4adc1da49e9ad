"""The state of a search: a second fold over its journal, kept apart because it grows with every trial."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.search import Params
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.workflows.optimize.setup import Setup

BASELINE = 0


@dataclass
class Trial:
    started: se.TrialStarted
    runs: list[se.Scored] = field(default_factory=list)
    test: se.ConfirmationStarted | None = None
    verdict: se.ConfirmationEnded | None = None
    halted: bool = False
    changed: int = 0
    """The `seq` of the last event that bears on the trial."""
    held_out: list[se.Scored] = field(default_factory=list)
    """The held-out command's scores, which are kept apart since they measure something else."""

    @property
    def number(self) -> int:
        return self.started.trial

    @property
    def scores(self) -> list[float]:
        return [run.score for run in self.runs if run.score is not None]

    @property
    def score(self) -> float | None:
        """The score that the search saw. For the baseline, it is the mean of all its runs."""
        if self.number == BASELINE:
            return statistics.mean(self.scores) if self.scores else None
        return self.runs[0].score if self.runs else None

    @property
    def reported(self) -> float | None:
        """The score on fresh seeds, once there is one."""
        return self.verdict.score if self.verdict else self.score

    @property
    def fresh_scores(self) -> list[float]:
        return [run.score for run in self.runs if run.purpose == "confirm" and run.score is not None]

    @property
    def basis(self) -> str:
        """What `reported` rests on, since a mean and a single draw must not look alike."""
        if self.number == BASELINE:
            return f"mean of {len(self.scores)} seeds"
        if self.verdict:
            return f"mean of {len(self.fresh_scores)} fresh seeds"
        scores = self.scores
        return "one seed" + (f"; mean of {len(scores)} is {statistics.fmean(scores):.7g}" if len(scores) > 1 else "")

    @property
    def error(self) -> str | None:
        return self.runs[0].error if self.runs and self.score is None else None

    @property
    def status(self) -> str:
        if self.halted or not self.runs:
            return "halted" if self.halted else "running"
        return "failed" if self.reported is None else "confirmed" if self.verdict and self.verdict.confirmed else "ok"


def candidate_key(params: Params, code: str) -> str:
    """A hash that is equal for trials which run the same thing."""
    return files.digest([params, code])


class SearchState:
    def __init__(self, run: Run) -> None:
        if not (prepared := run.journal.find(se.SearchPrepared)):
            raise UserError(f"The run {run.root.name} is not a search.")
        self.run, self.prepared, self.seq = run, prepared[0], 0
        self.setup = Setup.model_validate(self.prepared.setup)
        self.trials: dict[int, Trial] = {}
        self.same: dict[str, list[Trial]] = {}
        """The trials of each distinct candidate."""
        self.finished = 0
        """How many trials have a result, the baseline aside."""
        self.improved_at = 0
        """What `finished` was when the best last changed."""
        self.best: Trial | None = None
        self.seeds: set[int] = set()
        self.tests = 0
        self.ideas: dict[int, se.IdeaPosted] = {}
        self.idea_outcomes: dict[int, str] = {}
        """What became of each idea that no longer waits."""
        self.notes: list[se.NotePosted] = []
        self.owner: se.SearchOwned | None = None
        self.private_shared = False
        self.ended = ""
        """Why the last launch stopped searching."""
        self.refresh()

    @property
    def baseline(self) -> float | None:
        return self.trials[BASELINE].score if BASELINE in self.trials else None

    @property
    def noise(self) -> float | None:
        """The standard deviation of the baseline over seeds."""
        scores = self.trials[BASELINE].scores if BASELINE in self.trials else []
        return statistics.stdev(scores) if len(scores) > 1 else None

    @property
    def failed(self) -> int:
        return sum(bool(trial.error) for trial in self.trials.values() if trial.number != BASELINE)

    @property
    def waiting(self) -> list[se.IdeaPosted]:
        """The ideas that wait to be tried, the user's first."""
        ideas = (idea for number, idea in self.ideas.items() if number not in self.idea_outcomes)
        return sorted(ideas, key=lambda idea: idea.author != "user")

    def outcome_of(self, idea: se.IdeaPosted) -> str:
        return self.idea_outcomes.get(idea.seq, "waiting")

    def trial(self, number: int) -> Trial:
        if number not in self.trials:
            last = f"The last is {max(self.trials)}." if self.trials else "The search has not begun one yet."
            raise UserError(f"There is no trial {number}. {last}")
        return self.trials[number]

    def refresh(self) -> None:
        """Takes in the events since the last call."""
        with self.run.journal.reading():
            for event in self.run.journal.among(se.SEARCH_EVENTS, after=self.seq):
                self._take(event)

    @contextmanager
    def following(self) -> Iterator["SearchState"]:
        """Takes in each event as the journal does. `journal.reading()` then holds the search still too."""
        journal = self.run.journal
        with journal.reading():
            self.refresh()
            journal.listeners.append(self._take)
        try:
            yield self
        finally:
            with journal.reading():
                journal.listeners.remove(self._take)

    def _take(self, event: ev.Event) -> None:
        if event.seq > self.seq:
            self.seq = event.seq
            self._take_trial(event)
            self._take_other(event)

    def _take_trial(self, event: ev.Event) -> None:
        match event:
            case se.TrialStarted():
                halted = event.trial != BASELINE and self.trials[event.parent].halted
                trial = self.trials[event.trial] = Trial(event, halted=halted)
                self.same.setdefault(candidate_key(event.params, event.code), []).append(trial)
                self.seeds.add(event.seed)
                self.ended = ""
                if event.idea is not None:
                    self.idea_outcomes[event.idea] = f"trial {event.trial}"
            case se.Scored():
                self._take_score(event)
            case se.ConfirmationStarted():
                self.trials[event.trial].test = event
                self.seeds.update(event.seeds)
                self.tests += 1
            case se.ConfirmationEnded():
                self.trials[event.trial].verdict = event
            case se.BranchHalted():
                for trial in self.trials.values():  # parents come before their children
                    if trial.number == event.trial or self.trials[trial.started.parent].halted:
                        trial.halted, trial.changed = True, event.seq
            case _:
                return
        self.trials[event.trial].changed = event.seq

    def _take_score(self, event: se.Scored) -> None:
        trial = self.trials[event.trial]
        (trial.held_out if event.purpose == "held-out" else trial.runs).append(event)
        self.seeds.add(event.seed)
        self.finished += event.purpose == "search"
        if event.score is not None and event.purpose in ("baseline", "search"):
            record = self.best.reported if self.best else None
            if record is None or self.setup.gain(event.score, record) > 0:
                self.best, self.improved_at = trial, self.finished

    def _take_other(self, event: ev.Event) -> None:
        match event:
            case se.SearchPrepared():
                self.prepared, self.setup = event, Setup.model_validate(event.setup)
            case se.SearchOwned():
                self.owner = event
            case se.PrivateShared():
                self.private_shared = True
            case se.WinnerChosen():
                self.best = None if event.trial is None else self.trials[event.trial]
            case se.SearchEnded():
                self.ended = event.reason
            case se.IdeaPosted():
                self.ideas[event.seq] = event
                if event.repeats is not None:
                    self.idea_outcomes[event.seq] = f"merged into idea {event.repeats}"
            case se.IdeaDropped():
                self.idea_outcomes[event.idea] = event.reason
            case se.NotePosted():
                self.notes.append(event)
