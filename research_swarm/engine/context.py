"""What the engine gives to a stage's actions, checks, tools and functions."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from research_swarm.checks.view import StageView
from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.workflow import Tool
from research_swarm.lab.lab import Lab
from research_swarm.lab.process import Finished
from research_swarm.store import files

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One turn of one role, which a function stage asks for. It has no Director, and no memory of earlier turns."""

    role: str
    name: str
    """The agent's, in the journal. Two turns at once need two names."""
    brief: str
    workspace: Path
    writes: Sequence[str] = ()
    tools: Sequence[Tool] = ()
    """Offered beside the engine's own."""


@dataclass(kw_only=True)
class Context(StageView):
    """One stage's view of its run, with the means to execute, delegate and send."""

    lab: Lab
    state: Mapping[str, Any] = field(default_factory=dict)
    """The shared state: what the function stages before this one returned, merged by the reducers."""
    outcomes: list[Outcome] = field(default_factory=list)
    """The outcomes of the stage's checks so far."""
    can_loop: bool = False
    """Whether the stage has a loop with a round left."""
    cleanup: ExitStack = field(default_factory=ExitStack)
    """Holds what an action's record needs, such as a scratch folder, until the checks have ended."""
    assign: Callable[["Context", Assignment], str] | None = None

    def execute(self, command: str, *, timeout: float | None = None) -> Finished:
        """Runs a shell command in the sandbox, from the root of a throwaway copy of what the stages wrote."""
        with self.lab.scratch() as copy:
            files.copy(self.workspace, self.run.stage_paths, copy)
            return self.lab.execute(command, cwd=copy, writable=[copy], timeout=timeout)

    def delegate(self, assignment: Assignment) -> str:
        """Blocks until the agent's turn ends, or `lab.stop` is set. Returns its closing words."""
        assert self.assign, "only a running engine has agents"
        return self.assign(self, assignment)

    def send(self, to: str, message: BaseModel) -> None:
        """Records a message to another stage. Its agents are shown it, and its functions read it with `received`."""
        if to not in self.run.state.stages:
            raise ValueError(f"There is no stage {to!r} to send a message to.")
        if not self.quick:
            kind, payload = type(message).__name__, message.model_dump(mode="json")
            self.run.journal.append(ev.MessageSent(sender=self.stage, to=to, kind=kind, payload=payload))

    def received(self, model: type[M]) -> list[M]:
        """The messages of one type that were sent to this stage."""
        return [model.model_validate(sent.payload) for sent in self.inbox if sent.kind == model.__name__]

    @property
    def inbox(self) -> list[ev.MessageSent]:
        """What each sender sent to this stage in its latest pass. Repeats, as after a crash, count once."""
        journal = self.run.journal
        began = {event.stage: event.seq for event in journal.find(ev.StageStarted)}
        current = (m for m in journal.find(ev.MessageSent) if m.to == self.stage and m.seq > began.get(m.sender, 0))
        return list({files.digest([m.sender, m.kind, m.payload]): m for m in current}.values())
