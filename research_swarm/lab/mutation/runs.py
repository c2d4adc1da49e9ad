"""Runs a job on a mutated copy of the code. No such run gives a result or a receipt."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from research_swarm.contracts.points import LAST, describe, unlabel
from research_swarm.lab.batch import Batch
from research_swarm.lab.copies import fresh_copy
from research_swarm.lab.jobs import Job, with_needs
from research_swarm.lab.lab import Lab
from research_swarm.lab.mutation.mutants import Mutant, add_probe, watched
from research_swarm.lab.mutation.targets import source_modules, targets_of
from research_swarm.lab.outputs import rows_of
from research_swarm.lab.queue import trial_queue
from research_swarm.lab.receipts import JobResult
from research_swarm.store import handins

Key = tuple[str, str]
"""A metric and its point, by which one of a job's values is found again in another run of that job."""


@dataclass(frozen=True)
class MutantRun:
    values: dict[Key, float | None]
    error: str | None
    """Why it gave no result, with the end of its output."""
    timed_out: bool
    called: list[str]
    """Symbols, and files that were run as scripts, in the order of their first call."""
    altered: bool


def run_mutants(
    lab: Lab, job: Job, given: Mapping[Job, JobResult], mutants: Iterable[Mutant], seconds: float
) -> MutantRun:
    """Runs the job, after those that it needs and that have no result in `given`."""
    names = {name for one in with_needs([job]) for name in one.files}
    with fresh_copy(lab.run.workspace, names) as copy:
        probe = add_probe(copy)
        for mutant in mutants:
            if f"code/{mutant.file}" in names:
                mutant.apply(copy, probe)
        with trial_queue(lab, writable=[probe]) as queue:
            batch = Batch(queue, copy, given=given)
            batch.run([job], seconds)
            failure, result = next(iter(batch.failures.values()), None), batch.results.get(job)
            error = failure.explain() if failure else None if result else f"stopped after {seconds:.0f} s"
            values = values_by_key(result) if result and not error else {}
        log = [line.partition(" ") for line in handins.read(probe, "log").splitlines()]
    called = dict.fromkeys(target for what, _, target in log if what == "called")
    return MutantRun(values, error, not (failure or result), list(called), any(what == "altered" for what, _, _ in log))


def key_of(metric: str, point: Mapping[str, str]) -> Key:
    return metric, describe(dict(sorted(point.items())))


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


def watchers(workspace: Path, change: str) -> list[Mutant]:
    """The code with every call into it logged. With the change `stop`, the first call ends the run."""
    return [watched([module, *targets_of(module)], change, as_script=True) for module in source_modules(workspace)]
