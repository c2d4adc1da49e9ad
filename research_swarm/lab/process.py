"""Runs one command within limits on time, memory and output, and takes its whole process tree with it."""

import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from research_swarm.contracts.errors import Interrupted
from research_swarm.lab import grace

# Standard input is a pipe that only the engine holds. However the engine dies, the read ends and the group is killed.
_DIE_WITH_ENGINE = 'exec 3<&0 </dev/null; (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'
_LOOK_EVERY_S = 0.25
_STARTING_S = 0.5
"""A command that is younger may not be there yet to get a signal."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    output_kb: int
    """Of each stream. Beyond it, the start and the end are kept."""
    grace_s: float = 0
    """From SIGTERM to the end, at the time limit or a stop. A command that has any must be `grace.held`."""


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    limit: str | None = None
    """The limit that ended it, in words."""
    cpu_seconds: float = 0
    """Of all its processes, when they were last looked at, which is up to a quarter of a second before the end."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.limit is None

    def explain(self, characters: int = 2000) -> str:
        """How it ended, with the end of its output."""
        output = "\n".join(stream.strip()[-characters:] for stream in (self.stdout, self.stderr) if stream.strip())
        return f"{self.limit or f'exit code {self.exit_code}'}\n{output}".strip()


class _Capture:
    """The start and the end of one stream, kept current in `log` if there is one."""

    def __init__(self, limit: int, log: Path | None) -> None:
        self._half, self._kept, self._dropped = limit // 2, bytearray(), 0
        self._log, self._logged = log, 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - 2 * self._half) > 0:
            del self._kept[self._half : self._half + excess]
            self._dropped += excess

    def flush(self) -> None:
        if self._log and (size := len(self._kept) + self._dropped) > self._logged:
            with self._log.open("wb" if self._dropped else "ab") as log:
                log.write(self.text().encode() if self._dropped else self._kept[self._logged :])
            self._logged = size

    def text(self) -> str:
        gap = f"\n[{self._dropped} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[: self._half] + gap + self._kept[self._half :]).decode(errors="replace")


def run_process(
    argv: Sequence[str],
    limits: Limits,
    stop: threading.Event | None = None,
    logs: Sequence[Path | None] = (None, None),
) -> Finished:
    """Blocks until the command ends. Raises `Interrupted` if `stop` is set first. `logs` follow its two streams."""
    started, pipe = time.monotonic(), subprocess.PIPE
    limit, next_look, cpu = None, started + _LOOK_EVERY_S, 0.0
    with (
        subprocess.Popen(
            ["/bin/sh", "-c", grace.IGNORE_SIGTERM * bool(limits.grace_s) + _DIE_WITH_ENGINE, "sh", *argv],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        ) as process,
        selectors.DefaultSelector() as selector,
    ):
        assert process.stdout and process.stderr
        out, err = (_Capture(limits.output_kb * 1024, log) for log in logs)
        selector.register(process.stdout, selectors.EVENT_READ, out)
        selector.register(process.stderr, selectors.EVENT_READ, err)

        def watch() -> bool:
            """Takes in output for a moment. Returns whether the command has gone over its memory."""
            nonlocal next_look, cpu
            if selector.get_map():
                _drain(selector, 0.05)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
            if time.monotonic() < next_look:
                return False
            next_look = time.monotonic() + _LOOK_EVERY_S
            out.flush()
            err.flush()
            tree = _tree(process.pid)
            cpu = max(cpu, sum(map(_cpu_seconds, tree)))
            return _over_memory(tree, limits.memory_mb * 2**20)

        try:
            while process.poll() is None and not (limit or (stop and stop.is_set())):
                if watch():
                    limit = f"stopped at the memory limit of {limits.memory_mb} MB"
                    _kill(process)
                elif time.monotonic() - started > limits.seconds:
                    limit = f"stopped at the time limit of {limits.seconds:g} s"
            deadline, untold = time.monotonic() + limits.grace_s, None
            while process.poll() is None and time.monotonic() < deadline and not watch():
                if time.monotonic() - started > _STARTING_S:
                    untold = grace.terminate(_tree(process.pid) if untold is None else untold)
        finally:
            _kill(process)
        seconds, deadline = time.monotonic() - started, time.monotonic() + 1
        while selector.get_map() and time.monotonic() < deadline:
            _drain(selector, 0.05)
    if stop and stop.is_set():
        out.flush()
        err.flush()
        raise Interrupted
    return Finished(process.returncode, out.text(), err.text(), seconds, limit, cpu)


def _drain(selector: selectors.BaseSelector, timeout: float) -> None:
    for key, _ in selector.select(timeout):
        if chunk := os.read(key.fd, 1 << 16):
            key.data.add(chunk)
        else:
            selector.unregister(key.fd)


def _kill(process: subprocess.Popen[bytes]) -> None:
    # On Linux the sandbox, or else the reaper, ends the children that have left the group.
    for member in _tree(process.pid) if sys.platform != "linux" and process.returncode is None else ():
        with suppress(psutil.Error):
            member.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _tree(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def _cpu_seconds(process: psutil.Process) -> float:
    """With those of its children that have ended."""
    with suppress(psutil.Error):
        times = process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system
    return 0


def _over_memory(tree: Sequence[psutil.Process], limit: int) -> bool:
    """Counts resident memory, since a limit on address space would break CUDA."""
    # The sum that counts a shared page once is slow to take, and is never the larger.
    return all(sum(_resident(member, once) for member in tree) > limit for once in (False, True))


def _resident(process: psutil.Process, shared_once: bool) -> int:
    with suppress(psutil.Error):
        if shared_once:
            with suppress(psutil.AccessDenied):
                memory = process.memory_full_info()
                return int(getattr(memory, "pss", memory.uss))  # only Linux divides a page among its users
        return process.memory_info().rss
    return 0
