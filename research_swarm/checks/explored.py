"""The experiments that a follow-up added ran, and have to do with the study. None can fail a hand-in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from research_swarm.checks.view import StageView
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.receipts import JobResult


@dataclass(frozen=True)
class Exploration:
    """The exploratory experiments and the alternatives."""

    results: Sequence[JobResult] = ()
    """Those of the experiments and alternatives that had no failure."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """Why each of the others is left out."""


def explored(context: StageView) -> Iterator[Outcome]:
    found = context.record(Exploration)
    for name in dict.fromkeys(result.receipt.experiment for result in found.results if not result.receipt.varied):
        yield Outcome.passed("It ran, as exploratory.", name)
    for name, why in found.failures.items():
        yield Outcome.failed(why, name) if context.quick else Outcome.not_checked(f"It is left out. {why}", name)
