"""`run_manifest.json`, which `status --json` prints."""

from datetime import UTC, datetime
from typing import Any

from research_swarm.store.changes import staleness
from research_swarm.store.run import Run


def manifest(run: Run) -> dict[str, Any]:
    stale, why_stale = (set(), None) if run.has_owner else staleness(run)
    with run.journal.reading() as state:
        status = run.status
        stages = [
            {
                "slug": name,
                "status": "stale" if name in stale else stage.status,
                "approved": stage.status == "approved" and name not in stale,
                "attempt_count": stage.attempt_count,
                "overridden": name in state.overridden,
                "problems": [str(problem) for problem in stage.problems],
                "cost_usd": round(sum(usage.usd for usage in state.usage.get(name, {}).values()), 6),
                "usage": {role: usage.model_dump() for role, usage in state.usage.get(name, {}).items()},
            }
            for name, stage in state.stages.items()
        ]
        return {
            "run_id": state.run_id,
            "workflow": state.settings.workflow,
            "run_status": "paused" if stale and status == "completed" else status,
            "last_error": state.last_error or why_stale,
            "cost_usd": round(state.cost_usd, 6),
            "budget_usd": state.settings.budget,
            "created_at": _iso(state.started_at),
            "updated_at": _iso(state.updated_at),
            "open_findings": state.open_findings,
            "unanswered": list(state.unanswered),
            "data_in_place": state.data_linked.source if state.data_linked else None,
            "verdicts": {one.id: one.verdict for one in (state.results.hypotheses if state.results else ())},
            "questions": [
                {"id": seq, **question.model_dump(include={"kind", "stage", "role", "text"})}
                for seq, question in state.questions.items()
                if question.kind == "gate" or status != "paused"
            ],
            "stages": stages,
        }


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
