"""The actions that show whether measured values come from `code/`: watch for calls, and mutate what is called."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from research_swarm.checks.calls_code import Calls, unconnected
from research_swarm.checks.executions import Measurement
from research_swarm.checks.handed_in import claims_of, plan_of, trace_of
from research_swarm.checks.metrics_move import Movement, Movements
from research_swarm.checks.study_jobs import planned_jobs
from research_swarm.contracts.handins import EXPERIMENTS
from research_swarm.contracts.points import LAST
from research_swarm.engine.context import Context
from research_swarm.lab.jobs import Job
from research_swarm.lab.mutation import symbols
from research_swarm.lab.mutation.mutants import FOR_EXPERIMENTS, Mutant, alterations
from research_swarm.lab.mutation.operators import operator_mutants, text_mutants
from research_swarm.lab.mutation.runs import Key, MutantRun, key_of, run_mutants, values_by_key, watchers
from research_swarm.lab.mutation.targets import source_modules, targets_of
from research_swarm.lab.receipts import JobResult
from research_swarm.store import files

FAST_S = 2.0
"""A job this fast is mutated in full, which leaves its quick_command no room to differ from it."""
_LEAST_S = 20
"""Whether the code is called at all is worth knowing even where mutation is given no time."""
_OPERATOR_MUTANTS = 8


def watch_calls(context: Context) -> Calls:
    """It is the real command that is watched, not the quick one. The first call ends it, so this costs little."""
    found, calls = context.record(Measurement), dict[str, bool | None]()
    deadline = time.monotonic() + max(_LEAST_S, context.settings.mutation_budget_s)
    tripwires = watchers(context.workspace, "stop") if found.results else []
    for job in _first_seed(found):
        # The first point of a grid may be a baseline, so the others are tried too.
        if calls.get(job.experiment, False) is False:
            calls[job.experiment] = _calls(context, job, found, tripwires, max(1, deadline - time.monotonic()))
    return Calls(calls)


def mutate_code(context: Context) -> Movements:
    found = context.record(Measurement)
    if not found.results or EXPERIMENTS in (refused := unconnected(context)):
        return Movements()
    prober = _Prober(context, found)
    movements = [one for job, keys in _wanted(context, found, refused).items() for one in prober.probe(job, keys)]
    return Movements(movements, prober.repeats)


def _first_seed(found: Measurement) -> list[Job]:
    return [job for job in found.succeeded if job.once or job.seed == found.seeds[0]]


def _others(found: Measurement, job: Job) -> dict[Job, JobResult]:
    """The real results of the jobs that it needs."""
    return {need: found.results[need] for need in job.needs}


def _calls(context: Context, job: Job, found: Measurement, tripwires: list[Mutant], seconds: float) -> bool | None:
    other_languages = not all(map(symbols.is_python, trace_of(context).links))
    if tripwires or not other_languages:
        run = run_mutants(context.lab, job, _others(found, job), tripwires, seconds)
        if run.called or not other_languages:
            return True if run.called else None if run.error else False
    # A call into another language cannot be watched, but an experiment that makes one cannot do without the code.
    without = replace(job, build=None, files=[name for name in job.files if not name.startswith("code/")])
    run = run_mutants(context.lab, without, _others(found, job), [], seconds)
    return None if run.timed_out else run.error is not None


def _wanted(context: Context, found: Measurement, refused: list[str]) -> dict[Job, list[Key]]:
    """The first seed's finite values that hypotheses judge, by job. Those that no seed moves come first."""
    from research_swarm.lab.comparisons import compared_series

    plan, values, jobs = plan_of(context), found.values, {found.results[job]: job for job in _first_seed(found)}
    wanted: dict[Job, dict[Key, None]] = {}
    constant = set()
    for hypothesis in (h for h in plan.hypotheses if not h.independent and h.metric not in refused) if plan else ():
        for series in compared_series(hypothesis, values, claims_of(context)):
            selector, point = values.parse(hypothesis.metric), values.point(series.rows[0])
            if (job := jobs.get(series.jobs[0])) and series.values[0] is not None:
                last = [name for name in job.by if selector.fixed.get(name) == LAST][:1]
                wanted.setdefault(job, {})[key_of(selector.metric, point | dict.fromkeys(last, LAST))] = None
                constant |= {job} if len(set(series.values)) == 1 else set()
    return {job: list(wanted[job]) for job in sorted(wanted, key=lambda job: job not in constant)}


