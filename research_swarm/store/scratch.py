"""Temporary folders that go away even if the process that made them is killed."""

import atexit
import fcntl
import os
import shutil
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# The read ends when the owner's end of the pipe closes. The second try outlasts commands that were still dying.
_REMOVE_AFTERWARDS = 'read _; rm -rf -- "$0" || { sleep 1; chmod -R u+rwx -- "$0"; rm -rf -- "$0"; }'
_roots: dict[tuple[int, str], Path] = {}
_lock = threading.Lock()


@contextmanager
def held_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A new folder, which a watcher removes when this process ends or dies. Should both die, the next caller does."""
    for left in parent.glob(f"{prefix}*"):
        with suppress(OSError), _locked(left):
            shutil.rmtree(left)
    name, quiet = uuid.uuid4().hex[:10], subprocess.DEVNULL
    unlocked, folder = parent / f".{name}", parent / f"{prefix}{name}"
    unlocked.mkdir()
    command = ["/bin/sh", "-c", _REMOVE_AFTERWARDS, str(folder)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as watcher,
        ExitStack() as lock,
    ):
        with suppress(OSError):  # a file system without locks keeps the others from removing it too
            lock.enter_context(_locked(unlocked))
        try:
            yield unlocked.rename(folder)
        finally:
            watcher.communicate(b"\n")  # closing alone would wait for any fork of this process


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty private folder in the system's temporary folder, removed afterwards."""
    with tempfile.TemporaryDirectory(dir=_root(), prefix="", ignore_cleanup_errors=True) as name:
        yield Path(name)


def _root() -> Path:
    """One folder for all of this process's scratch folders, so that one watcher serves them."""
    key = os.getpid(), tempfile.gettempdir()
    with _lock:
        if key not in _roots or not _roots[key].is_dir():
            until_exit = ExitStack()
            _roots[key] = until_exit.enter_context(held_folder(Path(key[1]).resolve(), "swarm-own-"))
            _roots[key].chmod(0o700)
            atexit.register(lambda: until_exit.close() if os.getpid() == key[0] else None)
        return _roots[key]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
