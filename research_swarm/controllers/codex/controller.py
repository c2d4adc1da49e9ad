"""One role's turn on Codex."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from openai_codex.errors import CodexError

from research_swarm.contracts.errors import Interrupted, Paused
from research_swarm.controllers.codex import find_codex
from research_swarm.controllers.codex.guard import CodexGuard
from research_swarm.controllers.codex.server import Client, Params, serving
from research_swarm.controllers.codex.stream import CodexStream
from research_swarm.controllers.codex.threads import open_thread, remember
from research_swarm.controllers.sequential import CutOff, RoleTask

T = TypeVar("T")
_EFFORTS = ("low", "medium", "high", "xhigh")
_START_S = 120
_GO_ON = "The model's service was busy. Go on from where you are."
_TOOLS = """# Your tools here

You run on Codex. Where the text above or a message says Write or Edit, use apply_patch (as a here-document in
exec_command if it is no tool of its own); for Bash, exec_command; to see an image, view_image. Read, list and search
text with Read, Glob and Grep, which need no approval. There is no Agent tool, and nobody to delegate to.

A patch to anything but the places that your brief lets you write is rejected. A rejection is final, so find another
way or say what is missing. Your closing words go to the user and to later stages."""
# Said with each turn, since `resume` may change the setting, and Codex gives no reason for a rejection.
_COMMANDS = {
    "deny": "Every command but apply_patch is rejected.",
    "ask": "The user is asked about each command, so make each one count.",
    "allow": "Commands run without a question.",
}


def work(task: RoleTask) -> str:
    """Runs the task on a server of its own, and returns the closing words."""
    program, service = find_codex(task.turn.env)
    guard = CodexGuard(task)
    stream = CodexStream(task, service, guard)
    with serving(task, program, service, stream.notified, stream.answer) as client:
        try:
            opening = _in_daemon_thread(lambda: _open(client, task, service.model, guard))
            thread = _await(task, opening, stream, grace_s=_START_S)
        except (CodexError, OSError) as error:
            raise Paused(f"Codex did not start: {error}"[:1000]) from error
        network = "" if task.access.network else " There is no network."
        message = f"{task.brief}\n\n## Commands\n{_COMMANDS[task.commands.verdict]}{network}"
        _take_turn(client, task, stream, thread, message)
        while stream.busy:  # until `retries` ends the wait
            task.retries.sleep(task.turn.context.lab.stop)
            _take_turn(client, task, stream, thread, _GO_ON)
    return stream.words


def _take_turn(client: Client, task: RoleTask, stream: CodexStream, thread: str, message: str) -> None:
    stream.start_turn()
    turn = _in_daemon_thread(lambda: _converse(client, task, thread, message))
    try:
        finished = _await(task, turn, stream)
    except (CodexError, BrokenPipeError) as error:
        raise CutOff(f"Codex ended in the middle of a turn ({str(error)[:500]}). Resume to go on.") from error
    finally:
        if not turn.done():  # so that its transcript says that the turn was interrupted
            _in_daemon_thread(lambda: client.turn_interrupt(thread, stream.turn))
            wait([turn], timeout=0.5)
    if not stream.busy:
        remember(task, finished)


def _open(client: Client, task: RoleTask, model: str, guard: CodexGuard) -> str:
    client.initialize()
    params: Params = {
        "cwd": str(task.access.cwd),
        "approvalPolicy": "untrusted",  # the one under which every command and every patch is put to us
        "approvalsReviewer": "user",
        "developerInstructions": f"{task.turn.prompts[task.role]}\n\n{_TOOLS}",
        "model": model or None,
    }
    thread, model = open_thread(client, task, params, guard.tools)
    task.start(model)
    return thread


def _converse(client: Client, task: RoleTask, thread: str, message: str) -> str:
    effort = task.turn.team.roles[task.role].effort
    sandbox = {"type": "externalSandbox", "networkAccess": "enabled" if task.access.network else "restricted"}
    params: Params = {"sandboxPolicy": sandbox, "effort": effort if effort in _EFFORTS else None}
    turn = client.turn_start(thread, message, params).turn.id
    while client.next_turn_notification(turn).method != "turn/completed":
        pass
    return f"{thread}/{turn}"


def _await(task: RoleTask, future: Future[T], stream: CodexStream, grace_s: float = 0) -> T:
    stop = task.turn.context.lab.stop
    while not wait([future], timeout=0.05).done:
        if stop.is_set():
            raise Interrupted
        task.retries.check_silence(stream.heard + grace_s)
    if future.exception() and stop.wait(0.2):  # Ctrl-C reaches the server too, and may reach it first
        raise Interrupted
    return future.result()


def _in_daemon_thread(call: Callable[[], T]) -> Future[T]:
    """The SDK's calls have no time limit, and one to a dead server never returns; an executor would wait for it."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
