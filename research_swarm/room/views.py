"""A run's state, as the page shows it."""

import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from research_swarm.contracts import events as ev
from research_swarm.contracts.handins import PLAN, Plan
from research_swarm.contracts.outcome import Section
from research_swarm.contracts.parts import parts_of
from research_swarm.lab.progress import current_progress
from research_swarm.report import PAPER_PDF
from research_swarm.room.files import version
from research_swarm.room.prose import prose, with_formulas
from research_swarm.room.run_status import RunStatus, status_of
from research_swarm.store.handins import load_if_valid
from research_swarm.store.run import Run
from research_swarm.store.state import AgentState, RunState
from research_swarm.workflows import BUILT_IN, traits

_URGENCY = {"waiting": 0, "failed": 1, "indeterminate": 1, "running": 2}
_HEADLINES = {
    "bash": "The {role} wants to run a command",
    "path": "The {role} wants to go outside the run",
    "question": "The Director has a question",
}


def summary(run: Run, now: RunStatus | None = None) -> dict[str, Any]:
    """A run's line in the list of runs."""
    now, state = now or status_of(run), run.state
    attention: list[dict[str, Any]] = [{"id": q.seq, "text": headline(q)} for q in _open_questions(state, now.owned)]
    if not attention and (now.status == "crashed" or (now.status in ("paused", "failed") and state.last_error)):
        attention = [{"id": None, "text": (now.reason or "")[:200]}]
    return {
        "name": run.root.name,
        "title": " ".join(state.objective[:300].split()),
        "workflow": state.settings.workflow,
        "study": traits(state.settings).is_study,
        "status": now.status,
        "reservations": now.status == "completed" and bool(state.open_findings or state.overridden or state.unanswered),
        "owned": now.owned,
        "cost": state.cost_usd,
        "started_at": state.started_at,
        "stage": next((name for name, stage in state.stages.items() if not stage.done), ""),
        "attention": attention,
    }


def unreadable(name: str, why: str) -> dict[str, Any]:
    return {"name": name, "title": name, "status": "unreadable", "why": why, "started_at": 0, "attention": []}


def detail(run: Run) -> dict[str, Any]:
    """All that the page shows of an open run, but for its messages and files."""
    now = status_of(run)
    state, line = run.state, summary(run, now)
    questions = _open_questions(state, line["owned"])
    agents = [_agent(name, agent, questions, line["owned"]) for name, agent in state.agents.items()]
    progress = current_progress(run) if line["status"] == "running" else None
    return line | {
        "seq": state.seq,
        "objective": state.objective[:5000],
        "budget": state.settings.budget,
        "scripted": state.settings.scripted,
        "stopping": state.stop_requested and line["owned"],
        "error": now.reason,
        "unanswered": state.unanswered,
        "parts": line["study"] and state.settings.workflow in BUILT_IN and _has_parts(state.objective),
        "origin": _origin(state),
        "paper": (run.workspace / PAPER_PDF).is_file() and f"workspace/{PAPER_PDF}",
        "revise_from": traits(state.settings).revise_from,
        "open_findings": state.open_findings,
        "overridden": state.overridden,
        "report": _report_version(run),
        "earlier_reports": [path.name for path in sorted(run.root.glob("report.*.html"), key=os.path.getmtime)],
        "thread": traits(state.settings).follow_ups,
        "worktree": bool(run.journal.find(ev.GitIntended)),
        "progress": progress.model_dump() if progress else None,
        "jobs": bool(run.journal.last([ev.JobSubmitted])),
        "stages": [_stage(name, state, now) for name in state.stages],
        "agents": sorted(agents, key=lambda agent: _URGENCY.get(agent["status"], 3)),
        "questions": [_question(question, state) for question in questions],
    }


def headline(question: ev.Asked) -> str:
    return _HEADLINES[question.kind].format(role=question.role or "agent") if question.kind != "gate" else question.text


def sections(shown: Iterable[Section]) -> list[dict[str, Any]]:
    """What a gate decides on. `formulas` has the tree of each cell that holds mathematics."""
    return [
        section.model_dump()
        | {
            "prose": prose(section.text) if section.is_markdown else None,
            "formulas": {cell: tree for row in section.rows for cell in row if (tree := with_formulas(cell))},
        }
        for section in shown
    ]


def parts(run: Run) -> Section:
    """The parts of the objective, what the plan has for each, and how that has turned out so far."""
    state, plan = run.state, load_if_valid(run.workspace, PLAN, Plan)
    verdicts = {judged.id: judged.verdict for judged in state.results.hypotheses} if state.results else {}
    texts = {h.id: h.text for h in plan.hypotheses} | {r.id: r.text for r in plan.requirements} if plan else {}
    rows = []
    for name, text in parts_of(state.objective).items():
        found = [[f"{id} {texts.get(id, '')}", verdicts.get(id, "")] for id in (plan.answers(name) if plan else ())]
        found += [[f"Nothing. {plan.reason(name)}" if plan else "There is no plan yet.", ""]] * (not found)
        found += [[why, "unanswered"] for why in filter(None, [state.unanswered.get(name)])]
        rows += [[name * (not n), text * (not n), *row] for n, row in enumerate(found)]
    return Section(title="What you asked for", columns=["Part", "Text", "Covered by", "Verdict"], rows=rows)


@lru_cache(maxsize=8)
def _has_parts(objective: str) -> bool:
    return len(parts_of(objective)) > 1


def _origin(state: RunState) -> list[str]:
    code, earlier = state.given_code, state.started_from
    return [*([f"code from {code.source}"] if code else []), *([f"started from {earlier.run}"] if earlier else [])]


def _stage(name: str, state: RunState, now: RunStatus) -> dict[str, Any]:
    """`undoes` has the stages whose work a rollback to this one would replace."""
    stage = state.stages[name]
    status: str = "stale" if name in now.stale else stage.status
    if not state.gate(name) and status in ("running", "human_review") and not now.owned:
        status = "running" if now.status == "starting" else "stopped"
    undoes = [
        other
        for other, later in state.stages.items()
        if later.status in ("running", "human_review", "failed")
        or (later.status == "approved" and (later.approved_seq > stage.approved_seq or other in now.stale))
    ]
    approved = stage.status == "approved"
    return {"name": name, "status": status, "attempts": stage.attempt_count, "approved": approved, "undoes": undoes}


def _report_version(run: Run) -> str | None:
    try:
        return version((run.root / "report.html").stat())
    except FileNotFoundError:
        return None


def _open_questions(state: RunState, owned: bool) -> list[ev.Asked]:
    return [question for question in state.questions.values() if owned or question.kind == "gate"]


def _question(question: ev.Asked, state: RunState) -> dict[str, Any]:
    failed = question.kind == "gate" and bool(state.stages[question.stage].problems)
    merges = any(section.purpose == "merge" for section in question.sections)
    fields = question.model_dump(include={"kind", "stage", "text"})
    return fields | {"id": question.seq, "headline": headline(question), "failed": failed, "merges": merges}


def _agent(name: str, agent: AgentState, questions: list[ev.Asked], owned: bool) -> dict[str, Any]:
    status: str = agent.status
    if status == "running" and not owned:
        status = "stopped"
    elif status == "running" and any((q.role, q.stage) == (agent.role, agent.stage) for q in questions):
        status = "waiting"
    fields = agent.model_dump(include={"role", "stage", "controller", "model", "task", "usd", "last_action"})
    return fields | {"id": name, "status": status}
