"""Runs jobs one at a time, each in a fork of one process that has imported their frameworks.

Usage: `python fork_server.py MODULE...`. It takes `request.json` from beside itself, and answers in `answer.json`.
"""

import json
import os
import re
import runpy
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from preloading import as_if_fresh, preload  # type: ignore[import-not-found]

HERE = Path(__file__).parent
_PLAIN_PYTHON = re.compile(r"""python3? +(?:-[uB] +)*(?P<rest>(?:-m +[\w.]+|[\w./-]+\.py)(?: [\w .,:=+/'"-]*)?)""")


def serve() -> dict[str, Any]:
    """Returns only in a fork, with that one's request."""
    while True:
        while not (HERE / "request.json").exists():
            time.sleep(0.002)
        request: dict[str, Any] = json.loads((HERE / "request.json").read_bytes())
        (HERE / "request.json").unlink()
        if not request:
            os._exit(0)
        if (pid := os.fork()) == 0:
            return request
        answer(_wait(pid, time.monotonic() + request["seconds"]))


def answer(exit_code: int | None) -> None:
    (HERE / "answer.partial").write_text(json.dumps(exit_code))
    (HERE / "answer.partial").replace(HERE / "answer.json")


def _wait(pid: int, deadline: float) -> int | None:
    """The exit code, or None if the time ran out."""
    while not (ended := os.waitpid(pid, os.WNOHANG))[0] and time.monotonic() < deadline:
        time.sleep(0.002)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    if ended[0]:
        return os.waitstatus_to_exitcode(ended[1])
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return None


def become(request: dict[str, Any]) -> None:
    """Runs a plain `python` command in this process, and any other as the shell would."""
    os.setsid()
    for stream, log in enumerate(request["logs"], 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), stream)
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    if not (plain := _PLAIN_PYTHON.fullmatch(request["argv"][-1].strip())):
        os.execvp(request["argv"][0], request["argv"])
    words = shlex.split(plain["rest"])
    folders = [Path.cwd() if words[0] == "-m" else Path(words[0]).absolute().parent]
    folders += map(Path, request["env"]["PYTHONPATH"].split(os.pathsep))
    sys.path[:1] = map(str, folders)
    as_if_fresh(folders)
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = words
        runpy.run_path(str(Path(words[0]).absolute()), run_name="__main__")


if __name__ == "__main__":
    preload(sys.argv[1:])
    answer(0)
    become(serve())
