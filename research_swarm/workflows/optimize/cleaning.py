"""Stops an experiment's searches, and removes what they made."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.errors import UserError
from research_swarm.lab.executors.slurm import sent_jobs
from research_swarm.lab.leftovers import cancel
from research_swarm.store.run import Run, list_runs
from research_swarm.workflows.optimize.places import is_free_for_report

_GRACE_S = 10


def leftovers(root: Path) -> tuple[list[Path], list[Path]]:
    """What `clean` would do: the searches that it would stop, and the paths that it would remove."""
    searches = list_runs(root / "journal")
    running = []
    for path in searches:
        with suppress(UserError), Run(path) as run:
            running += [path] if run.has_owner or sent_jobs(run) else []
    ours = [root / "worktrees" / path.name for path in searches]
    if searches and is_free_for_report(root / "report.html"):
        ours.append(root / "report.html")
    return running, [*searches, *(path for path in ours if path.exists())]


def clean(root: Path, *, keep_worktrees: bool = False) -> None:
    """Removes only what a search made. Files that other tools keep in `journal/` stay."""
    for path in leftovers(root)[0]:
        with Run(path) as run:
            if run.has_owner:
                _stop(run)
            cancel(run)
    for path in leftovers(root)[1]:  # again, since a search writes its report as it stops
        if path.is_file():
            path.unlink()
        elif not (keep_worktrees and path.parent.name == "worktrees"):
            shutil.rmtree(path, ignore_errors=True)
    for name in ("latest", ".launch.lock"):
        (root / "journal" / name).unlink(missing_ok=True)
    for name in ("journal", "worktrees"):
        with suppress(OSError):
            (root / name).rmdir()


def _stop(run: Run) -> None:
    """Asks the owner, and kills it if it does not answer. Its trials and agents end with it."""
    run.journal.append(ev.StopRequested())
    deadline, owners = time.monotonic() + _GRACE_S, run.journal.find(se.SearchOwned)
    with suppress(psutil.Error):
        if owners and (process := psutil.Process(owners[-1].pid)).create_time() == owners[-1].created:
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.05)
            if run.has_owner:
                process.kill()
    while run.has_owner:
        if time.monotonic() > deadline + _GRACE_S:
            raise UserError(f"The owner of {run.root} does not stop. End it yourself, then clean again.")
        time.sleep(0.05)
