"""A run's folder: making it, finding it and owning it."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

import filelock

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Paused, UserError
from research_swarm.contracts.settings import Settings
from research_swarm.store import files
from research_swarm.store.journal import Journal
from research_swarm.store.recovery import LOG, open_journal
from research_swarm.store.scratch import held_folder
from research_swarm.store.snapshots import Snapshots
from research_swarm.store.state import RunState

JOURNAL = ".state/journal.db"
_NETWORK = re.compile(r"nfs|lustre|gpfs|beegfs|ceph|cifs|smb|panfs|wekafs|afs|afpfs|pvfs|gfs|ocfs|fuse\.(?!.*overlay)")


class Run:
    """An open run. Every path that it stores is relative, so the folder can be moved."""

    def __init__(self, root: Path, *, create: bool = False) -> None:
        self._settle(root.resolve())
        if create:
            self.private.mkdir(parents=True, exist_ok=True)
            self.workspace.mkdir(exist_ok=True)
            self.data.mkdir(exist_ok=True)
        elif not (self.root / JOURNAL).is_file():
            raise UserError(f"{root} is not a run: it has no {JOURNAL}.")
        path, lock = self.root / JOURNAL, self.private / "owner.lock"
        self.journal = Journal(path, create=True) if create else open_journal(path, self.root / LOG, lock)
        self._identity = self.root.stat()
        self._owner = filelock.FileLock(lock, thread_local=False)

    def _settle(self, root: Path) -> None:
        self.root, self.workspace, self.data = root, root / "workspace", root / "data"
        self.team, self.private = root / "team", root / ".state"
        self.snapshots = snapshots_in(root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.journal.close()

    @property
    def state(self) -> RunState:
        return self.journal.state

    @contextmanager
    def own(self) -> Iterator[None]:
        """Makes this process the one that works on the run. The system releases the lock if it dies."""
        try:
            self._owner.acquire(timeout=0.5)  # long enough to outlast a look by `has_owner`
        except filelock.Timeout:
            raise UserError(f"The run {self.root.name} has another owner: a process is still working on it.") from None
        try:
            self.journal.refresh()
            self.choose_journal_mode(self.state.settings)
            yield
        finally:
            self._owner.release()

    def choose_journal_mode(self, settings: Settings) -> None:
        if settings.executor == "slurm" or _on_a_network(self.root):
            self.journal.make_safe_across_hosts()

    @property
    def has_owner(self) -> bool:
        if self._owner.is_locked:
            return True
        try:
            with filelock.FileLock(self.private / "owner.lock").acquire(timeout=0.02, poll_interval=0.005):
                return False
        except filelock.Timeout:
            return True
        except OSError:  # a read-only copy
            return False

    @property
    def status(self) -> ev.RunStatus:
        """The recorded status, corrected for an owner that has died or is waiting at a gate."""
        state = self.state
        if state.status not in ("running", "human_review"):
            return state.status
        if any(stage.status == "human_review" and state.gate(name) for name, stage in state.stages.items()):
            return "human_review"
        return "running" if state.status == "running" and self.has_owner else "paused"

    @property
    def in_place(self) -> bool:
        """Whether the folder is still where it was opened."""
        return self._is_root(self.root)

    def require_in_place(self) -> None:
        """Raises `Paused` if the folder was moved or removed, before that is taken for the agents' fault."""
        if not self.in_place:
            raise Paused(f"The folder {self.root} was moved or removed while the run was at work.")

    def follow_move(self) -> None:
        """Takes up the folder's new place, which the open journal tells, and removes what late writes left behind."""
        import psutil

        opened = (file.path.removesuffix(JOURNAL) for file in psutil.Process().open_files())
        if not self.in_place and (moved := next(filter(self._is_root, map(Path, opened)), None)):
            if not (self.root / JOURNAL).exists():
                shutil.rmtree(self.root, ignore_errors=True)
            self._settle(moved)

    def _is_root(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), self._identity)
        except OSError:
            return False

    def record(self, paths: Iterable[str], *, only_new: bool = False) -> None:
        """Journals the hashes of files or folders that the engine wrote, given relative to the run folder."""
        names = {files.as_text(name): self.root / name for name in files.walk(self.root, paths)}
        found = {
            name: files.sha256(path) for name, path in names.items() if not (only_new and name in self.state.files)
        }
        if changed := {name: sha for name, sha in found.items() if self.state.files.get(name) != sha}:
            self.journal.append(ev.FilesRecorded(files=changed))

    def place_for_earlier(self, name: str) -> Path | None:
        """Where the file `name` of the last delivery is to be kept. None before any delivery, or once it is kept."""
        deliveries = sum(event.status == "completed" for event in self.journal.find(ev.RunStopped))
        path = self.root / Path(name).name.replace(".", f".earlier-{deliveries}.", 1)
        return path if deliveries and not path.exists() else None

    def notice(self, text: str) -> None:
        """Tells whoever is watching."""
        self.journal.append(ev.Activity(kind="notice", text=text))

    def snapshot(self, message: str) -> str:
        """Records all that the stages have written so far. Returns the commit."""
        return self.snapshots.take(self.stage_paths, message)

    @property
    def stage_paths(self) -> list[str]:
        """What the stages write, and what the run was given for them to work on."""
        with self.journal.reading() as state:
            given = [*["code"] * bool(state.given_code), *(state.started_from.paths if state.started_from else ())]
            return sorted({*given, *(path for stage in state.stages.values() for path in stage.writes)})


