"""From a goal to a paper, in eight stages. The middle ones are those of `reproduce`."""

from collections.abc import Sequence
from dataclasses import replace

from research_swarm.checks.claims import claims
from research_swarm.checks.evidence import quotes, references
from research_swarm.contracts.evidence import Evidence
from research_swarm.contracts.handins import CLAIMS, REPORT, REVIEW, Claims
from research_swarm.contracts.settings import Settings
from research_swarm.contracts.study import HYPOTHESES, Hypotheses
from research_swarm.contracts.workflow import Stage, Workflow
from research_swarm.engine.context import Context
from research_swarm.report import publish as publish_report
from research_swarm.store.release import pack
from research_swarm.workflows import BUILT_IN
from research_swarm.workflows.common.dropping import drop_refused_claims
from research_swarm.workflows.common.evidence_tools import evidence_tools
from research_swarm.workflows.common.prose import answered, prose_of
from research_swarm.workflows.common.references import look_up_references
from research_swarm.workflows.reproduce import second_looks
from research_swarm.workflows.reproduce import stages as reproduce
from research_swarm.workflows.reproduce.required import with_required
from research_swarm.workflows.research import briefs, derived, gates, paper
from research_swarm.workflows.research.checks import SURVEY, hypotheses_fixed, survey, typed_hypotheses

IMPLEMENTATION = "04_implementation"


def research(settings: Settings) -> Workflow:
    design, experiment = reproduce.plan(), reproduce.experiment(settings, back_to=IMPLEMENTATION)
    review = reproduce.review(settings, back_to=IMPLEMENTATION)
    stages: Sequence[Stage] = [
        Stage(
            "01_literature_survey",
            objective=briefs.survey,
            roles={"researcher": [SURVEY, "literature/evidence.json"], "paper-reader": "summaries"},
            requires=[SURVEY, "summaries/<paper>.md"],
            hand_ins={"literature/evidence.json": Evidence, CLAIMS: Claims},
            actions=[drop_refused_claims, look_up_references, derived.ledgers],
            checks=[claims, quotes, references, survey],
            writes=derived.LEDGERS,
            show=gates.survey,
        ),
        Stage(
            "02_hypothesis_generation",
            objective=briefs.hypotheses,
            roles={"planner": ["notes/hypotheses.md", HYPOTHESES]},
            requires=["notes/hypotheses.md"],
            hand_ins={HYPOTHESES: Hypotheses},
            actions=[derived.hypothesis_manifest],
            checks=[typed_hypotheses],
            writes=[derived.MANIFEST],
            show=gates.hypotheses,
        ),
        replace(
            design,
            name="03_study_design",
            objective=briefs.design,
            actions=[derived.study_design],
            checks=[*design.checks, hypotheses_fixed],
            writes=derived.DESIGN,
        ),
        replace(reproduce.code(), name=IMPLEMENTATION),
        replace(
            experiment,
            name="05_experimentation",
            objective=briefs.experimentation,
            actions=[*experiment.actions, derived.gathered],
            writes=derived.MEASURED,
        ),
        replace(
            review,
            name="06_analysis",
            objective=briefs.analysis,
            roles={"reviewer": ["reviews/review.md", REVIEW], "writer": derived.ANALYSIS_DRAFT},
            requires=[*review.requires, derived.ANALYSIS_DRAFT],
            actions=[derived.analysis],
            checks=[*review.checks, prose_of(derived.ANALYSIS_DRAFT)],
            writes=[derived.ANALYSIS],
            show=gates.analysis,
        ),
        Stage(
            "07_writing",
            objective=briefs.writing,
            roles={"writer": [REPORT, "writing/evidence.json"]},
            requires=[REPORT],
            hand_ins={"writing/evidence.json": Evidence},
            prechecks=[quotes, prose_of(REPORT), answered],
            actions=[look_up_references, paper.build_paper],
            checks=[references, paper.paper_builds],
            revisit=second_looks.proofreading(),
            writes=paper.WRITTEN,
            show=gates.paper,
        ),
        Stage(
            "08_dissemination",
            objective=briefs.dissemination,
            roles={"writer": derived.NOTE_DRAFT},
            requires=[derived.NOTE_DRAFT],
            actions=[derived.release],
            checks=[prose_of(derived.NOTE_DRAFT)],
            writes=derived.RELEASE,
            show=gates.release,
        ),
    ]
    stages = with_required(stages, settings.require, gathers=True)
    return Workflow(
        "research", stages, tools=evidence_tools(), revise_from=BUILT_IN["research"].revise_from, publish=_publish
    )


def _publish(context: Context) -> None:
    publish_report(context.run)
    pack(context.run)
