"""What a large `code/` costs the engine, in a whole run of the smallest study on the scripted model.

Run as `python -m benchmarks.scale [files] [bytes]`.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.optimize import show
from tests import small
from tests.harness import UNATTENDED, Swarm

FUNCTION = (
    "def scale_{0}(values, factor={0}):\n    total = sum(values)\n    return [v * factor / total for v in values]\n"
)
GIGABYTE = 2**30


def study(folder: Path, fill: Callable[[Path], None]) -> tuple[float, int, int, int]:
    """Seconds, and the engine's peak memory and bytes read and written. `fill` adds to `code/` as the coder begins."""

    def script(request):
        if request.role == "coder" and not (code := swarm.workspace / "code/extra").exists():
            code.mkdir(parents=True)
            began = time.perf_counter()
            fill(code)
            filling.append(time.perf_counter() - began)
        return small.script(request)

    filling: list[float] = []
    folder.mkdir()
    with Swarm(folder, script, fresh=True) as swarm:
        began, process = time.perf_counter(), swarm.spawn(*swarm.new(*UNATTENDED), stdin=subprocess.DEVNULL)
        engine, memory, read, written = psutil.Process(process.pid), 0, 0, 0
        while process.poll() is None:
            with suppress(psutil.Error):
                own = Path(f"/proc/{engine.pid}/status").read_text().partition("VmHWM:")[2].split()
                memory = int(own[0]) * 1024 if own else memory
                read, written = (counters := engine.io_counters()).read_chars, counters.write_chars
            time.sleep(0.05)
        if process.returncode:
            raise SystemExit((folder / "output.log").read_text())
        return time.perf_counter() - began - sum(filling), memory, read, written


def modules(count: int) -> Callable[[Path], None]:
    def fill(code: Path) -> None:
        for number in range(count):
            (code / f"part_{number}.py").write_text("\n\n".join(FUNCTION.format(n) for n in range(10)))

    return fill


def files(folder: Path) -> None:
    none, some, many = (study(folder / str(count), modules(count))[0] for count in (0, 300, 3000))
    what = f"3,000 source files, beside {some:.1f} s for 300 and {none:.1f} s for none"
    show(what, f"{many:.1f} s, {many / none:.1f} times", "5 times", many <= 5 * none)


def large_file(folder: Path) -> None:
    def fill(code: Path) -> None:
        with (code / "weights.bin").open("wb") as file:
            file.writelines([os.urandom(2**20)] * 1024)

    _, *without = study(folder / "small", modules(0))
    seconds, *used = study(folder / "large", fill)
    memory, read, written = (more - less for more, less in zip(used, without, strict=True))
    show(f"A file of 1 GB in code/ ({seconds:.0f} s): added memory", f"{memory / 2**20:.0f} MB", "50", memory < 50e6)
    # The counters take in Git and the other children. A copy reads and writes, and a hash only reads.
    hashed = (read - written) / GIGABYTE
    show(f"It is copied {written / GIGABYTE:.1f} times, and hashed", f"{hashed:.1f} times", "once", hashed < 1.5)


if __name__ == "__main__":
    parts = {"files": files, "bytes": large_file}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary))
