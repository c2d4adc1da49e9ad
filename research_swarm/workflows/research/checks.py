"""The checks of a study's survey, hypotheses and design."""

from collections.abc import Iterator

from research_swarm.checks.handed_in import repeated
from research_swarm.checks.hypotheses import testable
from research_swarm.contracts.errors import listing
from research_swarm.contracts.handins import PLAN, Plan
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.study import HYPOTHESES, Hypotheses
from research_swarm.engine.context import Context
from research_swarm.report.sources import Sources
from research_swarm.store.handins import load_if_valid
from research_swarm.workflows.common.sourced_prose import sourced_prose

SURVEY = "literature/survey.md"


def survey(context: Context) -> Iterator[Outcome]:
    yield from sourced_prose(context, SURVEY)
    if not Sources.of(context.run).claims:
        yield Outcome.not_checked("No claim quotes a source, so nothing in the survey has evidence.", SURVEY)


def typed_hypotheses(context: Context) -> Iterator[Outcome]:
    found = context.load(HYPOTHESES, Hypotheses)
    empirical = [hypothesis.id for hypothesis in found.empirical_hypotheses]
    others = [entry.id for entry in found.theoretical_propositions] + [entry.id for entry in found.paper_claims]
    yield from testable(context, found.empirical_hypotheses, HYPOTHESES)
    yield from repeated([*set(empirical), *others], HYPOTHESES)
    grounds = empirical or [entry.id for entry in found.theoretical_propositions]
    for claim in found.paper_claims:
        if (unknown := [name for name in claim.rests_on if name not in grounds]) or (empirical and not claim.rests_on):
            fix = f"It may rest on {listing(grounds)}."
            yield Outcome.failed(f"It rests on {listing(unknown)}, which is not measured. {fix}", claim.id)


def hypotheses_fixed(context: Context) -> Iterator[Outcome]:
    """The design tests the approved hypotheses: all of them, unchanged, and no others."""
    if (fixed := load_if_valid(context.workspace, HYPOTHESES, Hypotheses)) is None:
        yield Outcome.not_checked(f"{HYPOTHESES} is not valid, so there is nothing to compare the plan with.")
        return
    approved = {hypothesis.id: hypothesis.model_dump() for hypothesis in fixed.empirical_hypotheses}
    planned = {hypothesis.id: hypothesis.model_dump() for hypothesis in context.load(PLAN, Plan).hypotheses}
    fix = f"The hypotheses are fixed. Copy `empirical_hypotheses` from {HYPOTHESES} as they are."
    for name in approved | planned:
        if name not in approved or name not in planned:
            yield Outcome.failed(f"It is {'missing from' if name in approved else 'new in'} {PLAN}. {fix}", name)
        elif changed := [field for field, value in approved[name].items() if planned[name][field] != value]:
            yield Outcome.failed(f"Its {listing(changed)} was changed. {fix}", name)
        else:
            yield Outcome.passed("It is as it was approved.", name)
