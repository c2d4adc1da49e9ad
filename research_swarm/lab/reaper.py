"""Without a sandbox, what ends a command's daemons with it: they leave its process group, but not this parent."""

import sys
from collections.abc import Sequence

# The first process stays in the caller's group, to be killed with it. The second has a session of its own, adopts the
# command's orphans (prctl 36 is PR_SET_CHILD_SUBREAPER), and kills them all when the first or the command has ended.
_PROGRAM = r"""
import ctypes, os, select, signal, sys
watched, held = os.pipe()
if reaper := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(reaper, 0)[1]))
os.close(held)
os.setsid()
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
signal.set_wakeup_fd(wake)
signal.signal(signal.SIGCHLD, lambda *_: None)
env = dict(entry.split(b"=", 1) for entry in open("/proc/self/environ", "rb").read().split(b"\0") if entry)
command = os.posix_spawn(sys.argv[1], sys.argv[1:], env, setpgroup=0, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
code = None
while code is None and watched not in select.select([watched, woken], [], [])[0]:
    os.read(woken, 4096)
    while code is None and (ended := os.waitpid(-1, os.WNOHANG))[0]:
        code = os.waitstatus_to_exitcode(ended[1]) if ended[0] == command else None
try:
    while True:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                if int(open(f"/proc/{pid}/stat", "rb").read().rpartition(b")")[2].split()[1]) == os.getpid():
                    os.kill(int(pid), signal.SIGKILL)
            except (OSError, IndexError):
                pass
        select.select([], [], [], 0.005)
except ChildProcessError:
    os._exit(137 if code is None else code if code >= 0 else 128 - code)
"""


def reaped(argv: Sequence[str]) -> list[str]:
    """The command line that runs `argv`, whose first word is a path, and leaves no descendant. Only Linux can."""
    return [sys.executable, "-I", "-S", "-c", _PROGRAM, *argv] if sys.platform == "linux" else list(argv)
