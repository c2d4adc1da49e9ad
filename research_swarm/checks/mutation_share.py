"""The share of small mutations that a requirement's tests notice. It informs the reviewer, and refuses nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from research_swarm.checks.view import StageView
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.mutation.mutants import Mutant


@dataclass(frozen=True)
class SmallMutations:
    noticed: Mapping[str, Sequence[tuple[Mutant, bool | None]]]
    """For each requirement, its mutants and whether its tests noticed each. None if time ran out first."""
    ending: str = ""


def mutation_share(context: StageView) -> Iterator[Outcome]:
    found = context.record(SmallMutations)
    for requirement, mutants in found.noticed.items():
        if tried := [(mutant, noticed) for mutant, noticed in mutants if noticed is not None]:
            yield _share(requirement, len(tried), [mutant for mutant, noticed in tried if not noticed])
        else:
            why = found.ending if mutants else "there is nothing in Python to mutate"
            yield Outcome.not_checked(f"The share of mutations noticed is unknown: {why}.", requirement)


def _share(requirement: str, tried: int, missed: list[Mutant]) -> Outcome:
    noticed = tried - len(missed)
    message = f"Its tests notice {noticed} of {tried} small mutations."
    if missed:
        message += f" Unnoticed: {'; '.join(mutant.description for mutant in missed[:4])}."
    unnoticed = "\n".join(mutant.description for mutant in missed)
    return Outcome.passed(message, requirement, noticed=noticed, mutants=tried, unnoticed=unnoticed)
