"""An experiment's search: finding it, starting it, and readying it for another launch."""

import json
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock

from research_swarm.api import launch
from research_swarm.api.search import current_search
from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.experiment import Launch
from research_swarm.contracts.settings import Settings
from research_swarm.controllers.claude.credentials import find_credentials, require_credentials
from research_swarm.papers import read_text
from research_swarm.project import Project
from research_swarm.project.project import DEFAULT
from research_swarm.project.scaffold import shipped_experiments
from research_swarm.project.team import load_team, saved_team
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.store.search import Search
from research_swarm.store.snapshots import Snapshots
from research_swarm.store.views import owning
from research_swarm.workflows.optimize import folder
from research_swarm.workflows.optimize.evaluation import SOURCE, interpreter
from research_swarm.workflows.optimize.folder import WORKFLOW, Experiment
from research_swarm.workflows.optimize.swarm import ROLES
from research_swarm.workflows.optimize.worktrees import code_hash

_LABELS = ("name", "description", "primary_metric", "target", "baseline", "timeout_s", "visualizations")
"""The fields of `workflow.json` that may change in the middle of a search."""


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
) -> tuple[Run, Settings]:
    """The experiment's search, new or ready to go on, and the settings of this launch."""
    project.load_env()
    experiment = folder.load(root)
    asked = _launch(experiment, limits)
    fixed = {"workflow": "optimize", "approval_mode": "validation-only", "max_attempts": 1}
    settings = project.settings({**flags, **fixed, "options": asked.model_dump()})
    try:
        (experiment.root / "journal").mkdir(exist_ok=True)
    except OSError as error:
        raise UserError(f"The journal cannot be kept in {experiment.root}: {error.strerror}.") from error
    with filelock.FileLock(experiment.root / "journal/.launch.lock"):
        run = _earlier(experiment, fresh, notify)
        if asked.proposer == "agents":
            roles = (saved_team(project, run.team) if run else load_team(project)).roles
            if missing := [role for role in ROLES if role not in roles]:
                raise UserError(f"The team has no {missing[0]}. Add it to agents/director.py, and launch with --fresh.")
        if run:
            kept = {name: getattr(run.state.settings, name) for name in ("budget", "jobs") if name not in flags}
            _reopen(run, experiment)
            return run, settings.model_copy(update=kept)
        return _create(project, experiment, settings, notify), settings


def _launch(experiment: Experiment, limits: Mapping[str, Any]) -> Launch:
    setup = experiment.setup
    with_agents = find_credentials() and (setup.editable or not setup.space)
    asked = Launch.model_validate({"proposer": "agents" if with_agents else "optuna", **limits})
    if asked.proposer == "agents":
        require_credentials()
    if asked.stop_on_target and setup.target is None:
        raise UserError(f'--completion-stop-on-target needs a "target" in {experiment.root / WORKFLOW}.')
    return asked


def _earlier(experiment: Experiment, fresh: bool, notify: launch.Notify) -> Run | None:
    if not (run := current_search(experiment.root)):
        return None
    changed, added = ([], []) if fresh else _changes(run, experiment)
    owned, scored = run.has_owner, Search(run).best
    if not (owned or fresh or changed or (added and not scored)):
        if added:
            notify(f"The search goes on without the new {', '.join(added[:5])}. To include it, give --fresh.")
        return run
    run.journal.close()
    if owned:
        raise UserError(f"The search in {experiment.root} has another owner: a process is still working on it.")
    if scored and not fresh:
        raise UserError(
            f"{', '.join(changed[:5])} changed since this search began, so new scores could not be compared with its "
            "own. Undo the change, or start a new search with --fresh; this one is kept."
        )
    return None


def _changes(run: Run, experiment: Experiment) -> tuple[list[str], list[str]]:
    """The files that were changed or removed since the search began, and those that were added."""
    prepared, source = Search(run).prepared, f"workspace/{SOURCE}/"

    def name_of(place: str, home: str) -> str:
        return files.as_text(place).removeprefix(source).removeprefix(f"{home}/")

    def rules(path: Path) -> object:
        return {key: value for key, value in json.loads(read_text(path)).items() if key not in _LABELS}

    then = {name_of(n, prepared.folder): sha for n, sha in run.state.files.items() if n.startswith((source, "data/"))}
    now = {name_of(place, experiment.folder): files.sha256(path) for place, path in experiment.files.items()}
    if data := experiment.data and experiment.data.resolve():
        found = files.hashes(data) if data.is_dir() else {experiment.data.name: files.sha256(data)}
        now |= {files.as_text(f"data/{name}"): sha for name, sha in found.items()}
    with suppress(ValueError):  # the search's own copy is damaged, which counts as a change
        if rules(run.root / source / prepared.folder / WORKFLOW) == rules(experiment.root / WORKFLOW):
            now[WORKFLOW] = then[WORKFLOW]
    different = files.differences(then, now)
    return [name for name in different if name in then], [name for name in different if name not in then]


def _reopen(run: Run, experiment: Experiment) -> None:
    with owning(run):
        prepared = Search(run).prepared
        labels = {name: getattr(experiment.setup, name) for name in _LABELS if hasattr(experiment.setup, name)}
        if (setup := prepared.setup.model_copy(update=labels)) != prepared.setup:
            run.journal.append(prepared.model_copy(update={"setup": setup, "at": time.time()}))
        if run.state.stages["search"].done:
            run.journal.append(ev.StageReopened(stage="search", cause="revise", feedback=[]))


def _create(project: Project, experiment: Experiment, settings: Settings, notify: launch.Notify) -> Run:
    setup = experiment.setup

    def populate(workspace: Path) -> None:
        for place, path in experiment.files.items():
            (workspace / SOURCE / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, workspace / SOURCE / place)

    objective = f"{setup.direction.capitalize()} {setup.primary_metric} in {setup.name}. {setup.description}"
    inputs = launch.Inputs(data=experiment.data, populate=populate)
    run = launch.create(project, objective, settings, inputs, runs_dir=experiment.root / "journal")
    run.record([f"workspace/{SOURCE}", "data"])
    copy = run.workspace / SOURCE / experiment.folder
    public = [name for name in files.walk(copy) if not files.is_under(name, setup.private)]
    snapshot = Snapshots(run.snapshots.repository, copy).take(public, "The baseline")
    code = code_hash(copy, setup.editable)
    run.journal.append(se.SearchPrepared(setup=setup, folder=experiment.folder, snapshot=snapshot, code=code))
    if setup.venv and interpreter(setup.venv)[0] == "python":
        notify(f"There is no Python in the venv {setup.venv}, so trials use the engine's.")
    if seeds := [name for name in setup.search_space if name not in setup.space]:
        notify(f"The parameter {seeds[0]} is not searched but set to SEED, since another seed is no improvement.")
    return run
