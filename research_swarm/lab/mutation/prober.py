"""Finds out which mutants move the values of a job, within a time budget."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from research_swarm.contracts.handins import Link
from research_swarm.lab.jobs import Job
from research_swarm.lab.mutation import symbols
from research_swarm.lab.mutation.mutants import FOR_EXPERIMENTS, OF_SIZE, Mutant, alterations
from research_swarm.lab.mutation.operators import operator_mutants, text_mutants
from research_swarm.lab.mutation.runs import Key, MutantRun, MutantRunner
from research_swarm.lab.receipts import JobResult
from research_swarm.store import files

_OPERATOR_MUTANTS = 8
TOO_SLOW = "The time budget for mutation is too small for it; a faster quick_command would help."
OUT_OF_TIME = "The time budget for mutation ran out before any mutant moved it."


class Untestable(Exception):
    """A job cannot be mutated, for the reason given."""


class QuickCommandFails(Untestable):
    """The job's quick_command does not give its metrics."""


@dataclass(frozen=True)
class Control:
    """A job as it runs unmutated, against which its mutants are compared."""

    job: Job
    given: Mapping[Job, JobResult]
    values: Mapping[Key, float | None]
    steady: Mapping[Key, float | None]
    """The values that came out the same twice."""
    called: Sequence[str]
    limit: float
    """The seconds after which a mutant is taken to loop for ever."""
    warm: bool


class Prober:
    def __init__(self, runner: MutantRunner, links: Sequence[Link], seconds: float) -> None:
        self._runner, self._links, self._deadline = runner, links, time.monotonic() + seconds
        self._moved_some: list[Mutant] = []
        linked = (symbols.file_of(link) for link in links if not symbols.is_python(link))
        self._other_languages = files.walk(runner.workspace / "code", linked)

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def control(self, job: Job, given: Mapping[Job, JobResult], keys: Sequence[Key], real: MutantRun | None) -> Control:
        """`real` is the job's recorded run. Without one, the job is run twice."""
        if self.left <= 0:
            raise Untestable(TOO_SLOW)
        first = real or self._runner.run(job, given, [], self.left, retry=True)
        lacking = {metric for metric, _ in keys} - {metric for metric, _ in first.values}
        if lacking and not first.timed_out:
            raise QuickCommandFails(first.error or f"it did not write {', '.join(sorted(lacking))}")
        if not first.values or 2 * first.seconds >= self.left:
            raise Untestable(TOO_SLOW)
        watchers, limit = self._runner.watchers(job, "none"), 2 + 5 * first.seconds
        again = self._runner.run(job, given, watchers, min(limit, self.left), retry=True)
        # A script that sets up its framework before importing it computes otherwise in a fork.
        if real and again.warm and any(again.values.get(key) != real.values.get(key) for key in keys):
            again = self._runner.run(job, given, watchers, min(limit, self.left), warm=False)
        if again.error:
            raise Untestable(f"Watched for calls, it did not run to the end ({again.error.partition(chr(10))[0]}).")
        steady = {key: value for key, value in first.values.items() if again.values.get(key) == value}
        return Control(job, given, first.values, steady, again.called, limit, again.warm)

    def run(self, control: Control, mutants: Sequence[Mutant]) -> MutantRun:
        seconds = max(0.1, min(control.limit, self.left))
        return self._runner.run(control.job, control.given, mutants, seconds, warm=control.warm)

    def move(self, control: Control, keys: Sequence[Key], moved: dict[Key, str]) -> Iterator[None]:
        """Enters in `moved` what moves each key, and pauses after each run. Raises if the rest may yet move."""
        pending, tried, ended = {key: control.steady[key] for key in keys}, list[Mutant](), list[Mutant]()
        counts, resized = any(map(is_count, pending.values())), False
        for mutant in self._mutants(control.called, counts) if pending else ():
            if self.left <= 0:
                break
            run = self.run(control, [mutant])
            tried.append(mutant)
            ended += [mutant] if not run.error and (run.altered or not mutant.target) else []
            for key in [key for key, value in pending.items() if run.values.get(key, value) != value]:
                moved[key] = mutant.target or mutant.file
                self._moved_some += [] if mutant in self._moved_some else [mutant]
                del pending[key]
            if not pending:
                return
            resized |= bool(run.error) and mutant.description.endswith(OF_SIZE)
            yield
        if pending and self.left <= 0:
            raise Untestable(OUT_OF_TIME)
        # A changed operator may change nothing, so where results were altered, only those runs show that none mattered.
        telling = [mutant for mutant in ended if mutant.target] if any(mutant.target for mutant in tried) else ended
        if pending and not telling and (control.called or self._other_languages):
            raise Untestable("No mutant ran to the end." if tried else "There is nothing to mutate.")
        if pending and all(map(is_count, pending.values())) and resized:
            raise Untestable("It may count the parts of a result, but the job does not run with their number altered.")

    def are_one(self, first: Control, one: Key, second: Control, other: Key) -> bool:
        """Whether two equal values come from the same functions, given the same arguments."""
        moved = False
        for mutant in alterations(self._targets([*first.called, *second.called]), ["by arguments"]):
            if self.left <= 0:
                return False
            run = self.run(first, [mutant])
            ours, theirs = (
                run.values.get(one),
                (run if second is first else self.run(second, [mutant])).values.get(other),
            )
            if ours != theirs:
                return False
            moved |= ours is not None and ours != first.values[one]
        return moved

    def _targets(self, called: Sequence[str]) -> list[symbols.Symbol]:
        linked, order = tuple(link.symbol for link in self._links), {name: place for place, name in enumerate(called)}
        modules = (self._runner.code.of(file) for file in dict.fromkeys(name.partition("::")[0] for name in called))
        targets = (target for module in modules for target in module[1:] if target.id in order)
        return sorted(targets, key=lambda target: (not target.id.startswith(linked), -order[target.id]))

    def _mutants(self, called: Sequence[str], counts: bool) -> Iterator[Mutant]:
        """Of what the job called: first what moved another point's values, then the linked symbols."""
        proven = [mutant for mutant in self._moved_some if mutant.target in called]
        yield from proven
        targets = self._targets(called)
        yield from (mutant for mutant in alterations(targets, FOR_EXPERIMENTS) if mutant not in proven)
        yield from alterations(targets, OF_SIZE) if counts else ()
        yield from islice((mutant for target in targets for mutant in operator_mutants(target, 2)), _OPERATOR_MUTANTS)
        for script in (module for name in called if "::" not in name for module in self._runner.code.of(name)[:1]):
            yield from operator_mutants(script, 10 * _OPERATOR_MUTANTS)
        for file in self._other_languages:
            yield from text_mutants(file, (self._runner.workspace / "code" / file).read_text("utf-8", "replace"))


def is_count(value: float | None) -> bool:
    return value is not None and value > 1 and value == int(value)
