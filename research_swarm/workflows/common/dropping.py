"""The action that drops the claims which never passed their checks."""

from research_swarm.checks.claims import DROPPED, dropped_claims, judge_claims
from research_swarm.contracts.handins import CLAIMS, Claims
from research_swarm.engine.context import Context
from research_swarm.store import files


def drop_refused_claims(context: Context) -> None:
    """On the last attempt, so that one bad quote does not fail the run."""
    for paper in context.papers.values() if context.last_attempt and not context.quick else ():
        judged, dropped = judge_claims(context, paper), dropped_claims(context, paper)
        if refused := [(claim, outcome.message) for claim, outcome in judged if outcome.status == "failed"]:
            dropped.claims += [entry for entry in refused if entry not in dropped.claims]
            kept = Claims(claims=[claim for claim, outcome in judged if outcome.status != "failed"])
            for name, record in ((DROPPED, dropped), (CLAIMS, kept)):
                path = context.workspace / name.replace("<paper>", paper.id)
                files.write(path, record.model_dump_json(indent=1, exclude_defaults=True))
