"""A run's state, as the page shows it."""

from typing import Any

from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Section
from research_swarm.lab.progress import current_progress
from research_swarm.room.files import version
from research_swarm.room.prose import prose
from research_swarm.store.changes import staleness
from research_swarm.store.run import Run
from research_swarm.store.state import AgentState, RunState
from research_swarm.workflows import traits

_URGENCY = {"waiting": 0, "failed": 1, "indeterminate": 1, "running": 2}
_HEADLINES = {
    "bash": "The {role} wants to run a command",
    "path": "The {role} wants to go outside the run",
    "question": "The Director has a question",
}


def summary(run: Run) -> dict[str, Any]:
    """A run's line in the list of runs."""
    state, status = run.state, run.status
    owned = status == "running" or (status == "human_review" and run.has_owner)
    attention: list[dict[str, Any]] = [{"id": q.seq, "text": headline(q)} for q in _open_questions(state, owned)]
    if not attention and status in ("paused", "failed") and state.last_error:
        attention = [{"id": None, "text": state.last_error[:200]}]
    return {
        "name": run.root.name,
        "title": " ".join(state.objective[:300].split()),
        "workflow": state.settings.workflow,
        "study": traits(state.settings).is_study,
        "status": status,
        "reservations": status == "completed" and bool(state.open_findings or state.overridden),
        "owned": owned,
        "cost": state.cost_usd,
        "started_at": state.started_at,
        "stage": next((name for name, stage in state.stages.items() if not stage.done), ""),
        "attention": attention,
    }


def unreadable(name: str, why: str) -> dict[str, Any]:
    return {"name": name, "title": name, "status": "unreadable", "why": why, "started_at": 0, "attention": []}


def detail(run: Run) -> dict[str, Any]:
    """All that the page shows of an open run, but for its messages and files."""
    state, line = run.state, summary(run)
    stale, why_stale = (set(), None) if line["owned"] else staleness(run)
    questions = _open_questions(state, line["owned"])
    agents = [_agent(name, agent, questions, line["owned"]) for name, agent in state.agents.items()]
    progress = current_progress(run) if line["status"] == "running" else None
    return line | {
        "seq": state.seq,
        "objective": state.objective[:5000],
        "budget": state.settings.budget,
        "scripted": state.settings.scripted,
        "stopping": state.stop_requested and line["owned"],
        "status": "paused" if stale and line["status"] == "completed" else line["status"],
        "error": state.last_error or why_stale,
        "open_findings": state.open_findings,
        "overridden": state.overridden,
        "report": _report_version(run),
        "earlier_reports": [path.name for path in sorted(run.root.glob("report.*.html"))],
        "thread": traits(state.settings).follow_ups,
        "worktree": bool(run.journal.find(ev.GitIntended)),
        "progress": progress.model_dump() if progress else None,
        "jobs": bool(run.journal.last([ev.JobSubmitted])),
        "stages": [
            {"name": n, "status": "stale" if n in stale else s.status, "attempts": s.attempt_count}
            for n, s in state.stages.items()
        ],
        "agents": sorted(agents, key=lambda agent: _URGENCY.get(agent["status"], 3)),
        "questions": [_question(question, state) for question in questions],
    }


def headline(question: ev.Asked) -> str:
    return _HEADLINES[question.kind].format(role=question.role or "agent") if question.kind != "gate" else question.text


def sections(question: ev.Asked) -> list[dict[str, Any]]:
    """What a gate decides on."""
    return [section.model_dump() | {"prose": _prose(section)} for section in question.sections]


def _prose(section: Section) -> list[Any] | None:
    """Only a document is read as Markdown, which would garble a list of files or a traceback."""
    is_document = section.text.startswith("#") or section.purpose == "summary"
    return prose(section.text) if section.kind == "text" and is_document else None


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
