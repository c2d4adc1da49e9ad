"""Runs pytest many times, each in a fork of one warm process and on the file as it then is on disk.

Usage: `python driver.py`, beside `work.json`. It appends one line a series to `trials.jsonl` there.
It judges a test by what the test raised, not by pytest's report, which a `conftest.py` can rewrite.
"""

import json
import os
import shutil
import signal
import sys
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest
from preloading import as_if_fresh, preload, stretch  # type: ignore[import-not-found]

HERE = Path(__file__).parent
_OPTIONS = ["-q", "-p", "no:cacheprovider", "-p", "no:faulthandler", "--color=no"]
_OPTIONS += ["-o", "addopts=", "-o", "required_plugins="]
_FIRST_STEPS = 3


class Watcher:
    """A pytest plug-in that keeps only the linked tests, and records how each ends."""

    def __init__(self, work: dict[str, Any], series: dict[str, Any]) -> None:
        self.root, self.sources = Path(work["root"]), set(work["sources"])
        self.wanted, self.until = series["tests"], series["until"]
        self.found: dict[str, Any] = {"collected": [], "tests": {}, "detail": ""}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        self.found["collected"] = [item.nodeid for item in items]
        items[:] = [item for item in items if any(covers(name, item.nodeid) for name in self.wanted)]
        self.found["tests"] = {item.nodeid: "not run" for item in items}
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.found["detail"] += f"{report.nodeid} was not loaded ({report.outcome}):\n{report.longreprtext[-1200:]}"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        raised = call.excinfo
        report = yield
        raised = raised or call.excinfo  # unittest's results arrive in this hook
        tests = self.found["tests"]
        if raised is None:
            if call.when == "call" and tests.get(item.nodeid) == "not run":
                tests[item.nodeid] = "passed"
            return report
        tests[item.nodeid] = end = self._end(raised)
        if self.until == "end":
            detail = report.longreprtext if report.failed else raised.exconly()
            self.found["detail"] += f"{item.nodeid}: {detail[-900:]}\n"
        else:
            self.found["detail"] = raised.exconly()[:200]
            self.found["raised_under"] = next(self._in_sources(raised), None)
            if self.until == "failure" or end == "assertion":
                self.pytest_sessionfinish()
        return report

    def _end(self, raised: pytest.ExceptionInfo[BaseException]) -> str:
        if raised.errisinstance((pytest.skip.Exception, pytest.xfail.Exception)) or raised.typename == "SkipTest":
            return "skipped"
        paths = (Path(entry.path) for entry in reversed(raised.traceback))
        nearest = next((path for path in paths if path.is_relative_to(self.root)), None)
        # An `assert` in the code itself is one more way to crash.
        in_tests = nearest is None or nearest.relative_to(self.root).as_posix() not in self.sources
        return "assertion" if in_tests and raised.errisinstance((AssertionError, pytest.fail.Exception)) else "crash"

    def _in_sources(self, raised: pytest.ExceptionInfo[BaseException]) -> Iterator[tuple[str, str]]:
        """The files and functions of the code that the exception came through, the outermost first."""
        for entry in raised.traceback:
            if (file := os.path.relpath(entry.path, self.root)) in self.sources:
                yield file, entry.name

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        (HERE / "found.json").write_text(json.dumps(self.found))
        os._exit(0)


def covers(name: str, test: str) -> bool:
    """Whether an id names this test, or its file, folder, class or set of parameters."""
    return test == name or test.startswith((f"{name}[", f"{name}::", f"{name}/"))


def _child(work: dict[str, Any], series: dict[str, Any]) -> None:
    output = os.open(HERE / "output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (1, 2):
        os.dup2(output, stream)
    root = Path(work["root"])
    os.chdir(root)
    os.environ["PYTHONPATH"] = work["path"]
    sys.path[:0] = work["path"].split(os.pathsep)
    as_if_fresh([root])
    paths = sorted({f"./{name.partition('::')[0]}" for name in series["tests"]})
    detail = ["--tb=short"] if series["until"] == "end" else ["--tb=no", "--assert=plain"]
    options = [*_OPTIONS, *detail, f"--rootdir={root}", f"--confcutdir={root}", f"--basetemp={HERE / 'tmp'}"]
    pytest.main([*options, "--continue-on-collection-errors", *paths], plugins=[Watcher(work, series)])


def _trial(work: dict[str, Any], series: dict[str, Any], seconds: float) -> dict[str, Any]:
    for name in ("found.json", "log"):
        (HERE / name).write_text("")
    started = time.monotonic()
    if (pid := os.fork()) == 0:
        try:
            _child(work, series)
        finally:
            sys.stdout.flush()
            os._exit(1)
    while not os.waitpid(pid, os.WNOHANG)[0]:
        if time.monotonic() - started > seconds:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            return {"timed_out": True}
        time.sleep(0.003)
    found = (HERE / "found.json").read_text()
    output = (HERE / "output").read_text(errors="replace")[-1500:]
    if shutil.disk_usage(HERE).free < 2**20:  # the files that filled it are about to be removed
        sys.exit("No space left on device")
    trial = json.loads(found) if found else {"detail": f"pytest ended before it had a result. {output}"}
    return {**trial, "seconds": time.monotonic() - started, "log": (HERE / "log").read_text().splitlines()}


@contextmanager
def _mutated(root: Path, step: dict[str, str] | None) -> Generator[None, None, None]:
    """Afterwards the file is as it was, and those that the tests made are gone, so no trial helps the next."""
    before = _listing(root)
    if step:
        original = (file := root / step["file"]).read_bytes()
        file.chmod(file.stat().st_mode | 0o200)
        file.write_text(step["text"], encoding="utf-8")
    yield
    if step:
        file.write_bytes(original)
    for path in map(Path, sorted(_listing(root) - before, reverse=True)):
        with suppress(OSError):
            (os.rmdir if path.is_dir() else os.unlink)(path)


def _listing(root: Path) -> set[str]:
    return {f"{parent}/{name}" for parent, folders, names in os.walk(root) for name in (*folders, *names)}


def _series(work: dict[str, Any], series: dict[str, Any], found: list[Any], deadline: float) -> Iterator[None]:
    """Looking for an assertion, the first step is the control: it only watches which targets are called.

    The steps are entered in `found`. It pauses once, after the steps that settle most series.
    """
    control = None
    for step in series["steps"]:
        if control and f"called {step['target']}" not in control["log"]:
            continue
        if len(found) == _FIRST_STEPS:
            yield
        with _mutated(Path(work["root"]), step):
            trial = _trial(work, series, min(series["seconds"], deadline - time.monotonic()))
        if time.monotonic() > deadline:
            os._exit(0)
        found.append({**trial, "change": step["description"] if step else ""})
        ends = set(trial.get("tests", {}).values())
        if series["until"] == "assertion" and ("assertion" in ends if control else ends != {"passed"}):
            return
        control = control or trial


def main() -> None:
    work = json.loads((HERE / "work.json").read_bytes())
    (HERE / "empty").mkdir()
    pytest.main([*_OPTIONS, "--collect-only", f"--confcutdir={HERE}", str(HERE / "empty")])
    began = time.monotonic()
    preload(work["warm"])
    deadline = time.monotonic() + work["seconds"] * stretch(time.monotonic() - began)
    found: list[list[Any]] = [[] for _ in work["series"]]
    # A series that needs many steps waits for the others to have their first.
    waiting = deque((index, _series(work, one, found[index], deadline)) for index, one in enumerate(work["series"]))
    with (HERE / "trials.jsonl").open("a", buffering=1) as trials:
        while waiting:
            index, steps = waiting.popleft()
            if next(steps, "ended") == "ended":
                trials.write(json.dumps([index, found[index]]) + "\n")
            else:
                waiting.append((index, steps))
    os._exit(0)


if __name__ == "__main__":
    main()
