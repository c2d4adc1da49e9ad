"""Runs a job on a mutated copy of the code. No such run gives a result or a receipt."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from research_swarm.contracts.points import LAST, Selector, describe, unlabel
from research_swarm.lab.batch import Batch
from research_swarm.lab.copies import fresh_copy
from research_swarm.lab.jobs import Job, with_needs
from research_swarm.lab.lab import Lab
from research_swarm.lab.mutation.forks import ForkExecutor
from research_swarm.lab.mutation.mutants import Mutant, add_probe, watched
from research_swarm.lab.mutation.preloading import frameworks
from research_swarm.lab.mutation.targets import Code
from research_swarm.lab.outputs import rows_of
from research_swarm.lab.queue import Queue
from research_swarm.lab.receipts import JobResult
from research_swarm.store import handins

Key = tuple[str, str]
"""A metric and its point, by which one of a job's values is found again in another run of that job."""


@dataclass(frozen=True)
class MutantRun:
    values: dict[Key, float | None]
    seconds: float
    error: str | None = None
    """Why it gave no result, with the end of its output."""
    timed_out: bool = False
    called: list[str] = field(default_factory=list)
    """Symbols, and files that were run as scripts, in the order of their first call."""
    altered: bool = False
    warm: bool = False
    """Whether it ran in a fork that had its frameworks already."""


class MutantRunner:
    """For these jobs, and their quick forms. It works in `folder`, and must be closed."""

    def __init__(self, lab: Lab, folder: Path, jobs: Sequence[Job]) -> None:
        self._lab, self._folder, self._probe = lab, folder, add_probe(folder)
        self.workspace, self.code = lab.run.workspace, Code(lab.run.workspace)
        self._watchers: dict[tuple[str, str], Mutant] = {}
        modules = frameworks(self.workspace / name for name in _seen(jobs) if name.endswith(".py"))
        self._forks = ForkExecutor(lab, folder, modules) if modules and not any(job.build for job in jobs) else None
        self.start_up = 0.0
        """The seconds that importing the frameworks took."""

    def start(self) -> None:
        if self._forks:
            began = time.monotonic()
            self._forks.start()
            self.start_up = max(self.start_up, time.monotonic() - began)

    def close(self) -> None:
        if self._forks:
            self._forks.stop()

    def watchers(self, job: Job, change: str) -> list[Mutant]:
        """The code that the job sees, with every call logged. With the change `stop`, the first call ends the run."""
        names = (name.removeprefix("code/") for name in _seen([job]) if name.startswith("code/"))
        modules = {name: found for name in names if (found := self.code.of(name))}
        for name in (name for name in modules if (name, change) not in self._watchers):
            self._watchers[name, change] = watched(modules[name], change, as_script=True)
        return [self._watchers[name, change] for name in modules]

    def run(
        self,
        job: Job,
        given: Mapping[Job, JobResult],
        mutants: Sequence[Mutant],
        seconds: float,
        *,
        warm: bool = True,
        retry: bool = False,
    ) -> MutantRun:
        """Runs the job, after those that it needs and that have no result in `given`.

        With `retry`, a job that fails in a fork is run once more, in a process of its own.
        """
        names, forks = _seen([job]), self._forks if warm else None
        if forks:
            self.start()
        (self._probe / "log").write_text("")
        with fresh_copy(self.workspace, names) as copy, TemporaryDirectory(dir=self._folder) as root:
            for mutant in (mutant for mutant in mutants if mutant.path in names):
                mutant.apply(copy, self._probe)
            with closing(Queue(self._lab, forks or "local", Path(root, "jobs"), Path(root), [self._probe])) as queue:
                batch, began = Batch(queue, copy, given=given), time.monotonic()
                if forks:
                    forks.deadline = began + seconds
                batch.run([job], seconds)
            failure, result = next(iter(batch.failures.values()), None), batch.results.get(job)
            error = failure.explain() if failure else None if result else f"stopped after {seconds:.0f} s"
            values, taken = values_by_key(result) if result and not error else {}, time.monotonic() - began
        if failure and forks and retry:
            return self.run(job, given, mutants, seconds, warm=False)
        log = [line.partition(" ") for line in handins.read(self._probe, "log").splitlines()]
        called = list(dict.fromkeys(target for what, _, target in log if what == "called"))
        altered = any(what == "altered" for what, _, _ in log)
        return MutantRun(values, taken, error, not (failure or result), called, altered, bool(forks))


def _seen(jobs: Iterable[Job]) -> set[str]:
    lists = {id(job.files): job.files for job in with_needs(jobs)}  # the jobs of one experiment share theirs
    return {name for names in lists.values() for name in names}


def key_of(metric: str, point: Mapping[str, str]) -> Key:
    return metric, describe(dict(sorted(point.items())))


def judged_key(selector: Selector, point: Mapping[str, str], by: Sequence[str]) -> Key:
    """Of the value that a selector found at a point. In a quick run, the last step is another one."""
    last = [name for name in by if selector.fixed.get(name) == LAST][:1]
    return key_of(selector.metric, {**point, **dict.fromkeys(last, LAST)})


def values_by_key(result: JobResult) -> dict[Key, float | None]:
    """A job's values. The one at the greatest value of a coordinate is there under `last` too, as a selector has it."""
    found: dict[Key, float | None] = {}
    greatest: dict[Key, float] = {}
    for point, metrics in rows_of(result):
        for metric, value in metrics.items():
            found[key_of(metric, point)] = value
            for name in (name for name in result.receipt.by if name in point):
                last, place = key_of(metric, {**point, name: LAST}), unlabel(point[name])
                if not isinstance(place, str) and place >= greatest.get(last, place):
                    found[last], greatest[last] = value, place
    return found
