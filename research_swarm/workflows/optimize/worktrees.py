"""Each agent works in a Git worktree of the run's snapshots, which never hold a private file."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.store.snapshots import Snapshots
from research_swarm.workflows.optimize.places import experiment_of


def worktrees_of(run: Run) -> Path:
    home = experiment_of(run)
    return home / "worktrees" / run.root.name if home else run.private / "worktrees"


def remove_worktrees(run: Run) -> None:
    for folder in (worktrees_of(run), run.snapshots.repository / "worktrees"):
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # it holds something else
        worktrees_of(run).parent.rmdir()


class Worktree:
    def __init__(self, run: Run, name: str, commit: str) -> None:
        self.path, self._commit = worktrees_of(run).resolve() / name, commit
        self._snapshots = Snapshots(run.snapshots.repository, self.path)
        run.snapshots.check_out(commit, self.path)
        self._before = files.hashes(self.path)

    def changed(self) -> list[str]:
        return files.differences(self._before, files.hashes(self.path))

    def commit(self, message: str, editable: Sequence[str]) -> tuple[str, str]:
        """Returns the commit, and the hash of its editable files."""
        return self._snapshots.take(["."], message, parent=self._commit), code_hash(self.path, editable)


def code_hash(root: Path, editable: Sequence[str]) -> str:
    return files.digest(files.hashes(root, editable))
