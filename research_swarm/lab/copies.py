"""Throwaway copies of the workspace's code, to run it in."""

import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from research_swarm.store import files
from research_swarm.store.scratch import scratch

SOURCES = ("code", "experiments")
"""The folders of the workspace from which a job is given files."""
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<ar")
_lock = threading.Lock()


@contextmanager
def fresh_copy(source: Path, paths: Iterable[str] = SOURCES) -> Iterator[Path]:
    """A copy of the regular files in `paths` of `source`, which is removed afterwards."""
    with scratch() as copy:
        copy_code(source, paths, copy, copy.parent)
        yield copy


def copy_code(source: Path, paths: Iterable[str], target: Path, shared: Path) -> list[Path]:
    """A large file is a further name of one read-only copy, which is kept in `shared`. Returns those copies."""
    names, large = files.walk(source, paths), []
    for folder in {name.rpartition("/")[0] for name in names}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for original, copy in ((source / name, target / name) for name in names):
        with original.open("rb") as file:
            status, compiled = os.fstat(file.fileno()), file.read(4) in _COMPILED
        if status.st_size >= files.LARGE and not compiled:
            large.append(_read_only_copy(original, shared))
            files.share(large[-1], copy)
        else:
            shutil.copy(original, copy)
        # Copying loses the order of times, and `make` must not take what an agent compiled for up to date.
        if compiled:
            os.utime(copy, (1e9, 1e9))
    return large


def _read_only_copy(original: Path, shared: Path) -> Path:
    sha, status = files.sha256(original), original.stat()
    shared.mkdir(parents=True, exist_ok=True)
    if files.identity(status) in files.read_only_copies and status.st_dev == shared.stat().st_dev:
        return original
    copy = shared / f"{sha}-{status.st_mode:o}"
    with _lock:
        if not copy.exists() or files.identity(copy.stat()) not in files.read_only_copies:
            copy.unlink(missing_ok=True)  # a job has made it writable, and changed it
            shutil.copyfile(original, copy)
            copy.chmod(status.st_mode & 0o555)
            os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns - 10**9))
            files.read_only_copies[files.identity(copy.stat())] = sha
    return copy


def compiled_files(root: Path) -> Iterator[Path]:
    """The programs, libraries and object files under `root`."""
    for name in files.walk(root):
        with (root / name).open("rb") as file:
            if file.read(4) in _COMPILED:
                yield root / name


def import_path(copy: Path) -> dict[str, str]:
    """The variable that makes `code/` importable."""
    folders = [folder for folder in (copy / "code", copy / "code/src", copy) if folder.is_dir()]
    return {"PYTHONPATH": os.pathsep.join(map(str, folders))}
