"""Throwaway copies of the workspace's code, to run it in."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from research_swarm.store import files
from research_swarm.store.scratch import scratch

SOURCES = ("code", "experiments")
"""The folders of the workspace from which a job is given files."""
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<ar")


@contextmanager
def fresh_copy(source: Path, paths: Iterable[str] = SOURCES) -> Iterator[Path]:
    """A copy of the regular files in `paths` of `source`, which is removed afterwards."""
    with scratch() as copy:
        copy_code(source, paths, copy)
        yield copy


def copy_code(source: Path, paths: Iterable[str], target: Path) -> None:
    files.copy(source, paths, target)
    # Copying loses the order of times, and `make` must not take what an agent compiled for up to date.
    for path in compiled_files(target):
        os.utime(path, (1e9, 1e9))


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
