"""Executes a run's recorded jobs again: a repeatable value must match, and any other must keep its verdict."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from research_swarm.checks.handed_in import claims_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal, UserError, listing
from research_swarm.contracts.handins import EXPERIMENTS, PLAN, REQUIREMENTS, Experiments, Plan
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.points import describe, named
from research_swarm.contracts.results import Receipt, Results
from research_swarm.lab.batch import Batch
from research_swarm.lab.grid import needs_of
from research_swarm.lab.jobs import Job, with_needs
from research_swarm.lab.lab import Lab
from research_swarm.lab.outputs import rows_of
from research_swarm.lab.queue import Queue, trial_queue
from research_swarm.lab.receipts import FOLDER, JobResult, load_result
from research_swarm.lab.requirements import requirements_of
from research_swarm.lab.results import RESULTS, compute
from research_swarm.lab.sandbox import Sandbox, find_sandbox
from research_swarm.store import files, handins
from research_swarm.store.run import Run
from research_swarm.store.scratch import scratch

JobResults = Mapping[Job, JobResult]


@dataclass(frozen=True)
class RerunScope:
    """Which jobs are executed again. The others are taken as recorded, and so feed those that need them."""

    experiments: Sequence[str] = ()
    sample: int | None = None
    """How many jobs to draw at random."""


EVERY_JOB = RerunScope()


def execute_again(run: Run, sandbox: Sandbox | None, scope: RerunScope) -> list[Outcome]:
    """For a run whose files are as recorded. It builds an environment of its own, and records nothing."""
    results = run.state.results
    if results is None or not results.has_values:
        return [Outcome.not_checked("Nothing was measured, so there is nothing to execute again.")]
    if sandbox is None and (sandbox := find_sandbox()).kind == "none":
        raise UserError(f"--rerun executes the run's code, and there is no sandbox: {sandbox.problem}")
    recorded = _recorded_jobs(run, results)
    if not (ran := [job for job in recorded if job.command]):
        return [Outcome.not_checked("All values were supplied, so there is nothing to execute again.")]
    chosen = _choose(ran, scope)
    with scratch() as folder:
        lab = Lab(run, sandbox, environment_folder=folder / "env")
        _install(lab, recorded[chosen[0]].receipt)
        with trial_queue(lab) as queue:
            try:
                first = _again(queue, chosen, recorded)
                # What differs is run once more, to tell a changed result from one that is noise.
                differing = with_needs(job for job in chosen if _differences(recorded[job], first[job]))
                second = _again(queue, [job for job in differing if first[job] is not recorded[job]], first)
            except Refusal as refusal:
                return [Outcome.failed(str(refusal))]
            outcomes = [*_values(results, chosen, recorded, first, second), *_verdicts(run, results, first, second)]
    if left_out := Counter(job.experiment for job in {*ran} - {*chosen}):
        counts = listing(f"{count} of {name}" for name, count in sorted(left_out.items()))
        some = f"Only {len(chosen)} of {len(ran)} jobs were executed again"
        outcomes.append(Outcome.not_checked(f"{some}. Left out, and taken as recorded: {counts}."))
    return outcomes


def _recorded_jobs(run: Run, results: Results) -> dict[Job, JobResult]:
    """The jobs that gave a result, as their receipts tell of them."""
    listed = handins.load_if_valid(run.workspace, EXPERIMENTS, Experiments)
    entries = {experiment.name: experiment for experiment in listed.experiments} if listed else {}
    found, seen = {name: load_result(run, name) for name in results.receipts}, cache(run.snapshots.names)

    @cache
    def job(name: str) -> Job:
        r = found[name].receipt
        return Job(
            r.experiment,
            r.command,
            r.seed,
            seen(r.snapshot) if r.command else (),
            params=r.params,
            choices=r.choices,
            exploratory=r.exploratory,
            varied=r.varied,
            by=r.by,
            once=r.once,
            needs=[job(need) for need in r.needs],
            timeout=entries[r.experiment].timeout_s if r.experiment in entries else None,
            resources=needs_of(entries.get(r.experiment)),
            build=r.build_command,
        )

    return {job(name): result for name, result in found.items() if not result.receipt.error}


def _choose(jobs: list[Job], scope: RerunScope) -> list[Job]:
    names = dict.fromkeys(job.experiment for job in jobs)
    if unknown := [name for name in scope.experiments if name not in names]:
        raise UserError(f"The run has no experiment {unknown[0]!r}. It has: {listing(names)}.")
    jobs = [job for job in jobs if job.experiment in (scope.experiments or names)]
    drawn = set(random.SystemRandom().sample(jobs, min(scope.sample or len(jobs), len(jobs))))
    return [job for job in jobs if job in drawn]


def _install(lab: Lab, receipt: Receipt) -> None:
    """Installs what this machine lacks, in the versions that the run had."""
    workspace = lab.run.workspace
    try:
        wanted = requirements_of(lab.run) if files.walk(workspace, [REQUIREMENTS]) else ""
        missing = [Requirement(line) for line in lab.environment.missing(wanted)]
    except Refusal:  # the run itself went on without them, by an override
        return
    had = [one for one in missing if canonicalize_name(one.name) in receipt.packages]
    for requirement in had:
        requirement.specifier &= f"=={receipt.packages[canonicalize_name(requirement.name)]}"
    try:
        lab.install("\n".join(map(str, had)))
    except Refusal as refusal:
        raise UserError(f"--rerun needs the run's packages. {refusal}") from None


def _again(queue: Queue, jobs: Sequence[Job], before: JobResults) -> dict[Job, JobResult]:
    """All results, with those of a new execution for `jobs`."""
    batch = Batch(queue, queue.lab.run.workspace, given={job: before[job] for job in before.keys() - jobs})
    batch.run(jobs)
    for job in (job for job in jobs if job in batch.results):
        now, had = batch.results[job], before[job]
        if now.receipt.error or now.receipt.metrics.keys() != had.receipt.metrics.keys():
            why = now.explain() if now.receipt.error else f"it wrote {listing(now.receipt.metrics)}"
            raise Refusal(f"{_file(had)}: executed again, it does not give its metrics: {why}")
    return {job: batch.results[job] for job in before}


def _values(results: Results, chosen: Sequence[Job], *runs: JobResults) -> Iterator[Outcome]:
    recorded, first, second = runs
    jobs: dict[str, list[Job]] = {}
    for job in chosen:
        for name in dict.fromkeys(name for _, metrics in rows_of(recorded[job]) for name in metrics):
            jobs.setdefault(name, []).append(job)
    changed = {job: _differences(recorded[job], first[job]) for job in chosen}
    noisy = {name for job in chosen for name in _differences(first[job], second[job])}
    for name, own in jobs.items():
        if not (wrong := [job for job in own if name in changed[job]]):
            seeds = len(own) == len(results.seeds) and not any(job.params or job.once for job in own)
            yield Outcome.passed(f"It matches {f'on all {len(own)} seeds' if seeds else f'in {len(own)} jobs'}.", name)
        elif results.repeats.get(name, True) and name not in noisy:
            yield Outcome.failed(
                f"{changed[wrong[0]][name]} each time it is executed again.", _file(recorded[wrong[0]])
            )
        else:
            yield Outcome.not_checked("It does not repeat, as with a timing, so only its verdicts are compared.", name)


def _verdicts(run: Run, results: Results, *runs: JobResults) -> Iterator[Outcome]:
    from research_swarm.lab.decisions import Rule
    from research_swarm.lab.values import Values

    hypotheses, claims = handins.load(run.workspace, PLAN, Plan).hypotheses, claims_of(StageView(run=run, stage=""))
    rule = Rule.behind(results)
    again = [compute(hypotheses, claims, Values([*found.values()], results.seeds), rule).hypotheses for found in runs]
    for judged, *now in zip(results.hypotheses, *again, strict=True):
        if any(judged.verdict == other.verdict for other in now):
            yield Outcome.passed(f"It is still {judged.verdict}.", judged.id)
        else:
            message = f"{judged.id} was {judged.verdict}, and is now {now[0].verdict}."
            yield Outcome.failed(message, f"workspace/{RESULTS}")


def _differences(before: JobResult, after: JobResult) -> dict[str, str]:
    """For each metric that differs by more than processors round differently, its first difference in words."""
    if before is after:
        return {}
    now = {(name, describe(point)): value for point, metrics in rows_of(after) for name, value in metrics.items()}
    found: dict[str, str] = {}
    for point, metrics in rows_of(before):
        for name, old in metrics.items():
            new = now.get((name, describe(point)), "not written")
            close = (
                isinstance(old, float)
                and isinstance(new, float)
                and math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-13)
            )
            if old != new and not close and name not in found:
                was, is_now = ("diverged" if value is None else value for value in (old, new))
                found[name] = f"{named(name, point)} was {was}, and is {is_now}"
    return found


def _file(result: JobResult) -> str:
    return f"workspace/{FOLDER}/{result.receipt.id}.json"
