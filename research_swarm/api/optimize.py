"""Opens an experiment's search in a project, whose settings and team it takes."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import filelock

from research_swarm.api import launch
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.settings import Settings
from research_swarm.contracts.team import Team
from research_swarm.controllers.claude.credentials import find_credentials, require_credentials
from research_swarm.project import Project
from research_swarm.project.project import DEFAULT
from research_swarm.project.scaffold import shipped_experiments
from research_swarm.project.team import load_team, save_team, saved_team
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.workflows.optimize import folder, opening
from research_swarm.workflows.optimize.agent_proposer import ROLES
from research_swarm.workflows.optimize.folder import WORKFLOW, ExperimentFolder
from research_swarm.workflows.optimize.setup import Launch


def provide(root: Path, name: str, notify: launch.Notify) -> None:
    """Copies a shipped experiment to `root`, if nothing is there, so that no search writes into the package."""
    shipped = [DEFAULT / file for file in shipped_experiments() if Path(file).parent.name == name]
    if shipped and not root.exists():
        try:
            for path in shipped:
                files.write(root / path.name, path.read_bytes())
        except OSError as error:
            raise UserError(f"The experiment cannot be copied to {root}: {error.strerror}.") from error
        notify(f"Copied the experiment {name} to {root}.")


def open_search(
    project: Project,
    root: Path,
    flags: Mapping[str, Any],
    limits: Mapping[str, Any],
    *,
    fresh: bool,
    notify: launch.Notify,
    fields: Mapping[str, Any] = {},
) -> tuple[Run, Settings]:
    """The experiment's search, new or ready to go on, and the settings of this launch.

    `fields` are those of `workflow.json` that the command line gives.
    """
    project.load_env()
    experiment = folder.load(root, fields)
    asked = _launch(experiment, limits)
    fixed = {"workflow": "optimize", "approval_mode": "validation-only", "max_attempts": 1}
    settings = project.settings({**flags, **fixed, "options": asked.model_dump()})
    try:
        (experiment.root / "journal").mkdir(exist_ok=True)
    except OSError as error:
        raise UserError(f"The journal cannot be kept in {experiment.root}: {error.strerror}.") from error
    with filelock.FileLock(experiment.root / "journal/.launch.lock"):
        run = opening.earlier_search(experiment, fresh, notify)
        # Loading the team takes a second, so a search has none until its first launch with agents.
        team = saved_team(project, run.team) if run else Team(roles={}, skills={})
        if joining := asked.proposer == "agents" and not team.roles:
            team = load_team(project)
        if asked.proposer == "agents" and (missing := [role for role in ROLES if role not in team.roles]):
            raise UserError(f"The team has no {missing[0]}. Add it to agents/director.py, and launch with --fresh.")
        if run:
            kept = {name: getattr(run.state.settings, name) for name in ("budget", "jobs") if name not in flags}
            opening.reopen(run, experiment)
            if joining:
                save_team(team, run.team)
                run.record(["team"])
            return run, settings.model_copy(update=kept)
        setup = experiment.setup
        objective = f"{setup.direction.capitalize()} {setup.primary_metric} in {setup.name}. {setup.description}"
        inputs = launch.Inputs(data=experiment.data, populate=partial(opening.copy_experiment, experiment))
        run = launch.create(project, objective, settings, inputs, team=team, runs_dir=experiment.root / "journal")
        opening.begin(run, experiment, notify)
        return run, settings


def _launch(experiment: ExperimentFolder, limits: Mapping[str, Any]) -> Launch:
    setup = experiment.setup
    asked = Launch.model_validate(
        {"proposer": "agents" if setup.editable and find_credentials() else "optuna", **limits}
    )
    if not setup.has_choices:  # agents would be paid for ideas that nothing could try
        asked.proposer = "optuna"
    if asked.proposer == "agents":
        require_credentials()
    if asked.stop_on_target and setup.target is None:
        raise UserError(f'--completion-stop-on-target needs a "target" in {experiment.root / WORKFLOW}.')
    return asked
