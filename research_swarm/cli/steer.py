"""The commands that record a person's decision."""

import shlex
from argparse import Namespace

from research_swarm.api import commands
from research_swarm.cli.finding import find_run
from research_swarm.cli.keyboard import Keyboard
from research_swarm.cli.prompts import Prompts
from research_swarm.cli.text import plain, program, short
from research_swarm.cli.view import View, make_console
from research_swarm.contracts import events as ev
from research_swarm.project import Project
from research_swarm.store.run import Run


def approve(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        # Edited files are checked again, which without a sandbox means questions.
        person = Prompts(View(run, make_console(), silent=True), Keyboard())
        before = run.state.seq
        stage = commands.approve(project, run, override="override" in arguments, person=person)
        _print_notices(run, before)
        if not run.state.gate(stage):
            said = {"approved": f"Approved {stage}.", "stale": f"{stage} is not approved yet."}
            return _done(run, said.get(run.state.stages[stage].status, f"Your approval of {stage} is recorded."))
        problems = "".join(f"\n- {problem}" for problem in run.state.stages[stage].problems)
        print(plain(f"{stage} is not approved, since its checks fail:{problems}"))
        print("Mend its files and approve again, or use revise, or approve --override.")
        return 1


def revise(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        stage = commands.revise(project, run, arguments.feedback, getattr(arguments, "stage", None))
        return _done(run, f"{stage} will be done again with your feedback.")


def answer(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        given = vars(arguments)
        commands.answer(project, run, arguments.question, given.get("allow", "text"), given.get("text", ""))
        return _done(run, "Answered.")


def rollback(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        before = run.state.seq
        commands.rollback(run, arguments.to)
        _print_notices(run, before)
        return _done(run, f"The workspace is as it was when {arguments.to} was approved. Later stages are stale.")


def stop(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        commands.stop(run)
        print(f"{run.root.name} is stopping. It can be resumed.")
        return 0


def _print_notices(run: Run, after: int) -> None:
    for activity in run.journal.find(ev.Activity, after=after):
        if activity.kind == "notice":
            print(plain(activity.text))


def _done(run: Run, what: str) -> int:
    hint = "" if run.has_owner else f" Go on with: {program()} resume {shlex.quote(short(run.root))}"
    print(plain(what + hint))
    return 0
