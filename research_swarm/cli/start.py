"""Starting a run, and resuming one."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from research_swarm.api import commands, launch
from research_swarm.api.earlier_run import inherited
from research_swarm.cli import flags
from research_swarm.cli.drive import drive
from research_swarm.cli.finding import find_run, runs_dir
from research_swarm.cli.keyboard import Keyboard
from research_swarm.cli.text import plain
from research_swarm.contracts.errors import UserError
from research_swarm.papers import read_text
from research_swarm.project import Project
from research_swarm.store.run import find
from research_swarm.workflows import traits


def start(project: Project, arguments: Namespace) -> int:
    given, keyboard = vars(arguments), Keyboard()
    if "resume_run" in given:
        arguments.run = arguments.resume_run
        return resume(project, arguments)
    earlier, settings = None, {}
    if "from_run" in given:
        with find(runs_dir(project, arguments), arguments.from_run) as run:
            earlier, settings = run.root, inherited(run)
    inputs = launch.Inputs(
        papers=given.get("papers", ()),
        week=given.get("week"),
        input_dir=given.get("input_dir"),
        data=given.get("data"),
        sources=given.get("sources", ()),
        code=given.get("code"),
        earlier=earlier,
    )
    objective = _objective(arguments, keyboard)
    settings |= {"workflow": given["workflow"]} if "workflow" in given else {}
    return begin(project, arguments, objective, inputs, settings, keyboard=keyboard)


def begin(
    project: Project,
    arguments: Namespace,
    objective: str,
    inputs: launch.Inputs,
    settings: Mapping[str, Any],
    *,
    keyboard: Keyboard | None = None,
    env: Mapping[str, str] | None = None,
) -> int:
    """Makes a run with these settings and the flags', and drives it."""
    given = vars(arguments)
    with launch.create(
        project,
        objective,
        project.settings({**settings, **flags.changes(arguments)}),
        inputs,
        runs_dir=runs_dir(project, arguments),
        run_id=given.get("run_id"),
        until=given.get("until"),
        env=env,
        notify=lambda text: None if "quiet" in given else print(plain(text), flush=True),
    ) as run:
        return drive(project, run, arguments, keyboard=keyboard, env=env)


def resume(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        if "data" in arguments and run.state.data_linked:
            commands.move_data(run, arguments.data)
        elif "data" in arguments and "resume_run" not in arguments:
            raise UserError(f"{run.root.name} holds its own copy of any data, so it takes no --data.")
        if traits(run.state.settings).trials:
            from research_swarm.cli.optimize import go

            return go(project, run, arguments)
        if run.state.settings.scripted:
            from research_swarm.demo import scripted_model

            with scripted_model(run.state.settings.workflow) as env:
                return drive(project, run, arguments, env=env)
        return drive(project, run, arguments)


def _objective(arguments: Namespace, keyboard: Keyboard) -> str:
    if "objective" in arguments:
        return str(arguments.objective)
    if "objective_file" in arguments:
        try:
            return read_text(arguments.objective_file)
        except OSError as error:
            raise UserError(f"{arguments.objective_file} cannot be read: {error.strerror}.") from error
    if "quiet" not in arguments or sys.stdin.isatty():
        print("What is your objective? ", end="", flush=True, file=sys.stderr if "quiet" in arguments else sys.stdout)
    return keyboard.read_line(lambda: True) or ""
