"""The actions that show whether measured values come from `code/`: watch for calls, and mutate what is called.

What they find of a job is kept while its receipt stands, so a hand-in that adds an experiment repeats none of it.
"""

import re
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from research_swarm.checks.calls_code import Calls, unconnected
from research_swarm.checks.executions import Measurement
from research_swarm.checks.handed_in import claims_of, plan_of, trace_of
from research_swarm.checks.metrics_move import Movements
from research_swarm.checks.study_jobs import planned_jobs
from research_swarm.contracts.handins import EXPERIMENTS
from research_swarm.contracts.points import describe
from research_swarm.engine.context import Context
from research_swarm.lab.jobs import Job
from research_swarm.lab.mutation import symbols
from research_swarm.lab.mutation.preloading import stretch
from research_swarm.lab.mutation.prober import OUT_OF_TIME, TOO_SLOW, Prober
from research_swarm.lab.mutation.runs import Key, MutantRunner, judged_key
from research_swarm.lab.receipts import JobResult
from research_swarm.store import files, handins
from research_swarm.workflows.reproduce.movements import Findings, JobSearch, Wanted

T = TypeVar("T")
_LEAST_S = 20
"""Whether the code is called at all is worth knowing even where mutation is given no time."""
_FIRST_MUTANTS = 4
"""So many move most values. A job that needs more waits for the other hypotheses to have theirs."""


def watch_calls(context: Context) -> Calls:
    """It is the real command that is watched, not the quick one. The first call ends it, so this costs little."""
    found, calls, start_up = context.record(Measurement), dict[str, bool | None](), 0.0
    left = max(_LEAST_S, context.settings.mutation_budget_s)
    for job in _first_seed(found):
        # The first point of a grid may be a baseline, so the others are tried too.
        if calls.get(job.experiment, False) is False:
            began, kept = time.monotonic(), watch(context, job, found.results, max(1, left))
            left -= time.monotonic() - began
            calls[job.experiment], start_up = kept[0], max(start_up, kept[1] if kept[0] else 0)
    return Calls(calls, start_up)


def watch(context: Context, job: Job, results: Mapping[Job, JobResult], seconds: float) -> tuple[bool | None, float]:
    """Whether a job that has a result calls into `code/`, and the seconds that it took to find out."""
    note = _note(context, results[job].receipt.id, "calls")
    if (kept := _kept(note, tuple[bool | None, float])) is None:
        runner, began = _runner(context, context.record(Measurement)), time.monotonic()
        kept = (
            _calls(context, runner, job, {need: results[need] for need in job.needs}, seconds),
            time.monotonic() - began,
        )
        _keep(context, note, kept)
    return kept


def mutate_code(context: Context) -> Movements:
    """Each hypothesis has one of its jobs probed before any has a second."""
    found = context.record(Measurement)
    if not found.results or EXPERIMENTS in (refused := unconnected(context)):
        return Movements()
    wanted, leaders, judged = _wanted(context, found, refused)
    small = dict(zip(found.jobs, planned_jobs(context, found.seeds, context.workspace, quick=True), strict=True))
    hashes = {id(job.files): job.files for job in map(small.__getitem__, wanted)}
    seen = {number: files.digest(files.hashes(context.workspace, names)) for number, names in hashes.items()}
    notes = {
        job: _note(context, found.results[job].receipt.id, small[job].command, seen[id(small[job].files)], *one.keys)
        for job, one in wanted.items()
    }
    known = {job: kept for job in wanted if (kept := _kept(notes[job], Findings))}
    # If some job is new, those that the time did not reach get another turn after it.
    if new := [job for job in wanted if job not in known]:
        late = [job for job, kept in known.items() if any(m.detail in (OUT_OF_TIME, TOO_SLOW) for m in kept.movements)]
        runner = _runner(context, found)
        budget = context.settings.mutation_budget_s * stretch(max(runner.start_up, context.record(Calls).start_up))
        search = JobSearch(runner, Prober(runner, trace_of(context).links, budget), found, small)
        known |= {job: Findings() for job in (*new, *late)}
        steps = {job: search.steps(job, wanted[job], known[job]) for job in (*new, *late)}
        for job in (job for job in new if job in leaders):
            deque(islice(steps[job], _FIRST_MUTANTS), 0)
        for job, rest in steps.items():
            deque(rest, 0)
            _keep(context, notes[job], known[job])
    repeats: dict[str, bool] = {}
    for metric, same in (pair for job in wanted for pair in known[job].repeats.items()):
        repeats[metric] = repeats.get(metric, True) and same
    whole = all(known[job].called and not job.needs for job in wanted if wanted[job].moving)
    untested = _untested(context, [name for job in wanted for name in known[job].called]) if whole else []
    return Movements([movement for job in wanted for movement in known[job].movements], repeats, judged, untested)


