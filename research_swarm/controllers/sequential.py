"""The controller for a coding agent that has no subagents, such as Codex or OpenClaw.

Nobody delegates, so the stage's roles work one after another, each with its own prompt, conversation and rights.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import anyio

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted, Paused
from research_swarm.contracts.team import DIRECTOR
from research_swarm.controllers.access import access_of, scope_of
from research_swarm.controllers.base import Turn, check_budget, in_thread
from research_swarm.controllers.policy import PolicyDecision, command
from research_swarm.controllers.retries import Retries
from research_swarm.controllers.transcript import Kind, transcribe
from research_swarm.lab.access import Access
from research_swarm.store.journal import Journal

_TIDY_S = 5
_CUT_OFF = (
    "## Your last turn was cut off\nAny of its steps may or may not have taken effect. "
    "Look at the files as they are now, and do only what is still missing."
)
_SHARED = (
    "## Roles in this stage\nNobody delegates here. These roles work one after another: {roles}. Do the whole of the "
    "{role}'s part and no other. If this stage needs nothing from you, say so and end your turn."
)


class CutOff(Paused):
    """The agent's process died in a turn, so what it did is not known."""


@dataclass(frozen=True)
class RoleTask:
    """One role's part of a turn."""

    turn: Turn
    controller: str
    agent: str
    role: str
    brief: str
    access: Access

    def start(self, model: str) -> None:
        """Journals the agent's start. Call it before the model: a start without an end is how a crash is seen."""
        stage = self.turn.stage.name
        self.turn.context.run.journal.append(
            ev.AgentStarted(
                agent=self.agent, role=self.role, stage=stage, controller=self.controller, model=model, task=stage
            )
        )
        self.say("brief", self.brief)

    def say(self, kind: Kind, text: str) -> None:
        run = self.turn.context.run
        transcribe(run, run.workspace, self.agent, self.role, kind, text)

    def spend(self, input_tokens: int, output_tokens: int) -> None:
        """Neither Codex nor OpenClaw knows what its service charges, so only tokens are booked."""
        run = self.turn.context.run
        who = {"agent": self.agent, "role": self.role, "stage": self.turn.stage.name}
        tokens = {"input_tokens": input_tokens, "output_tokens": output_tokens}
        run.journal.append(ev.Spent(**who, **tokens, model=run.state.agents[self.agent].model, usd=0.0))

    @cached_property
    def retries(self) -> Retries:
        return Retries(self.turn.context.settings, partial(self.say, "retry"))

    @property
    def commands(self) -> PolicyDecision:
        """Whether the role may run commands."""
        if self.role == DIRECTOR or "Bash" not in self.turn.team.roles[self.role].tools:
            return PolicyDecision("deny", f"The {self.role} runs no commands.")
        scope = scope_of(self.turn)
        return command(scope.settings, scope.sandboxed)

    def permits(self, text: str) -> bool:
        """Applies the policy to a command, and asks the user where it says so."""
        decision = self.commands
        if decision.verdict == "allow" or (decision.verdict == "ask" and self.turn.allowed("bash", self.role, text)):
            return True
        self.say("denied", f"{text[:300]}: {decision.reason or 'The user did not allow this.'}")
        return False


class SequentialController:
    """`work` does one task to its end, leaves no process behind, and returns the closing words. It blocks."""

    def __init__(self, name: str, conversation: str, work: Callable[[RoleTask], str]) -> None:
        self._name, self._conversation, self._work = name, conversation, work
        self._busy = threading.Lock()
        self._warned = False

    async def take(self, turn: Turn) -> str:
        run = turn.context.run
        check_budget(run.state)
        if not self._warned:
            self._warned = True
            run.notice(f"{self._name} reports no price, so its work on {turn.stage.name} is outside the budget.")
        return await in_thread(lambda: self._take(turn), turn.context.lab.stop)

    async def close(self) -> None:
        def tidied() -> None:
            if self._busy.acquire(timeout=_TIDY_S):
                self._busy.release()

        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(tidied)

    def _take(self, turn: Turn) -> str:
        roles = sorted(turn.stage.roles, key=lambda role: role == DIRECTOR)
        said: list[str] = []
        with self._busy:
            for role in roles:
                notes = [_SHARED.format(roles=", ".join(roles), role=role), *said] if len(roles) > 1 else []
                words = self._run_role(turn, role, notes)
                said.append(f"{role}: {words}" if len(roles) > 1 else words)
        return "\n\n".join(said)

    def _run_role(self, turn: Turn, role: str, notes: list[str]) -> str:
        journal, agent = turn.context.run.journal, f"{self._conversation}-{role}"
        if _is_open(journal, agent):
            journal.append(ev.AgentEnded(agent=agent, status="indeterminate"))
            turn.context.run.notice(f"A crash cut off the {role}'s last turn, so what it did is not known.")
        if (earlier := _this_attempt(journal, turn.stage.name, agent)) and earlier.status == "done":
            said = [event for event in journal.latest(5, agent=agent) if isinstance(event, ev.Activity)]
            return next((event.text for event in reversed(said) if event.kind == "text"), "")
        brief = "\n\n".join([turn.brief(role, ""), *notes, *([_CUT_OFF] if earlier else [])])
        status: Literal["done", "failed", "stopped", "indeterminate"] = "failed"
        try:
            with _access(turn, role) as access:
                words = self._work(RoleTask(turn, self._name, agent, role, brief, access))
            status = "done"
            return words
        except CutOff:
            status = "indeterminate"
            raise
        except Interrupted:
            status = "stopped"
            raise
        finally:
            if _is_open(journal, agent):
                journal.append(ev.AgentEnded(agent=agent, status=status))


def _is_open(journal: Journal, agent: str) -> bool:
    """Whether the agent's latest start has no end."""
    started = [event.seq for event in journal.find(ev.AgentStarted) if event.agent == agent]
    return bool(started) and not any(end.agent == agent for end in journal.find(ev.AgentEnded, after=started[-1]))


def _this_attempt(journal: Journal, stage: str, agent: str) -> ev.AgentEnded | None:
    """How the agent ended, if it had a part in this attempt before the run stopped."""
    bounds: list[ev.StageStarted | ev.TurnEnded] = [*journal.find(ev.StageStarted), *journal.find(ev.TurnEnded)]
    since = max((event.seq for event in bounds if event.stage == stage), default=0)
    if not any(event.agent == agent for event in journal.find(ev.AgentStarted, after=since)):
        return None
    return [event for event in journal.find(ev.AgentEnded, after=since) if event.agent == agent][-1]


@contextmanager
def _access(turn: Turn, role: str) -> Iterator[Access]:
    """The sandbox can open only what exists, so a single file of the role's is there, empty, while it works."""
    workspace = turn.context.run.workspace
    own = [workspace / name for name in turn.stage.paths_of(role)]
    single = [path for path in own if path.resolve() == path and not path.is_dir()]
    for path in single:
        path.touch()
    try:
        yield access_of(turn, scope_of(turn), role)
    finally:
        for path in single:
            if path.is_file() and not path.stat().st_size:
                path.unlink()
