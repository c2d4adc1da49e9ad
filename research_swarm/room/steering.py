"""The commands that the page sends to a run. The work itself is done by processes that outlive the room."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from research_swarm.api import commands
from research_swarm.contracts import events as ev
from research_swarm.contracts.base import Record
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.room.run_status import starting
from research_swarm.room.trials import parameters
from research_swarm.store.run import Run
from research_swarm.workflows.optimize import board

_resuming = threading.Lock()


class AnswerRequest(Record):
    do: Literal["answer"]
    question: int
    choice: ev.Choice
    text: str = ""

    def apply(self, project: Project, run: Run) -> None:
        asked = run.state.questions.get(self.question)
        if asked and asked.kind != "gate" and not run.has_owner:
            raise UserError("The run has stopped since it asked. Resume it.")
        with starting(run.root):
            # Only recorded here. Acting on it may run checks, which is the owner's work and would swell this process.
            run.journal.answer(self.question, self.choice, self.text)
            if not asked or asked.kind != "gate":
                return
            if run.has_owner:
                threading.Thread(target=_resume_if_missed, args=(project, run.root, asked.stage), daemon=True).start()
            else:
                _resume_after_command(project, run)


class ReviseRequest(Record):
    do: Literal["revise"]
    text: str
    stage: str | None = None
    """An approved stage. Without one, the run must be delivered."""

    def apply(self, project: Project, run: Run) -> None:
        stage = run.state.stages.get(self.stage or "")
        # Or the feedback would answer a gate that its writer has not seen.
        if not (stage.status == "approved" if stage else run.status == "completed"):
            raise UserError("The run has moved on since you wrote this. Look at it again.")
        with starting(run.root):
            commands.revise(project, run, self.text, self.stage)
            _resume_after_command(project, run)


class Resume(Record):
    do: Literal["resume"]
    budget: float | None = Field(default=None, ge=0)

    def apply(self, project: Project, run: Run) -> None:
        try:
            resume(project, run, [] if self.budget is None else [f"--budget={self.budget}"])
        except UserError:
            if self.budget is not None or not run.has_owner:  # otherwise an answer has just resumed it
                raise


class Stop(Record):
    do: Literal["stop"]

    def apply(self, project: Project, run: Run) -> None:
        commands.stop(run)


class Rollback(Record):
    do: Literal["rollback"]
    stage: str

    def apply(self, project: Project, run: Run) -> None:
        commands.rollback(run, self.stage)


class FollowUp(Record):
    do: Literal["follow_up"]
    text: str

    def apply(self, project: Project, run: Run) -> None:
        with starting(run.root):
            commands.follow_up(run, self.text)
            _resume_after_command(project, run)


class Idea(Record):
    do: Literal["idea"]
    text: str
    parent: int | None = None

    def apply(self, project: Project, run: Run) -> str:
        params = parameters(self.text)
        return board.add_idea(run, "" if params else self.text, params=params, parent=self.parent)


class Halt(Record):
    do: Literal["halt"]
    trial: int

    def apply(self, project: Project, run: Run) -> str:
        return board.halt_branch(run, self.trial)


Command = AnswerRequest | ReviseRequest | Resume | Stop | Rollback | FollowUp | Idea | Halt
"""A command from the page. Its `apply` may return a sentence for the person."""


def parse(body: bytes) -> Command:
    return TypeAdapter[Command](Annotated[Command, Field(discriminator="do")]).validate_json(body)


def resume(project: Project, run: Run, flags: list[str]) -> None:
    with starting(run.root), _resuming:
        commands.resume_detached(project, run, flags)


def _resume_after_command(project: Project, run: Run) -> None:
    try:
        resume(project, run, [])
    except UserError as error:
        if not run.has_owner:
            raise UserError(f"That is recorded, but the run could not go on. {error}") from error


def _resume_if_missed(project: Project, root: Path, stage: str) -> None:
    """Resumes the run if its owner had already decided to pause at the gate, and so never saw the answer."""
    # After an error it shows as paused, and Resume gives the reason.
    with suppress(UserError), starting(root), Run(root) as run:
        while run.state.stages[stage].answer and run.has_owner:
            time.sleep(0.2)
            run.journal.refresh()
        run.journal.refresh()
        if run.state.stages[stage].answer and run.state.status in ("human_review", "failed"):
            _resume_after_command(project, run)
