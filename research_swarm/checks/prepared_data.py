"""The data that the experiments need has been fetched."""

from collections.abc import Iterator

from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import listing
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.data import Prepared


def prepared_data(context: StageView) -> Iterator[Outcome]:
    found, subject = context.record(Prepared), "prepare_command"
    if found.command and not found.key:
        yield Outcome.not_checked("It needs the network, so it runs only when the stage is handed in.", subject)
    elif found.dropped_links:
        left_out = listing(found.dropped_links, 10)
        yield Outcome.not_checked(
            f"These links lead nowhere or out of $DATA_DIR, and were left out: {left_out}.", subject
        )
    elif found.command:
        yield Outcome.passed("The data is in $DATA_DIR.", subject)
