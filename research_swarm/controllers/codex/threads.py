"""Which conversation a task goes on with: a new one, its own, or after a rollback a fork of its own.

The journal names it as `thread` when it is opened, and as `thread/turn` after each finished turn.
"""

from contextlib import suppress

from openai_codex.errors import JsonRpcError

from research_swarm.contracts import events as ev
from research_swarm.controllers.codex.server import Client, Params
from research_swarm.controllers.sequential import RoleTask
from research_swarm.store.journal import Journal


def open_thread(client: Client, task: RoleTask, params: Params, tools: list[Params]) -> tuple[str, str]:
    """Returns the thread and its model."""
    run = task.turn.context.run
    current = run.state.sessions.get(task.agent)
    thread, _, turn = (fork_point(run.journal, task.agent) if current is None else current).partition("/")
    if thread:
        known: Params = {**params, "excludeTurns": True}
        with suppress(JsonRpcError):
            if current:
                return thread, client.thread_resume(thread, known).model
            fork = client.thread_fork(thread, {**known, "lastTurnId": turn})
            return remember(task, fork.thread.id), fork.model
        run.notice(f"The {task.role}'s conversation with Codex is lost; a new one starts from the approved memory.")
    params = {**params, "dynamicTools": tools}
    new = client.thread_start(params)
    return remember(task, new.thread.id), new.model


def remember(task: RoleTask, session: str) -> str:
    """Journals where the conversation stands. An empty `session` gives it up."""
    task.turn.context.run.journal.append(ev.SessionOpened(lane=task.agent, session=session))
    return session


def fork_point(journal: Journal, agent: str) -> str:
    """The agent's last finished turn that no rollback has undone, if there is one."""
    approvals = journal.find(ev.StageApproved)
    undone = [
        range(max(a.seq for a in approvals if a.stage == rollback.stage and a.seq < rollback.seq), rollback.seq)
        for rollback in journal.find(ev.RolledBack)
    ]
    finished = [
        event.session
        for event in journal.find(ev.SessionOpened)
        if event.lane == agent
        and ("/" in event.session or not event.session)
        and not any(event.seq in span for span in undone)
    ]
    return finished[-1] if finished else ""