def _on_a_network(folder: Path) -> bool:
    import psutil

    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    return bool(mounts) and bool(_NETWORK.match(max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype))


def snapshots_in(root: Path) -> Snapshots:
    return Snapshots(root / ".state/snapshots.git", root / "workspace")


@contextmanager
def staging(runs_dir: Path) -> Iterator[Path]:
    """A hidden folder in which to gather a new run's inputs, so that a crash meanwhile leaves no half of a run."""
    with ExitStack() as stack:
        try:
            runs_dir.mkdir(parents=True, exist_ok=True)
            folder = stack.enter_context(held_folder(runs_dir, ".starting-"))
        except OSError as error:
            raise UserError(f"Cannot make a run in {runs_dir}: {error.strerror}. Choose another --runs-dir.") from error
        yield folder


def new_folder(runs_dir: Path, objective: str, run_id: str | None = None) -> Path:
    """Reserves the folder of a new run."""
    if run_id is not None and (not re.fullmatch(r"\w[\w.-]{0,99}", run_id) or run_id == "latest"):
        raise UserError(f"The run id {run_id!r} cannot name a folder. Use letters, digits, dots, - and _.")
    slug = "-".join(re.findall(r"[a-z0-9]+", objective[:200].lower()))[:40].strip("-") or "run"
    name = run_id or f"{time.strftime('%Y%m%d_%H%M%S')}_{slug}"
    runs_dir.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = runs_dir / (name if number == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
        if run_id:
            raise UserError(f"The run {run_id} exists already. Use `resume {run_id}`, or another --run-id.")
    return folder


def start(folder: Path, objective: str, settings: Settings) -> Run:
    """Starts the journal of a new run in `folder`."""
    run = Run(folder, create=True)
    run.choose_journal_mode(settings)
    run.journal.append(ev.RunStarted(run_id=run.root.name, objective=objective, settings=settings))
    return run


def point_latest(folder: Path) -> None:
    link = folder.with_name(f".latest-{uuid.uuid4().hex}")
    with suppress(OSError):  # `latest` is also found without the link, where a file system has none
        link.symlink_to(folder.name)
        link.replace(folder.with_name("latest"))
    link.unlink(missing_ok=True)


def list_runs(runs_dir: Path) -> list[Path]:
    """The runs in a folder, newest first."""
    found = [path.parents[1] for path in runs_dir.glob(f"*/{JOURNAL}") if path.parents[1].name != "latest"]

    def started(folder: Path) -> float:
        goal = folder / "goal.md"
        return (goal if goal.exists() else folder / JOURNAL).stat().st_mtime

    return sorted(found, key=started, reverse=True)


def find(runs_dir: Path, name: str = "latest") -> Run:
    """Opens a run by its id, its path or `latest`. An experiment's folder stands for its latest search."""
    for folder in (runs_dir / name, files.user_path(name), files.user_path(name) / "journal/latest"):
        if name and (folder / JOURNAL).is_file():
            return Run(folder)
    runs = list_runs(runs_dir)
    if name == "latest" and runs:
        return Run(runs[0])
    known = f"The latest are: {', '.join(run.name for run in runs[:3])}." if runs else "It holds no runs yet."
    raise UserError(f"There is no run {name!r} in {runs_dir}. {known}")
