"""An assertion in the linked tests fails when the symbol's result is altered. A crash does not count."""

from collections.abc import Iterator
from typing import cast

from research_swarm.checks import symbols
from research_swarm.checks.links import standing
from research_swarm.checks.mutation.mutants import FOR_TESTS, alterations, watched
from research_swarm.checks.mutation.suite import Series, Trial, pytest_ids, run_series
from research_swarm.checks.mutation.targets import targets_of
from research_swarm.contracts.handins import Link
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context

_FIX = (
    "Assert on the value itself, against a closed form, a case worked by hand or a second implementation; "
    "not only on its type, shape or sign, nor against another call of the same code."
)


def altered_results(context: Context) -> Iterator[Outcome]:
    budget = context.settings.mutation_budget_s
    links: list[Link] = []
    series: list[Series] = []
    for link, passed in standing(context, "linked_tests"):
        if not symbols.is_python(link):
            continue
        if targets := list(targets_of(symbols.find(context.workspace, link))):
            steps = [watched(targets), *alterations(targets, FOR_TESTS)]
            links.append(link)
            series.append(Series(pytest_ids(link), 3 + 6 * cast(float, passed.data["seconds"]), "assertion", steps))
        else:
            yield Outcome.not_checked(f"{link.symbol} has nothing to mutate.", link.requirement, symbol=link.symbol)
    trials, ending = run_series(context, series, budget)
    for place, link in enumerate(links):
        if place in trials:
            outcome = _judge(link.symbol, *trials[place])
        else:
            outcome = Outcome.not_checked(f"Mutation ended before it came to {link.symbol}: {ending}.")
        yield outcome.model_copy(update={"subject": link.requirement, "data": {"symbol": link.symbol}})


def _judge(symbol: str, control: Trial, *trials: Trial) -> Outcome:
    if not control.passed:
        why = "took too long" if control.timed_out else f"fail ({control.detail})"
        return Outcome.not_checked(f"With {symbol} wrapped but unaltered, the linked tests {why}.")
    if not control.noted("called"):
        return Outcome.failed(f"The linked tests never call {symbol}. Call the real one, not a mock or a copy. {_FIX}")
    if any("assertion" in trial.tests.values() for trial in trials):
        return Outcome.passed(f"An assertion fails when the result of {symbol} is altered.")
    altered = [trial for trial in trials if trial.noted("altered")]
    if altered and all(trial.change.startswith("skip") and not trial.passed for trial in altered):
        return Outcome.not_checked(f"{symbol} has no result or state to alter. Without its effects, the tests crash.")
    if not altered:
        slow = any(trial.timed_out for trial in trials)
        why = "the altered runs took too long" if slow else "in them it only raises, or gives nothing to alter"
        return Outcome.not_checked(f"The tests of {symbol} could not be tried: {why}.")
    crashes = [trial.detail for trial in altered if "crash" in trial.tests.values()]
    crash = f" They crash ({crashes[0]}), which does not count." if crashes else ""
    return Outcome.failed(
        f"No assertion in the linked tests fails when the result of {symbol} is altered.{crash} {_FIX}"
    )
