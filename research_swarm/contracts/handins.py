"""The JSON files that agents hand in. Each role's prompt shows a format generated from these models."""

import re
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from research_swarm.contracts.base import Record

# Under the workspace.
CLAIMS = "summaries/<paper>.claims.json"
PLAN = "plans/plan.json"
TRACE = "code/trace.json"
REQUIREMENTS = "code/requirements.txt"
EXPERIMENTS = "experiments/experiments.json"
REVIEW = "reviews/review.json"
REPORT = "writing/report.md"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


Point = dict[str, int | float | str]
"""Coordinates by name, such as `{"m": 64, "method": "hll"}`."""


class Cell(Record):
    row: str
    """its row's label, as printed"""
    column: str
    """its column's label, as printed"""
    at: Point = Field(min_length=1)
    """the setting that it reports, such as {"m": 64, "method": "hll"}"""
    value: float

    @field_validator("row", "column", mode="before")
    @classmethod
    def _number_as_text(cls, label: object) -> object:
        return str(label) if type(label) in (int, float) else label


class Claim(Record):
    id: Text
    """C1, C2, ..."""
    text: Text
    """the claim in your words, with its setting and unit"""
    quote: Text
    """one unbroken passage, as it stands in the paper's text"""
    anchor: Text
    """where it stands, such as <paper>#table-2"""
    value: float | None = None
    """the one number claimed, which must stand in the quote (6.5% is 0.065 or 6.5)"""
    cells: list[Cell] = Field(default_factory=list)
    """for a table or part of one, in place of value"""


class Claims(Record):
    claims: list[Claim]


class Requirement(Record):
    id: Text
    """R1, R2, ..."""
    text: Text
    """one behaviour of the code that a test can check"""
    source: Text
    """an anchor such as <paper>#eq-3, or "objective\""""


class Hypothesis(Record):
    id: Text
    text: Text
    """what is measured, its unit, how it is averaged"""
    metric: Text
    """the name that an experiment will write to metrics.json"""
    relation: Literal["approx", "less", "greater"]
    target: float | Text
    """a number, or the name of another metric"""
    tolerance: float | None = Field(default=None, ge=0)
    """absolute; approx needs it"""
    claim: str | None = None
    """the claim tested, such as <paper>#C1"""
    deviation: str | None = None
    """how our setting differs from the paper's"""
    deterministic: bool = False
    """true if the metric does not depend on the seed"""
    independent: str | None = None
    """why the metric need not move with our code, as with a library's baseline"""

    @field_validator("target", mode="before")
    @classmethod
    def _number_in_quotes(cls, target: object) -> object:
        quoted = isinstance(target, str) and re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", target)
        return float(str(target)) if quoted else target

    @field_validator("claim", "deviation", "independent")
    @classmethod
    def _nothing_said(cls, text: str | None) -> str | None:
        """These fields waive checks, which the word "none" must not do."""
        text = (text or "").strip()
        return None if text.lower().rstrip(".") in ("", "-", "no", "none", "null", "n/a", "false") else text

    @property
    def metrics(self) -> list[str]:
        """Those that its verdict needs."""
        return [self.metric, self.target] if isinstance(self.target, str) else [self.metric]


class Plan(Record):
    requirements: list[Requirement] = Field(min_length=1)
    hypotheses: list[Hypothesis]
    """with the ids H1, H2, ..., unless they are copied from approved ones"""
    seeds: int = Field(ge=1, le=1000)
    """how many times the engine runs each experiment"""


class Link(Record):
    requirement: Text
    """its id in the plan"""
    symbol: Text
    """relative to code/, such as sketch.py::Sketch.estimate"""
    tests: list[Text] = Field(min_length=1)
    """pytest ids relative to code/, such as tests/test_sketch.py::test_small"""


class Trace(Record):
    links: list[Link]
    build_command: str | None = None
    """only for other languages than Python"""
    test_command: str | None = None
    """only for other languages than Python"""


class Experiment(Record):
    name: Text
    command: Text
    """run from the folder above code/ and experiments/, such as python experiments/accuracy.py"""
    quick_command: str | None = None
    """the same in small: the same metrics within a few seconds"""
    timeout_s: float | None = Field(default=None, gt=0)


class Defect(Record):
    text: Text
    """what is wrong in code/"""
    command: Text
    """exits non-zero because of it"""


class Experiments(Record):
    experiments: list[Experiment]
    prepare_command: str | None = None
    """fetches data into $DATA_DIR; run once, with network"""
    defect: Defect | None = None
    """only to send the run back to the coder"""


class Finding(Record):
    severity: Literal["critical", "major", "minor", "nit"]
    where: Text
    """a file under the workspace, such as code/sketch.py:12"""
    text: Text
    """what is wrong, why it matters, and the fix"""

    @property
    def mandatory(self) -> bool:
        return self.severity in ("critical", "major")


class Review(Record):
    verdict: Literal["PASS", "NEEDS_CHANGES", "FAIL"]
    score: float = Field(ge=0, le=10)
    """0 to 10"""
    findings: list[Finding]
