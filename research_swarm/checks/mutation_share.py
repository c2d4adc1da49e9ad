"""The share of small mutations that a requirement's tests notice. It informs the reviewer, and refuses nothing."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import cast

from research_swarm.checks import symbols
from research_swarm.checks.links import standing
from research_swarm.checks.mutation.mutants import Mutant
from research_swarm.checks.mutation.operators import operator_mutants
from research_swarm.checks.mutation.suite import Series, pytest_ids, run_series
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context

MUTANTS_A_LINK = 8
SHARE_OF_BUDGET = 1 / 6


def mutation_share(context: Context) -> Iterator[Outcome]:
    if context.quick or any(outcome.status == "failed" for outcome in context.outcomes):
        return
    links = standing(context, "linked_tests")
    by_link = [
        [
            (link.requirement, mutant, Series(pytest_ids(link), _limit(passed), "failure", [mutant]))
            for mutant in operator_mutants(symbols.find(context.workspace, link), MUTANTS_A_LINK)
        ]
        for link, passed in links
        if symbols.is_python(link)
    ]
    # In turn, so that every requirement gets its part of the time.
    work = [entry for row in zip_longest(*by_link) for entry in row if entry]
    seconds = context.settings.mutation_budget_s * SHARE_OF_BUDGET
    trials, ending = run_series(context, [series for _, _, series in work], seconds)
    for requirement in dict.fromkeys(link.requirement for link, _ in links):
        own = {place: mutant for place, (name, mutant, _) in enumerate(work) if name == requirement}
        if tried := [(mutant, trials[place][0].passed) for place, mutant in own.items() if place in trials]:
            yield _share(requirement, len(tried), [mutant for mutant, passed in tried if passed])
        else:
            why = ending if own else "there is nothing in Python to mutate"
            yield Outcome.not_checked(f"The share of mutations noticed is unknown: {why}.", requirement)


def _limit(passed: Outcome) -> float:
    """A mutant that runs this long is taken to loop for ever, which counts as noticed."""
    return 1 + 5 * cast(float, passed.data["seconds"])


def _share(requirement: str, tried: int, missed: list[Mutant]) -> Outcome:
    noticed = tried - len(missed)
    message = f"Its tests notice {noticed} of {tried} small mutations."
    if missed:
        message += f" Unnoticed: {'; '.join(mutant.description for mutant in missed[:4])}."
    unnoticed = "\n".join(mutant.description for mutant in missed)
    return Outcome.passed(message, requirement, noticed=noticed, mutants=tried, unnoticed=unnoticed)