class _Prober:
    """Looks for mutants that move the values of one job after another, within the time budget for mutation."""

    def __init__(self, context: Context, found: Measurement) -> None:
        self._context, self._found = context, found
        self._deadline = time.monotonic() + context.settings.mutation_budget_s
        self._watchers, self._modules = watchers(context.workspace, "none"), list(source_modules(context.workspace))
        self._moved_some: list[Mutant] = []
        small = planned_jobs(context, found.seeds, context.workspace, quick=True)
        self._small = dict(zip(found.jobs, small, strict=True))
        self.repeats: dict[str, bool] = {}

    def probe(self, job: Job, keys: list[Key]) -> Iterator[Movement]:
        """First the job alone is mutated. What that does not move may come from the jobs that it needs."""
        result, small = self._found.results[job], self._small[job]
        if result.receipt.seconds > FAST_S and small.command != job.command:
            given = {self._small[need]: done for need, done in _others(self._found, job).items()}
            found = self._search(small, given, keys, None, 0)
        else:
            found = self._search(job, _others(self._found, job), keys, values_by_key(result), result.receipt.seconds)
        still = [key for key, movement in found.items() if movement.found == "still"]
        yield from (found | (self._search(small, {}, still, None, 0) if still and job.needs else {})).values()

    def _search(
        self,
        job: Job,
        given: Mapping[Job, JobResult],
        keys: list[Key],
        reference: dict[Key, float | None] | None,
        seconds: float,
    ) -> dict[Key, Movement]:
        """`reference` holds the job's values, and `seconds` its time. Without them, it is run to get both."""

        def unknown(reason: str) -> dict[Key, Movement]:
            return {key: Movement(*key, "unknown", reason) for key in keys}

        too_slow = unknown("The time budget for mutation is too small for it; a faster quick_command would help.")
        if reference is None and self._left > 0:
            began, run = time.monotonic(), self._run(job, given, [], self._left)
            reference, seconds = run.values, time.monotonic() - began
            if not run.timed_out and (lacking := {metric for metric, _ in keys} - {metric for metric, _ in reference}):
                why = run.error or f"it did not write {', '.join(sorted(lacking))}"
                return {key: Movement(*key, "bad quick_command", why) for key in keys}
        if not reference or 2 * seconds >= self._left:
            return too_slow
        again = self._run(job, given, self._watchers, limit := 2 + 5 * seconds)
        if again.error:
            return unknown(f"Watched for calls, it did not run to the end ({again.error.partition(chr(10))[0]}).")
        for key, value in reference.items():
            self.repeats[key[0]] = self.repeats.get(key[0], True) and again.values.get(key) == value
        found = unknown("Its quick_command does not give this point.")
        steady = {key: reference[key] for key in keys if key in reference and again.values.get(key) == reference[key]}
        found |= {key: Movement(*key, "noisy") for key in keys if key in reference}
        return found | self._mutate(job, given, steady, again.called, limit)

    def _mutate(
        self,
        job: Job,
        given: Mapping[Job, JobResult],
        pending: dict[Key, float | None],
        called: list[str],
        limit: float,
    ) -> dict[Key, Movement]:
        found, tried, ended = dict[Key, Movement](), list[Mutant](), list[Mutant]()
        for mutant in self._mutants(called) if pending else ():
            if self._left <= 0:
                break
            run = self._run(job, given, [mutant], limit)
            tried.append(mutant)
            ended += [mutant] if not run.error and (run.altered or not mutant.target) else []
            for key in [key for key, value in pending.items() if run.values.get(key, value) != value]:
                found[key] = Movement(*key, "moves", mutant.target or mutant.file)
                self._moved_some += [] if mutant in self._moved_some else [mutant]
                del pending[key]
            if not pending:
                return found
        # A changed operator may change nothing, so where results were altered, only those runs show that none mattered.
        telling = [mutant for mutant in ended if mutant.target] if any(mutant.target for mutant in tried) else ended
        if self._left <= 0:
            reason = "The time budget for mutation ran out before any mutant moved it."
        elif telling or not (called or self._other_files()):
            return found | {key: Movement(*key, "still") for key in pending}
        else:
            reason = "No mutant ran to the end." if tried else "There is nothing to mutate."
        return found | {key: Movement(*key, "unknown", reason) for key in pending}

    def _run(self, job: Job, given: Mapping[Job, JobResult], mutants: list[Mutant], seconds: float) -> MutantRun:
        return run_mutants(self._context.lab, job, given, mutants, max(0.1, min(seconds, self._left)))

    def _mutants(self, called: list[str]) -> Iterator[Mutant]:
        """Of what the job called: first what moved another point's values, then the linked symbols."""
        proven = [mutant for mutant in self._moved_some if mutant.target in called]
        yield from proven
        linked = tuple(link.symbol for link in trace_of(self._context).links)
        targets = [target for module in self._modules for target in targets_of(module) if target.id in called]
        targets.sort(key=lambda target: (not target.id.startswith(linked), -called.index(target.id)))
        yield from (mutant for mutant in alterations(targets, FOR_EXPERIMENTS) if mutant not in proven)
        yield from islice((mutant for target in targets for mutant in operator_mutants(target, 2)), _OPERATOR_MUTANTS)
        for script in (module for module in self._modules if module.id in called):
            yield from operator_mutants(script, 10 * _OPERATOR_MUTANTS)
        for file in self._other_files():
            yield from text_mutants(file, (self._context.workspace / "code" / file).read_text("utf-8", "replace"))

    def _other_files(self) -> list[str]:
        """The linked files in other languages."""
        linked = (symbols.file_of(link) for link in trace_of(self._context).links if not symbols.is_python(link))
        return files.walk(self._context.workspace / "code", linked)

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()
