"""Each requirement comes from a part of a paper, or from the objective."""

from collections.abc import Iterator

from research_swarm.checks.anchors import resolve
from research_swarm.checks.handed_in import repeated
from research_swarm.checks.sources import stored_sources
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import PLAN, Plan
from research_swarm.contracts.outcome import Outcome


def plan_sources(context: StageView) -> Iterator[Outcome]:
    plan, papers = context.load(PLAN, Plan), context.papers
    yield from repeated((requirement.id for requirement in plan.requirements), PLAN)
    if not plan.requirements and ((plan.hypotheses and not plan.supplied) or context.run.state.given_code):
        why = "Hypotheses are measured by calling code/" if plan.hypotheses else "The given code is to be audited"
        yield Outcome.failed(f"{why}, so the plan needs at least one requirement.", PLAN)
    for requirement in plan.requirements:
        try:
            if requirement.source not in ("objective", *stored_sources(context.run)):
                resolve(requirement.source, papers)
            yield Outcome.passed(f"Its source is {requirement.source}.", requirement.id)
        except Refusal as refusal:
            yield Outcome.failed(f'{refusal} What no paper asks for has the source "objective".', requirement.id)
