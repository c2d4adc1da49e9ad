"""All the runs that the room shows, and one line about each, kept current while a page is open."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.room import views
from research_swarm.room.watcher import RunWatcher
from research_swarm.store.files import digest
from research_swarm.store.run import JOURNAL, Run
from research_swarm.workflows.optimize.places import find_searches

_REFRESH_EVERY_S = 1.0
_AT_WORK = ("running", "starting")


class RunList:
    """The runs that the room shows. The page knows each by its key, never by a path."""

    def __init__(self, project: Project, runs_dir: Path, extra_runs: Sequence[Path]) -> None:
        self.project, self.runs_dir = project, runs_dir.resolve()
        self.closed = threading.Event()
        self.summaries: list[dict[str, Any]] | None = None
        """A line for each run. The list is replaced, not altered, when anything in it changes."""
        self._extra = [folder.resolve() for folder in extra_runs]
        self._known: dict[str, tuple[RunWatcher, dict[str, Any]]] = {}
        self._doubted: set[str] = set()
        self._lock, self._pages, self._wake = threading.Lock(), 0, threading.Event()

    def __enter__(self) -> Self:
        self._wake.set()
        threading.Thread(target=self._keep_current, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self._wake.set()

    def first(self) -> str:
        """The key of the run on which the page opens, if there is one."""
        return self.key(self._extra[0]) if self._extra else next((run["key"] for run in self.refresh()), "")

    def key(self, folder: Path) -> str:
        return folder.name if folder.parent == self.runs_dir else f"{folder.name}~{digest(str(folder))[:8]}"

    def open(self, key: str) -> Run:
        if folder := self._folders().get(key):
            return Run(Path(folder))
        raise UserError(f"There is no run {key} in {self.runs_dir}. It may have been moved or deleted.")

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Keeps the list current for as long as a page listens."""
        self._pages += 1
        self._wake.set()
        try:
            yield
        finally:
            self._pages -= 1

    def refresh(self) -> list[dict[str, Any]]:
        """Reads the runs that have changed. Those that need a person come first, then those at work, then the rest."""
        with self._lock:
            self._known = {key: self._summary(key, folder) for key, folder in self._folders().items()}
            found = sorted(
                (summary for _, summary in self._known.values()),
                key=lambda run: (not run["attention"], run["status"] not in _AT_WORK, -run["started_at"]),
            )
            if self.summaries is None or found != self.summaries:
                self.summaries = found
            return self.summaries

    def recheck(self, key: str | None = None) -> None:
        """Has one run, or all, read again although its journal is the same: its files may have been edited."""
        self._doubted.update([key] if key else list(self._known))
        self._wake.set()

    def _keep_current(self) -> None:
        while not self.closed.is_set():
            self._wake.wait(_REFRESH_EVERY_S if self._pages else None)
            self._wake.clear()
            self.refresh()

    def _summary(self, key: str, folder: str) -> tuple[RunWatcher, dict[str, Any]]:
        watcher, summary = self._known.get(key) or (RunWatcher(Path(folder)), {})
        doubted = key in self._doubted
        self._doubted.discard(key)
        if watcher.changed() or doubted or (summary.get("owned") and watcher.has_lost_owner()):
            try:
                with Run(Path(folder)) as run:
                    summary = views.summary(run)
            except (UserError, OSError) as error:
                summary = views.unreadable(Path(folder).name, str(error))
        return watcher, {**summary, "key": key}

    def _folders(self) -> dict[str, str]:
        found = {self.key(folder): str(folder) for folder in self._extra}
        with suppress(OSError, UserError):  # a folder that is just being moved, or a broken config.py
            found |= {
                self.key(folder): str(folder)
                for folder in map(Path.resolve, find_searches(self.project.folder("experiments")))
            }
        with suppress(OSError), os.scandir(self.runs_dir) as entries:
            found |= {entry.name: entry.path for entry in entries if entry.is_dir(follow_symlinks=False)}
        return {key: folder for key, folder in found.items() if os.access(f"{folder}/{JOURNAL}", os.F_OK)}
