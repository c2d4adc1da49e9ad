"""In other languages than Python, the tests fail when the linked file is emptied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_swarm.checks.altered_results import ALTERED_RESULTS
from research_swarm.checks.linked_tests import about
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import Link
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.mutation.symbols import file_of
from research_swarm.lab.process import Finished


@dataclass(frozen=True)
class EmptiedFiles:
    runs: Sequence[tuple[Link, str, Finished | None]]
    """For each link, its test command and how that ended without the file. None if time ran out first."""


def emptied_files(context: StageView) -> Iterator[Outcome]:
    for link, command, done in context.record(EmptiedFiles).runs:
        if done is None or done.limit:
            outcome = Outcome.not_checked("The time budget for mutation ran out.")
        elif done.ok:
            fix = "The tests must build that file, call it and check it."
            outcome = Outcome.failed(f"`{command}` passes with {file_of(link)} emptied. {fix}")
        else:
            outcome = Outcome.passed(f"The tests fail with {file_of(link)} emptied.")
        yield about(link, outcome, ALTERED_RESULTS)
