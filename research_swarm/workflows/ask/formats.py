"""The options of `ask`, and the files that its agents hand in."""

from typing import Literal

from pydantic import Field

from research_swarm.contracts.base import Record
from research_swarm.contracts.handins import Text

Deliverable = Literal["report", "comparison", "design", "memo", "slide outline", "patch"]


class AskOptions(Record):
    """What `ask` keeps in the run's settings."""

    mode: Literal["full", "quick", "digest"] = "full"
    repo: str | None = None
    """The top folder of the user's checkout."""
    test_command: str | None = None


class Task(Record):
    name: str = Field(pattern=r"^[a-z][a-z0-9-]{0,29}$")
    """a short word in lower case, with digits or - if need be"""
    role: Text
    objective: Text
    """the one question that it answers"""
    skills: list[str] = Field(default_factory=list)
    """beside the role's own"""
    after: list[str] = Field(default_factory=list)
    """the tasks whose notes it needs; the others run beside it"""


class Approach(Record):
    deliverable: Deliverable
    outline: list[Text] = Field(min_length=1)
    """what the deliverable must cover"""
    tasks: list[Task] = Field(max_length=6)
    """at most six, and none if nothing has to be found out"""


class Objection(Record):
    id: Text
    """F1, F2, ..."""
    text: Text
    """where the fault is, why it matters, and the fix"""


class Critique(Record):
    findings: list[Objection]


class Response(Record):
    finding: Text
    """its id"""
    outcome: Literal["fixed", "disputed"]
    text: Text
    """what you changed, or the evidence that the finding is wrong"""


class Responses(Record):
    responses: list[Response]


class Change(Record):
    message: Text
    """for the commit: a short subject, a blank line, and why"""
    test_command: Text | None = None
    """runs all the repository's tests from its top folder; leave it out only if there are none"""
    packages: list[Text] = Field(default_factory=list)
    """Python packages that the tests need, which the engine installs"""


class Digest(Record):
    """How the search of a turn without a model went. Its quotes are in `evidence.json`, best first."""

    answered: list[str]
    notes: list[str]
    places: dict[str, str] = Field(default_factory=dict)
    """By a quote's id, its file or address and its page or line."""
