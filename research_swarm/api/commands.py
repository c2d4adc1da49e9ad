"""A person's commands to a run, which may or may not have an owner at the moment. None calls a model."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import research_swarm
from research_swarm.api.launch import MAX_OBJECTIVE_BYTES, Notify
from research_swarm.api.preflight import choose_sandbox
from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError, listing
from research_swarm.contracts.workflow import Workflow
from research_swarm.engine import rollback as going_back
from research_swarm.engine.engine import Engine
from research_swarm.engine.graph import require_known
from research_swarm.engine.questions import Person, nobody
from research_swarm.lab import large_data, leftovers
from research_swarm.project import Project
from research_swarm.project.team import saved_team
from research_swarm.store import files
from research_swarm.store.files import as_text
from research_swarm.store.run import Run
from research_swarm.store.views import owning
from research_swarm.workflows import BUILT_IN, find_built_in, traits


def answer(
    project: Project, run: Run, question: int, choice: ev.Choice, text: str = "", person: Person = nobody
) -> None:
    """Answers an open question, exactly once. With no owner to act on a gate's answer, this acts on it."""
    asked = run.state.questions.get(question)
    if run.has_owner:
        run.journal.answer(question, choice, text)
        return
    if asked and asked.kind != "gate":
        raise UserError(f"Question {question} is not open: the run has stopped since it was asked.")
    with owning(run):
        workflow = find_built_in(run.state.settings)
        sandbox = choose_sandbox(run.state.settings)
        run.journal.answer(question, choice, text)
        if asked and workflow:  # the user's own workflow acts on it when it is resumed
            Engine(run, workflow, saved_team(project, run.team), sandbox, person=person).apply_answer(asked.stage)
            if not run.state.gate():
                run.journal.append(ev.RunStopped(status="paused"))


def approve(project: Project, run: Run, *, override: bool = False, person: Person = nobody) -> str:
    """Returns the stage whose gate was answered."""
    gate = _open_gate(run, None)
    answer(project, run, gate.seq, "override" if override else "approve", person=person)
    return gate.stage


def revise(project: Project, run: Run, feedback: str, stage: str | None = None) -> str:
    """Sends back the stage at the gate, the stage named, or a delivered run. Returns the stage."""
    if not feedback.strip():
        raise UserError("The feedback is empty. Say what should change.")
    if run.state.gate(stage) or (stage is None and run.state.status != "completed"):
        gate = _open_gate(run, stage)
        answer(project, run, gate.seq, "revise", feedback)
        return gate.stage
    with owning(run):
        workflow = find_built_in(run.state.settings)
        default = workflow.revise_from if workflow else None
        stage = stage or (default(run) if callable(default) else default) or list(run.state.stages)[-1]
        require_known("stage", stage, run.state.stages)
        if feedback not in run.state.stages[stage].feedback:
            run.journal.append(ev.StageReopened(stage=stage, cause="revise", feedback=[feedback]))
            going_back.finish_rollback(run, workflow)
        return stage


def follow_up(
    run: Run, text: str, *, quick: bool = False, sources: Sequence[str | Path] = (), notify: Notify = lambda text: None
) -> None:
    """Records a follow-up on a delivered thread, which resuming then answers.

    Repeating a follow-up that is still unanswered changes nothing. Whatever else prevents one is a `UserError`.
    """
    name, text, state = run.root.name, text.strip(), run.state
    if not traits(state.settings).follow_ups:
        threads = " or ".join(workflow for workflow, own in BUILT_IN.items() if own.follow_ups)
        raise UserError(f"{name} is a {state.settings.workflow} run, and only a run of {threads} takes follow-ups.")
    if not text or len(text.encode(errors="replace")) > MAX_OBJECTIVE_BYTES:
        raise UserError("The follow-up is empty or over 1 MB. Say what you want, and give long material with --source.")
    with owning(run):
        delivered = state.status == "completed"
        if not delivered and text != (state.follow_ups[-1].text if state.follow_ups else state.objective):
            step = "Answer its gate with approve or revise" if state.gate() else "Resume it"
            raise UserError(f"{name} has not answered its last request yet. {step} first.")
        if sources:
            from research_swarm.evidence import SourceStore

            passed_over: list[str] = []
            added = SourceStore(run.workspace / "sources").add(sources, passed_over.append)
            for line in passed_over:
                notify(line)
                run.journal.append(ev.PassedOver(text=as_text(line)))
            run.record([f"workspace/sources/{source.id}" for source in added], only_new=True)
        if delivered:
            run.journal.append(ev.FollowedUp(text=text, quick=quick))


def move_data(run: Run, place: Path) -> None:
    """Tells a run where its large data lies now. Other data than it had is refused."""
    with owning(run):
        found = large_data.relocate(run, place)
        if changed := files.differences(large_data.listed(run), found.hashes()):
            raise UserError(f"{place} is not the run's data: {listing(changed, 5)} differs. Start a new run on it.")
        large_data.record(run, found)


def rollback(run: Run, to: str, workflow: Workflow | None = None) -> None:
    with owning(run):
        going_back.rollback(run, to, workflow or find_built_in(run.state.settings))


def stop(run: Run) -> None:
    """Asks the owner to stop, as Ctrl-C would. With no owner, cancels the jobs that were left on a cluster."""
    if run.has_owner:
        run.journal.append(ev.StopRequested())
    elif not leftovers.cancel(run):
        raise UserError(f"The run {run.root.name} is not running.")


def resume_detached(project: Project, run: Run, flags: Sequence[str] = ()) -> None:
    """Resumes in a process that outlives this one. It pauses at a gate, and waits for other answers in the journal.

    Returns once that process is at work, and raises its complaint if it gives up first.
    """
    if run.has_owner:
        raise UserError(f"The run {run.root.name} has another owner: a process is still working on it.")
    seq, log = run.state.seq, run.private / "detached.log"
    with log.open("wb") as output:
        process = spawn(project, ["resume", str(run.root), "--remote", *flags], output)
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    while reaper.is_alive() and not run.journal.find(ev.RunResumed, after=seq):
        reaper.join(0.05)
    run.journal.refresh()
    if process.returncode and not run.journal.find(ev.RunResumed, after=seq):
        raise UserError(log.read_text(errors="replace").strip()[-2000:])


def spawn(project: Project, arguments: Sequence[str], output: IO[bytes]) -> subprocess.Popen[bytes]:
    """Starts the command line for this project, in a session of its own."""
    home = ["--project", str(project.home)] if project.home == project.base else []
    # -P keeps the current folder's code from being imported.
    command = [sys.executable, "-P", "-m", "research_swarm", *arguments, *home]
    package = str(Path(research_swarm.__file__).parents[1])
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), package)))}
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    return subprocess.Popen(command, cwd=project.base, env=env, start_new_session=True, **streams)


def _open_gate(run: Run, stage: str | None) -> ev.Asked:
    if gate := run.state.gate(stage):
        return gate
    raise UserError(f"The run {run.root.name} is not waiting at a gate; it is {run.status.replace('_', ' ')}.")