def _untested(context: Context, called: list[str]) -> list[str]:
    links, code = trace_of(context).links, context.workspace / "code"
    used = {name.partition("::")[0] for name in called}
    if not links or not all(map(symbols.is_python, links)) or used & {*map(symbols.file_of, links)}:
        return []
    tests = " ".join(handins.read(code, name) for name in files.walk(code) if re.search(r"test.*\.py$", name))
    return [] if any(Path(name).stem in tests for name in used) else sorted(used)


def _first_seed(found: Measurement) -> list[Job]:
    """Of each point, the first job that gave a result."""
    first: dict[tuple[str, str], Job] = {}
    for job in found.succeeded:
        first.setdefault((job.experiment, describe(job.params)), job)
    return list(first.values())


def _runner(context: Context, found: Measurement) -> MutantRunner:
    """One for both actions, so that the frameworks are imported once."""
    if MutantRunner not in context.records:
        runner = MutantRunner(context.lab, context.cleanup.enter_context(context.lab.scratch()), _first_seed(found))
        context.records[MutantRunner] = context.cleanup.enter_context(closing(runner))
        runner.start()
    return context.record(MutantRunner)


def _calls(
    context: Context, runner: MutantRunner, job: Job, given: Mapping[Job, JobResult], seconds: float
) -> bool | None:
    other_languages = not all(map(symbols.is_python, trace_of(context).links))
    if (tripwires := runner.watchers(job, "stop")) or not other_languages:
        run = runner.run(job, given, tripwires, seconds)
        if run.warm and run.error and not (run.called or run.timed_out):
            run = runner.run(job, given, tripwires, seconds, warm=False)
        if run.called or not other_languages:
            return True if run.called else None if run.error else False
    # A call into another language cannot be watched, but an experiment that makes one cannot do without the code.
    without = replace(job, build=None, files=[name for name in job.files if not name.startswith("code/")])
    run = runner.run(without, given, [], seconds, warm=False)
    return None if run.timed_out else run.error is not None


def _wanted(
    context: Context, found: Measurement, refused: list[str]
) -> tuple[dict[Job, Wanted], set[Job], dict[str, list[Key]]]:
    """By job, in the order of their worth; the first job of each hypothesis; and each hypothesis's own values."""
    from research_swarm.lab.comparisons import Comparison, compared

    plan, values, jobs = plan_of(context), found.values, {found.results[job]: job for job in _first_seed(found)}
    wanted, queues, judged = dict[Job, Wanted](), list[list[Job]](), dict[str, list[Key]]()

    def sides(one: Comparison, ours: str, theirs: str) -> Iterator[tuple[bool, Job, Key, list[float | None]]]:
        for side in one.sides:
            if (job := jobs.get(side.jobs[0])) and side.values[0] is not None:
                name = ours if side is one.ours else theirs
                yield name == ours, job, judged_key(values.parse(name), values.point(side.rows[0]), job.by), side.values

    for hypothesis in (h for h in plan.hypotheses if h.metric not in refused) if plan else ():
        queues.append([])
        cells = compared(hypothesis, values, claims_of(context))
        printed = [cell.target for cell in cells if hypothesis.target_claim and isinstance(cell.target, float)]
        for cell in cells:
            pair = list(sides(cell, hypothesis.metric, hypothesis.target_metric or hypothesis.metric))
            for own, job, key, numbers in pair:
                one, first = wanted.setdefault(job, Wanted()), numbers[0] or 0
                if own and not hypothesis.independent:
                    one.moving[key], one.printed = None, max(one.printed, printed, key=len)
                    judged.setdefault(hypothesis.id, []).append(key)
                if len(set(numbers)) == 1 and first not in (0, 1):
                    one.constant[key] = first
                    one.seeded |= {key: None} if own and len(numbers) > 1 and not hypothesis.deterministic else {}
                queues[-1] += [job] if own or key in one.constant else []
            if cell is cells[0] and len(pair) == 2 and not hypothesis.is_trend and all(c.is_tie for c in cells):
                wanted[pair[0][1]].twins[pair[0][2]] = pair[1][1:3]
    for queue in queues:
        queue.sort(key=lambda job: (not wanted[job].moving, not wanted[job].constant))
    in_turn = [job for row in zip_longest(*map(dict.fromkeys, queues)) for job in row if job]
    return {job: wanted[job] for job in in_turn}, {queue[0] for queue in queues if queue}, judged


def _note(context: Context, *about: object) -> Path:
    links = [link.symbol for link in trace_of(context).links]
    return context.run.private / "probes" / files.digest([about, links, context.settings.mutation_budget_s])


def _kept(note: Path, kind: type[T]) -> T | None:
    with suppress(FileNotFoundError, ValidationError):
        return TypeAdapter(kind).validate_json(note.read_bytes())
    return None


def _keep(context: Context, note: Path, found: object) -> None:
    if not context.quick:
        files.write(note, TypeAdapter(type(found)).dump_json(found))
