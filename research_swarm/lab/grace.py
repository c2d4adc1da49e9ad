"""How a job gets SIGTERM and time to save its work, whether the signal comes from the engine or from a cluster.

A sandbox, or a shell, that died of the signal would take the job with it. So all that wraps the command ignores
SIGTERM, and a holder inside starts the command with the signal restored, and outlasts it.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress

import psutil

IGNORE_SIGTERM = "trap '' TERM; "
# The command's descendants inherit one end of a pipe, so the read returns when the last of them has gone.
# The thread wakes when nobody reads the output any more: bubblewrap outlives a parent that dies while it is setting up.
_HOLDER = """
import _signal as s, _thread, os, select, sys
told, output = [], select.poll()
output.register(1, 0)
_thread.start_new_thread(lambda: (output.poll(), os.killpg(0, s.SIGKILL)), ())
s.signal(s.SIGTERM, lambda *_: told.append(1))
gone, kept = os.pipe()
os.set_inheritable(kept, True)
try:
    command = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, setsigdef=[s.SIGTERM, s.SIGPIPE, s.SIGXFSZ])
except OSError as error:
    sys.exit(f"{sys.argv[1]}: {error.strerror}")
os.close(kept)
code = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
if told:
    os.read(gone, 1)
os._exit(143 if told else code if code >= 0 else 128 - code)
"""


def held(argv: Sequence[str]) -> list[str]:
    """The command line to confine in place of `argv`, for a process whose limits give it a grace period."""
    return [sys.executable, "-I", "-S", "-c", _HOLDER, *argv]


def terminate(processes: Sequence[psutil.Process]) -> list[psutil.Process]:
    """Sends SIGTERM, and returns the workers that it spared, since a data loader raises an error when one dies."""
    spared = [process for process in processes if _is_worker(process)]
    for process in (process for process in processes if process not in spared):
        with suppress(psutil.Error):
            process.terminate()
    return spared


def _is_worker(process: psutil.Process) -> bool:
    """Whether it is a fork of a parent that is still there, or was started by that one's `multiprocessing`."""
    with suppress(psutil.Error):
        own, parents = process.cmdline(), psutil.Process(process.ppid()).cmdline()
        spawned = any(word.startswith("from multiprocessing") for word in own)
        return (own == parents or spawned) and _HOLDER not in parents
    return False
