"""Several papers need an overview."""

from collections.abc import Iterator

from research_swarm.checks.required_files import require
from research_swarm.checks.view import StageView
from research_swarm.contracts.outcome import Outcome

OVERVIEW = "summaries/_overview.md"


def overview(context: StageView) -> Iterator[Outcome]:
    if len(context.papers) > 1:
        require(context, OVERVIEW)
        yield Outcome.passed(subject=OVERVIEW)
