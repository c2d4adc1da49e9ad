"""The one sandbox, for the agents' commands and the engine's executions alike."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from research_swarm.lab import bubblewrap, reaper, seatbelt
from research_swarm.lab.access import Access
from research_swarm.lab.network import network_settings
from research_swarm.store.scratch import held_folder

_KEPT = ("LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
         "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "OMP_NUM_THREADS", "OPENBLAS_CORETYPE",
         "OPENBLAS_L2_SIZE", "USER")  # fmt: skip


@dataclass(frozen=True)
class Sandbox:
    kind: Literal["bubblewrap", "sandbox-exec", "none"]
    problem: str = ""
    """Why there is none, with the fix."""

    def wrap(self, argv: Sequence[str], access: Access) -> list[str]:
        """The command line that runs `argv` confined. Even with no sandbox, it inherits no key."""
        temporary = access.home / "tmp"
        temporary.mkdir(parents=True, exist_ok=True)
        env, certificates = network_settings() if access.network else ({}, [])
        access = replace(access, readable=[*access.readable, *certificates])
        env |= {name: os.environ[name] for name in _KEPT if name in os.environ}
        env |= {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(access.home), "TMPDIR": str(temporary)}
        if self.kind == "bubblewrap":
            env["TMPDIR"] = "/tmp"
        # `env -i` and not --clearenv, which leaves the keys readable in /proc/1/environ.
        clean = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in {**env, **access.env}.items())]
        if self.kind == "bubblewrap":
            return [*clean, shutil.which("bwrap") or "bwrap", *bubblewrap.options(access), "--", *argv]
        enter = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(access.cwd), *argv]
        if self.kind == "sandbox-exec":
            return [*clean, "/usr/bin/sandbox-exec", "-p", seatbelt.profile(access), *enter]
        return [*clean, *reaper.reaped(enter)]


# It prints the first thing that should have failed and did not. 1 and 49 ask macOS for a process's environment.
_PROOF = """
import _socket, sys
open("allowed/proof", "w").close()
def environment():
    import ctypes as c
    name, size = (c.c_int * 3)(1, 49, int(sys.argv[2])), c.c_size_t(2**20)
    if c.CDLL(None).sysctl(name, 3, c.create_string_buffer(2**20), c.byref(size), None, c.c_size_t(0)):
        raise OSError
for what, attempt in {
    "a forbidden write": lambda: open("forbidden", "w"),
    "a forbidden read": lambda: open("../unlisted").read(),
    "a read in a hidden folder": lambda: open("hidden/file").read(),
    "a connection": lambda: _socket.socket().connect(("127.0.0.1", int(sys.argv[1]))),
    **({"a read of the engine's environment": environment} if sys.platform == "darwin" else {}),
}.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit(what + " succeeded")
print("confined")
"""


def find_sandbox() -> Sandbox:
    """The machine's sandbox, once it has proved that Python runs in it, and that what is forbidden fails."""
    if sys.platform == "darwin":
        sandbox, fix = Sandbox("sandbox-exec"), "It cannot be started from inside another sandbox."
    elif shutil.which("bwrap"):
        sandbox, fix = Sandbox("bubblewrap"), bubblewrap.advice()
    else:
        return Sandbox("none", "bubblewrap is not installed. Install it, as with `sudo apt install bubblewrap`.")
    cause = _fault(sandbox)
    return Sandbox("none", f"{sandbox.kind} does not work here ({cause}). {fix}") if cause else sandbox


def _fault(sandbox: Sandbox) -> str:
    """Why it fails the proof; empty if it passes."""
    with held_folder(Path(tempfile.gettempdir()), "swarm-proof-") as name, socket.socket() as listener:
        with suppress(OSError):  # with no loopback, there is no network to keep out
            listener.bind(("127.0.0.1", 0))
            listener.listen()
        root = Path(name).resolve() / "work"
        allowed, hidden = root / "allowed", root / "hidden"
        allowed.mkdir(parents=True)
        hidden.mkdir()
        (hidden / "file").touch()
        (root.parent / "unlisted").touch()
        access = Access(cwd=root, home=root / "home", readable=[root], writable=[allowed], hidden=[hidden])
        argv = [sys.executable, "-S", "-c", _PROOF, str(listener.getsockname()[1]), str(os.getpid())]
        done = subprocess.run(sandbox.wrap(argv, access), capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if done.stdout == "confined\n" and (allowed / "proof").exists() and not (root / "forbidden").exists():
            return ""
    return done.stderr.strip() or f"Python ended with code {done.returncode}"
