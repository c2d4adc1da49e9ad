"""An assertion in the linked tests fails when the symbol's result is altered. A crash does not count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_swarm.checks.linked_tests import about
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import Link
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.mutation.suite import PytestRun

ALTERED_RESULTS = "altered_results"
"""The name under which a gate finds these outcomes."""
_FIX = (
    "Assert on the value itself, against a closed form, a case worked by hand or a second implementation; "
    "not only on its type, shape or sign, nor against another call of the same code."
)


@dataclass(frozen=True)
class AlteredResults:
    runs: Sequence[tuple[Link, Sequence[PytestRun]]]
    """For each link, its tests with the symbol only watched, then altered in each way. Empty if time ran out."""
    unalterable: Sequence[Link]
    ending: str


def altered_results(context: StageView) -> Iterator[Outcome]:
    found = context.record(AlteredResults)
    for link in found.unalterable:
        yield about(link, Outcome.not_checked(f"{link.symbol} has nothing to mutate."), ALTERED_RESULTS)
    for link, runs in found.runs:
        too_late = Outcome.not_checked(f"Mutation ended before it came to {link.symbol}: {found.ending}.")
        yield about(link, _judge(link.symbol, *runs) if runs else too_late, ALTERED_RESULTS)


def _judge(symbol: str, control: PytestRun, *runs: PytestRun) -> Outcome:
    if not control.passed:
        why = "took too long" if control.timed_out else f"fail ({control.detail})"
        return Outcome.not_checked(f"With {symbol} wrapped but unaltered, the linked tests {why}.")
    if not control.noted("called"):
        return Outcome.failed(f"The linked tests never call {symbol}. Call the real one, not a mock or a copy. {_FIX}")
    if any("assertion" in run.tests.values() for run in runs):
        return Outcome.passed(f"An assertion fails when the result of {symbol} is altered.")
    altered = [run for run in runs if run.noted("altered")]
    if altered and all(run.change.startswith("skip") and not run.passed for run in altered):
        return Outcome.not_checked(f"{symbol} has no result or state to alter. Without its effects, the tests crash.")
    if not altered:
        slow = any(run.timed_out for run in runs)
        why = "the altered runs took too long" if slow else "in them it only raises, or gives nothing to alter"
        return Outcome.not_checked(f"The tests of {symbol} could not be tried: {why}.")
    crashes = [run.detail for run in altered if "crash" in run.tests.values()]
    crash = f" They crash ({crashes[0]}), which does not count." if crashes else ""
    return Outcome.failed(
        f"No assertion in the linked tests fails when the result of {symbol} is altered.{crash} {_FIX}"
    )
