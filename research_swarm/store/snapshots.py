"""Snapshots of the workspace, as commits in a bare Git repository.

Git is handed the bytes and never sees the workspace, so no setting, attribute, ignore file or hook in it is obeyed.
"""

import os
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO

from research_swarm.store import diffs, files


class Snapshots:
    def __init__(self, repository: Path, workspace: Path) -> None:
        self.repository, self._workspace = repository, workspace
        self._lock = threading.Lock()

    def take(self, paths: Iterable[str], message: str, parent: str | None = None) -> str:
        """Records the given folders and files of the workspace. Returns the commit."""
        note = message.encode(errors="replace")
        with self._lock, tempfile.TemporaryFile() as stream:
            self._create()
            # A ref of its own for each: nothing is ever overwritten, and a crash leaves no lock in the way.
            stream.write(f"commit refs/snapshots/{time.time_ns()}-{uuid.uuid4().hex[:6]}\nmark :1\n".encode())
            stream.write(b"committer Research Swarm <> %d +0000\ndata %d\n%s\n" % (time.time(), len(note), note))
            stream.write(f"from {parent}\ndeleteall\n".encode() if parent else b"")
            for name in files.walk(self._workspace, paths):
                path = self._workspace / name
                status, quoted = path.stat(), b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
                mode = b"100755" if status.st_mode & 0o100 else b"100644"
                if status.st_size >= files.LARGE:
                    stream.write(b'M %s %s "%s"\n' % (mode, self._blob(path), quoted))
                else:
                    content = path.read_bytes()
                    stream.write(b'M %s inline "%s"\ndata %d\n%s\n' % (mode, quoted, len(content), content))
            stream.write(b"\nget-mark :1\n")
            stream.seek(0)
            return self._git("fast-import", "--quiet", stdin=stream).decode().strip()

    def extract(self, commit: str, target: Path, paths: Iterable[str] | None = None) -> None:
        """Writes a snapshot's files, or those in `paths`, under `target`."""
        wanted = None if paths is None else list(paths)
        for entry in self._git("ls-tree", "-r", "-z", "--end-of-options", commit).split(b"\0")[:-1]:
            details, _, raw = entry.partition(b"\t")
            mode, _, blob = details.decode().split()
            name = os.fsdecode(raw)
            if ".." not in name.split("/") and (wanted is None or files.is_under(name, wanted)):
                files.write(target / name, b"")
                with (target / name).open("wb") as file:
                    self._git("cat-file", "blob", blob, stdout=file)
                (target / name).chmod(0o755 if mode == "100755" else 0o644)

    def names(self, commit: str) -> list[str]:
        """The files in a snapshot."""
        listed = self._git("ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit)
        return [os.fsdecode(name) for name in listed.split(b"\0")[:-1]]

    def read(self, commit: str, name: str) -> bytes:
        """A file of a snapshot. Empty if there is none."""
        if name not in self.names(commit):
            return b""
        return self._git("cat-file", "blob", f"{commit}:{name}")

    def check_out(self, commit: str, target: Path) -> None:
        """Makes `target` a Git worktree of a snapshot, byte for byte, in place of whatever is there."""
        with self._lock:
            files.write(self.repository / "info/attributes", "* -text -ident -filter -working-tree-encoding\n")
            shutil.rmtree(target, ignore_errors=True)
            self._git("worktree", "prune")
            self._git("worktree", "add", "--detach", "--", str(target), commit)

    def restore(self, commit: str, paths: Iterable[str]) -> None:
        """Makes the given folders and files of the workspace what they were in a snapshot."""
        paths = list(paths)
        for path in (self._workspace / name for name in paths):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        self.extract(commit, self._workspace, paths)

    def diff(self, old: str, new: str, paths: Iterable[str] = (), *, limit: int = 200_000, only: str = "") -> str:
        """What changed between two snapshots, laid out by `diffs.readable`. `only` is Git's `--diff-filter`."""
        command = ["diff", "--no-ext-diff", f"--diff-filter={only}", "--end-of-options", old, new, "--", *paths]
        return diffs.readable(self._git(*command), limit)

    def _blob(self, path: Path) -> bytes:
        """Streams a large file into the repository, once. Compressing it would take longer than all else."""
        note = self.repository / "large" / files.sha256(path)
        if not note.exists():
            with path.open("rb") as file:
                files.write(note, self._git("-c", "core.compression=0", "hash-object", "-w", "--stdin", stdin=file))
        return note.read_bytes().strip()

    def _create(self) -> None:
        # Archives and copies drop empty folders, and Git does not know a repository without these two.
        for folder in ("objects", "refs"):
            (self.repository / folder).mkdir(parents=True, exist_ok=True)
        if not (self.repository / "HEAD").exists():
            files.write(self.repository / "HEAD", "ref: refs/heads/main\n")

    def _git(self, *arguments: str, stdin: IO[bytes] | int = DEVNULL, stdout: IO[bytes] | int = PIPE) -> bytes:
        environment = {"PATH": os.environ.get("PATH", ""), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "--bare", "--git-dir", str(self.repository), "-c", f"core.hooksPath={os.devnull}"]
        command += ["-c", "core.quotePath=false", "-c", f"core.bigFileThreshold={files.LARGE - 1}"]
        done = subprocess.run(
            [*command, *arguments], stdin=stdin, stdout=stdout, stderr=PIPE, env=environment, start_new_session=True
        )
        if done.returncode:
            raise OSError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout
