"""Runs linked tests on a copy of the code, as it is or mutated. The engine's side of `driver.py`."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field

from research_swarm.contracts.base import Record
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import Link
from research_swarm.lab.copies import fresh_copy, import_path
from research_swarm.lab.lab import Lab
from research_swarm.lab.mutation.mutants import Mutant, add_probe
from research_swarm.lab.mutation.preloading import MOST_STRETCH, frameworks
from research_swarm.lab.mutation.symbols import is_test_file
from research_swarm.store import files

_START_UP_S = 120
"""What the frameworks may take to import, which no time budget counts."""


@dataclass(frozen=True)
class PytestSeries:
    """The same tests, once for each step."""

    tests: Sequence[str]
    seconds: float
    """For one step."""
    until: Literal["end", "failure", "assertion"] = "end"
    """What stops a step. With `assertion`, the first step is a control, and the first assertion ends the series."""
    steps: Sequence[Mutant | None] = field(default=(None,))


class PytestRun(Record):
    """How the tests went in one step of a series."""

    tests: dict[str, Literal["passed", "assertion", "crash", "skipped", "not run"]] = Field(default_factory=dict)
    collected: list[str] = Field(default_factory=list)
    """All tests in the linked files."""
    change: str = ""
    """The mutant's description."""
    detail: str = ""
    raised_under: tuple[str, str] | None = None
    """The file and the name of the code's function that the test had called, if the last exception came through one."""
    log: list[str] = Field(default_factory=list)
    seconds: float = 0.0
    timed_out: bool = False

    @property
    def passed(self) -> bool:
        return set(self.tests.values()) == {"passed"}

    def noted(self, what: str) -> bool:
        """Whether the probe saw a target `called`, or `altered` what it gave."""
        return any(line.startswith(f"{what} ") for line in self.log)


def pytest_ids(link: Link) -> list[str]:
    """A link's tests as pytest names them."""
    parts = (test.partition("::") for test in link.tests)
    return [f"{PurePosixPath(path).as_posix().removeprefix('code/')}{mark}{rest}" for path, mark, rest in parts]


def build(lab: Lab, command: str | None, copy: Path) -> None:
    """Runs the trace's `build_command` in a copy, if there is one."""
    if command:
        done = lab.execute(command, cwd=copy / "code", writable=[copy], env=import_path(copy))
        if not done.ok:
            raise Refusal(f"build_command failed in a clean copy of code/: {done.explain()}")


def run_series(
    lab: Lab, build_command: str | None, series: Sequence[PytestSeries], seconds: float
) -> tuple[dict[int, list[PytestRun]], str]:
    """The runs of each series that ended within the budget of `seconds`, by its place; and why others did not."""
    if not series or not seconds:
        return {}, "the time budget is 0 s"
    with fresh_copy(lab.run.workspace, ["code"]) as copy:
        build(lab, build_command, copy)
        root, probe = copy / "code", add_probe(copy)
        modules = [name for name in files.walk(root) if name.endswith(".py")]
        work = {
            "root": str(root),
            "path": import_path(copy)["PYTHONPATH"],
            "sources": [name for name in modules if not is_test_file(lab.run.workspace, name)],
            "warm": frameworks(root / name for name in modules),
            "seconds": seconds,
            "series": [{**vars(one), "steps": [_step(step, probe) for step in one.steps]} for one in series],
        }
        (probe / "work.json").write_text(json.dumps(work))
        (probe / "trials.jsonl").touch()
        for name in ("driver.py", "preloading.py"):
            shutil.copy(Path(__file__).with_name(name), probe)
        command = ["python", str(probe / "driver.py")]
        done = lab.execute(command, cwd=probe, writable=[copy], timeout=_START_UP_S + MOST_STRETCH * seconds)
        # The last piece is empty, or a line that the time limit cut.
        lines = files.regular_file(probe, "trials.jsonl").read_text().split("\n")[:-1]
    trials = {index: [PytestRun(**trial) for trial in found] for index, found in map(json.loads, lines)}
    return trials, f"the time budget of {seconds:g} s ran out" if done.ok else done.limit or done.explain(500)


def _step(mutant: Mutant | None, probe: Path) -> dict[str, str] | None:
    return vars(replace(mutant, text=mutant.text_with(probe))) if mutant else None
