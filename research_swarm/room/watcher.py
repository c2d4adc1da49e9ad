"""Tells whether a run may have changed, for a few system calls and without opening its journal."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from research_swarm.room.run_status import is_starting
from research_swarm.store.run import JOURNAL

_COARSEST_CLOCK_NS = 2 * 10**9
_OWNER_EVERY_S = 0.5


class RunWatcher:
    def __init__(self, root: Path) -> None:
        self._files = (str(root / JOURNAL), f"{root / JOURNAL}-wal")
        self._lock = str(root / ".state/owner.lock")
        self._root = root
        self._last: object = None
        self._next_look = 0.0

    def changed(self) -> bool:
        """Whether the journal may have been written, or the run have begun or ceased to start, since the last call."""
        stamps = []
        for name in self._files:
            with suppress(OSError):
                if (found := os.stat(name)).st_size:  # noqa: PTH116 (pathlib would double the cost)
                    stamps.append((found.st_mtime_ns, found.st_size))
        # Two writes within one tick of the file system's clock look like one.
        recent = any(abs(time.time_ns() - moment) < _COARSEST_CLOCK_NS for moment, _ in stamps)
        now = stamps, is_starting(self._root)
        last, self._last = self._last, None if recent else now
        return now != last

    def has_lost_owner(self) -> bool:
        """Whether the run's lock is free, since an owner that dies writes nothing. It is tried only now and then."""
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + _OWNER_EVERY_S
        return not self._locked()

    def _locked(self) -> bool:
        """`Run.has_owner` without its wait, and so at times true of another process that is only looking."""
        try:
            descriptor = os.open(self._lock, os.O_RDONLY)
        except OSError:
            return False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        finally:
            os.close(descriptor)
        return False
