"""How a search takes its own copy of an experiment, and whether a later launch can go on with that copy."""

import json
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.errors import UserError
from research_swarm.lab import large_data
from research_swarm.papers import read_text
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.store.snapshots import Snapshots
from research_swarm.store.views import owning
from research_swarm.workflows.optimize.evaluation import SOURCE, interpreter
from research_swarm.workflows.optimize.folder import WORKFLOW, ExperimentFolder
from research_swarm.workflows.optimize.places import current_search
from research_swarm.workflows.optimize.setup import Command, Setup
from research_swarm.workflows.optimize.state import SearchState
from research_swarm.workflows.optimize.worktrees import code_hash

_LABELS = ("name", "description", "primary_metric", "target", "baseline", "timeout_s", "visualizations")
"""The fields of `workflow.json` that may change in the middle of a search."""


def copy_experiment(experiment: ExperimentFolder, workspace: Path) -> None:
    for place, path in experiment.files.items():
        (workspace / SOURCE / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, workspace / SOURCE / place)


def begin(run: Run, experiment: ExperimentFolder, notify: Callable[[str], None]) -> None:
    """Records the copy of the experiment in a new run, which makes that run a search."""
    setup, copy = experiment.setup, run.workspace / SOURCE / experiment.folder
    run.record([f"workspace/{SOURCE}", "data"])
    public = [name for name in files.walk(copy) if not files.is_under(name, setup.private)]
    snapshot = Snapshots(run.snapshots.repository, copy).take(public, "The baseline")
    code = code_hash(copy, setup.editable)
    run.journal.append(
        se.SearchPrepared(setup=setup.model_dump(), folder=experiment.folder, snapshot=snapshot, code=code)
    )
    if setup.venv and interpreter(setup.venv)[0] == "python":
        notify(f"There is no Python in the venv {setup.venv}, so trials use the engine's.")
    if setup.command and setup.space:
        scales = "".join(f" {name} is searched on a log scale." for name, one in setup.space.items() if one.log)
        notify(f"The baseline has {json.dumps(setup.defaults)}; --param NAME=...@VALUE sets another.{scales}")
    if seeds := [name for name in setup.search_space if name not in setup.space]:
        notify(f"The parameter {seeds[0]} is not searched but set to SEED, since another seed is no improvement.")


def earlier_search(experiment: ExperimentFolder, fresh: bool, notify: Callable[[str], None]) -> Run | None:
    """The search to go on with, or None if a new one is to start. Refuses one whose experiment has changed."""
    if not (run := current_search(experiment.root)):
        return None
    changed, added = ([], []) if fresh else _changes(run, experiment)
    owned, scored = run.has_owner, SearchState(run).best
    failed = "baseline" in run.state.stages and run.state.stages["baseline"].status == "failed"
    if not (owned or fresh or changed or ((added or failed) and not scored)):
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


def _changes(run: Run, experiment: ExperimentFolder) -> tuple[list[str], list[str]]:
    """The files that were changed or removed since the search began, and those that were added."""
    prepared, source = SearchState(run).prepared, f"workspace/{SOURCE}/"

    def name_of(place: str, home: str) -> str:
        return files.as_text(place).removeprefix(source).removeprefix(f"{home}/")

    def rules(path: Path) -> object:
        return {key: value for key, value in json.loads(read_text(path)).items() if key not in _LABELS}

    then = {name_of(n, prepared.folder): sha for n, sha in run.state.files.items() if n.startswith((source, "data/"))}
    if run.state.data_linked:
        then |= {files.as_text(f"data/{name}"): sha for name, sha in large_data.listed(run).items()}
    now = {name_of(place, experiment.folder): files.sha256(path) for place, path in experiment.files.items()}
    if data := experiment.data and experiment.data.resolve():
        found = large_data.Survey(data, experiment.data.name).hashes()
        now |= {files.as_text(f"data/{name}"): sha for name, sha in found.items()}
    with suppress(ValueError, UserError):  # there is no such file, or its copy is damaged, which counts as a change
        if rules(run.root / source / prepared.folder / WORKFLOW) == rules(experiment.root / WORKFLOW):
            now[WORKFLOW] = then[WORKFLOW]
    different = files.differences(then, now)
    old, new = (_flags(setup) for setup in (Setup.model_validate(prepared.setup), experiment.setup))
    flags = [] if WORKFLOW in different else [flag for flag in old if old[flag] != new[flag]]
    return [*flags, *(name for name in different if name in then)], [name for name in different if name not in then]


def _flags(setup: Setup) -> dict[str, object]:
    """What the command line can change, and what scores depend on."""
    scripts = [one.args if isinstance(one, Command) else one for one in (setup.runner, setup.held_out)]
    return {
        **{"--command": setup.command, "--metric": setup.primary_metric if setup.command else scripts[0]},
        **{"--direction": setup.direction, "--param": setup.search_space, "--editable": setup.editable},
        "--held-out": scripts[1],
    }


def reopen(run: Run, experiment: ExperimentFolder) -> None:
    """Readies a search for another launch."""
    with owning(run):
        search = SearchState(run)
        labels = {name: getattr(experiment.setup, name) for name in _LABELS if hasattr(experiment.setup, name)}
        if (setup := search.setup.model_copy(update=labels)) != search.setup:
            run.journal.append(search.prepared.model_copy(update={"setup": setup.model_dump(), "at": time.time()}))
        if run.state.stages["search"].done:
            run.journal.append(ev.StageReopened(stage="search", cause="revise", feedback=[]))
