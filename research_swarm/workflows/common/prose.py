"""A text's numbers are placeholders, and its placeholders, citations and figures are known."""

from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.workflow import Check
from research_swarm.engine.context import Context


def prose_of(name: str) -> Check:
    """Holds a file to the rules of the report."""

    def prose(context: Context) -> list[Outcome]:
        from research_swarm.report.prose import problems

        found = [Outcome.failed(problem, name) for problem in problems(context.read(name), context.run)]
        return found or [Outcome.passed("Every number, citation and figure has a source.", name)]

    return prose
