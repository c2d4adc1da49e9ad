"""An assertion in the linked tests fails when the symbol's result is altered. A crash does not count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_swarm.checks.linked_tests import about
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import Link
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.mutation.mutants import OF_SIZE
from research_swarm.lab.mutation.suite import PytestRun

ALTERED_RESULTS = "altered_results"
"""The name under which a gate finds these outcomes."""
_FIX = (
    "Assert on the value itself, against a closed form, a case worked by hand or a second implementation; "
    "not only on its type, shape or sign, nor against another call of the same code."
)
_SHAPE = re.compile(
    r"\bshaped?s?\b|\b(same|has|have|output) (length|size|dimensions?)\b|\bof (length|dimension)\b"
    r"|\b(length|size|dimensions?|number of \w+)( of( \w+){1,3})? (is|are|equals?|match(es)?)\b"
    r"|\b\w+ ?(×|[ -]by[ -]| x ) ?\w+ (matrix|array|tensor)|\bone \w+ (per|for each)\b|\b(returns|yields) exactly\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class AlteredLink:
    link: Link
    runs: Sequence[PytestRun]
    """Its tests with the symbol only watched, then altered in each way. Empty if time ran out."""
    reader_runs: Sequence[PytestRun] = ()
    """The same with the function of `rejected_by` altered in its place."""

    @property
    def rejected_by(self) -> tuple[str, str] | None:
        """The file and the name of another function of the code that most altered results crash, if no test asserts."""
        altered = [run for run in self.runs if run.noted("altered")]
        own = re.split(r"[:.]", self.link.symbol)[-1]
        places = [run.raised_under for run in altered if run.raised_under and run.raised_under[1] != own]
        return places[0] if 2 * len(places) > len(altered) and not _asserting(altered) else None


@dataclass(frozen=True)
class AlteredResults:
    links: Sequence[AlteredLink]
    unalterable: Sequence[Link]
    ending: str


def is_about_shape(requirement: str) -> bool:
    """Whether a requirement's words ask for a shape or a size, which a test of that alone then meets."""
    return bool(_SHAPE.search(requirement))


def altered_results(context: StageView) -> Iterator[Outcome]:
    found = context.record(AlteredResults)
    for link in found.unalterable:
        yield about(link, Outcome.not_checked(f"{link.symbol} has nothing to mutate."), ALTERED_RESULTS)
    for one in found.links:
        too_late = Outcome.not_checked(f"Mutation ended before it came to {one.link.symbol}: {found.ending}.")
        yield about(one.link, _judge(one) if one.runs else too_late, ALTERED_RESULTS)


def _asserting(runs: Sequence[PytestRun]) -> PytestRun | None:
    return next((run for run in runs if "assertion" in run.tests.values()), None)


def _judge(found: AlteredLink) -> Outcome:
    symbol, (control, *runs) = found.link.symbol, found.runs
    if not control.passed:
        why = "took too long" if control.timed_out else f"fail ({control.detail})"
        return Outcome.not_checked(f"With {symbol} wrapped but unaltered, the linked tests {why}.")
    if not control.noted("called"):
        return Outcome.failed(f"The linked tests never call {symbol}. Call the real one, not a mock or a copy. {_FIX}")
    if noticed := _asserting(runs):
        what = "shape, but not the values," if noticed.change.endswith(OF_SIZE) else "result"
        return Outcome.passed(f"An assertion fails when the {what} of {symbol} is altered.")
    if found.rejected_by and _asserting(found.reader_runs[1:]):
        return Outcome.passed(f"{found.rejected_by[1]} rejects an altered result of {symbol}, and its own is asserted.")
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
