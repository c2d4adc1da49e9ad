"""`optimize launch` and `optimize clean`."""

import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from research_swarm.api import optimize
from research_swarm.api.result import Result
from research_swarm.cli import flags
from research_swarm.cli.drive import drive
from research_swarm.cli.finding import runs_dir
from research_swarm.cli.search_status import DEFAULT, experiment_root, facts, tree
from research_swarm.cli.sections import framed
from research_swarm.cli.text import plain, short
from research_swarm.cli.view import make_console
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.store import run as runs
from research_swarm.store.views import owning
from research_swarm.workflows.optimize import cleaning
from research_swarm.workflows.optimize.foreign import search_space
from research_swarm.workflows.optimize.setup import Launch
from research_swarm.workflows.optimize.state import SearchState

_HEADLINES = {0: ("Searched", "green"), 1: ("Failed", "red"), 3: ("Paused", "yellow"), 130: ("Interrupted", "yellow")}
_FIELDS = {"metric": "primary_metric", "execution_timeout_s": "timeout_s"}
_FIELDS |= {name: name for name in ("command", "direction", "editable", "held_out")}
"""For each flag that describes an experiment, its field in `workflow.json`."""


def launch(project: Project, arguments: Namespace) -> int:
    given = vars(arguments)

    def notify(text: str) -> None:
        print(plain(text), flush=True, file=sys.stderr if "quiet" in given else sys.stdout)

    fields = {name: given[flag] for flag, name in _FIELDS.items() if flag in given}
    fields |= {"search_space": search_space(arguments.param)} if "param" in given else {}
    if fields.keys() - {"timeout_s"} and not given.keys() & {"from_run", "experiment", "experiment_root"}:
        raise UserError("These flags describe an experiment. Name it with --experiment-root DIR, or give --from-run.")
    if "from_run" in given:
        fields = {name: value for name, value in fields.items() if name not in ("primary_metric", "direction")}
        root = _from_run(project, arguments)
        notify(f"The experiment is in {short(root)}.")
    else:
        root = experiment_root(project, arguments)
        if "experiment_root" not in given:
            optimize.provide(root, given.get("experiment", DEFAULT), notify)
    limits = {name: given[name] for name in Launch.model_fields if name in given}
    run, settings = optimize.open_search(
        project, root, flags.changes(arguments), limits, fresh="fresh" in given, notify=notify, fields=fields
    )
    with run, ExitStack() as stack:
        if "no_frontend" not in given:
            from research_swarm.room.background import PORT, serving

            place: dict[str, Any] = {"runs_dir": runs_dir(project, arguments), "port": given.get("port", PORT)}
            page = serving(project, extra_runs=[run.root], open_browser=sys.stdout.isatty(), **place)
            notify(f"Watch and steer it at {stack.enter_context(page)}")
        # None would leave the cluster of an earlier launch in place.
        return go(project, run, arguments, settings.model_dump() | {"ray": settings.ray or ""})


def go(project: Project, run: runs.Run, arguments: Namespace, changes: Mapping[str, Any] | None = None) -> int:
    """Drives a search, with its live tree."""
    from research_swarm.workflows.optimize.report import write

    with SearchState(run).following() as search:
        try:
            return drive(project, run, arguments, changes=changes, extra=lambda: tree(search), closing=_closing)
        finally:
            # However a launch ends, the report shows how far it got. Another owner writes its own.
            with suppress(UserError, OSError):
                if run.state.status != "completed" and "detach" not in arguments:
                    with owning(run):
                        write(run)


def _closing(run: runs.Run, result: Result) -> RenderableType:
    headline, colour = _HEADLINES.get(result.exit_code, _HEADLINES[0])
    errors = [Text(plain(error.replace("Resume", "Launch again"))) for error in result.errors]
    return framed(headline, Group(*errors, *facts(SearchState(run))), colour, make_console())


def _from_run(project: Project, arguments: Namespace) -> Path:
    from research_swarm.workflows.optimize.from_run import derive

    if not {"from_run", "metric", "direction"} <= vars(arguments).keys():
        raise UserError("--from-run, --metric and --direction go together. Give all three.")
    with runs.find(runs_dir(project, arguments), arguments.from_run) as run:
        name = re.sub(r"[^\w.-]+", "-", f"{run.root.name}-{arguments.metric}")[:120]
        root = experiment_root(project, Namespace(**{"experiment": name, **vars(arguments)}))
        derive(run, arguments.metric, arguments.direction, root)
    return root


def clean(project: Project, arguments: Namespace) -> int:
    root, keep = experiment_root(project, arguments), "keep_worktrees" in arguments
    if not root.is_dir():
        raise UserError(f"There is no experiment at {root}.")
    running, paths = cleaning.leftovers(root)
    if "yes" in arguments:
        cleaning.clean(root, keep_worktrees=keep)
    stop, remove = ("Stopped", "Removed") if "yes" in arguments else ("Would stop", "Would remove")
    lines = [f"{stop} the search {path.name}" for path in running]
    lines += [f"{remove} {short(path)}" for path in paths if not (keep and path.parent.name == "worktrees")]
    hint = [] if "yes" in arguments else ["Nothing was changed. Give --yes to do it."]
    print(plain("\n".join([*lines, *hint]) if lines else f"{short(root)} has no search to clean."))
    return 0
