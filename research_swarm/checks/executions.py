"""The experiments can be turned into jobs, each job gives a result, and together they give what the plan needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from research_swarm.checks.defect import refuse
from research_swarm.checks.handed_in import claims_of, plan_of
from research_swarm.checks.study_jobs import all_jobs
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import EXPERIMENTS, Claim, Experiments, Plan
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.points import describe, named
from research_swarm.lab.executors import executor_name
from research_swarm.lab.grid import needs_of
from research_swarm.lab.hardware import this_machine
from research_swarm.lab.jobs import Job
from research_swarm.lab.queue import over_the_limit
from research_swarm.lab.receipts import JobResult

if TYPE_CHECKING:
    from research_swarm.lab.values import Values


@dataclass(frozen=True)
class Measurement:
    """The jobs of a hand-in, and the results of those that ran."""

    jobs: Sequence[Job] = ()
    results: Mapping[Job, JobResult] = field(default_factory=dict)
    seeds: Sequence[int] = ()
    untried: Sequence[str] = ()
    """The experiments that an agent's try leaves out, for lack of a quick_command or of time."""
    skipped: str = ""
    """Why nothing was run, if nothing was."""
    final: bool = False
    """Whether no repair can follow, so that the jobs that gave a result count although others failed."""
    supplied: Sequence[JobResult] = ()

    @cached_property
    def values(self) -> Values:
        from research_swarm.lab.values import Values

        return Values([*(self.results[job] for job in self.jobs if job in self.results), *self.supplied], self.seeds)

    def values_with(self, further: Sequence[JobResult]) -> Values:
        return type(self.values)([*self.values.jobs, *further], self.seeds) if further else self.values

    @cached_property
    def failures(self) -> dict[str, Job]:
        """The first job that failed, of each experiment that has one."""
        return {job.experiment: job for job, result in reversed([*self.results.items()]) if result.receipt.error}

    @property
    def succeeded(self) -> list[Job]:
        """The jobs that gave a result. Unless this is final, only of the experiments that have no failure."""
        ran = (job for job in self.jobs if job in self.results and not self.results[job].receipt.error)
        return [job for job in ran if self.final or job.experiment not in self.failures]


def experiment_list(context: StageView) -> Outcome:
    """A cycle, an unknown name or too large a grid is refused before anything is installed or run."""
    plan = plan_of(context)
    context.load(EXPERIMENTS, Experiments)
    try:
        jobs = all_jobs(context, range(plan.seeds if plan else 1), context.workspace)
    except Refusal as refusal:
        return Outcome.failed(str(refusal), EXPERIMENTS)
    return Outcome.passed(f"It comes to {len(jobs)} job{'s' * (len(jobs) != 1)}.", EXPERIMENTS)


def experiment_needs(context: StageView) -> Iterator[Outcome]:
    """What an experiment asks for and cannot have is refused, or told where the user could grant it."""
    settings, here = context.settings, this_machine()
    for experiment in context.load(EXPERIMENTS, Experiments).experiments:
        name, needs = experiment.name, needs_of(experiment)
        if (timeout := experiment.timeout_s or 0) > settings.execution_timeout_s:
            yield Outcome.not_checked(over_the_limit(name, timeout, settings.execution_timeout_s), name)
        if needs and not needs.fit(here) and executor_name(settings) == "local":
            yield Outcome.failed(f"Its `resources` ask for {needs}, and this machine has {here}. Ask for less.", name)
        elif needs and needs.memory_gb * 1024 > (limit := settings.execution_memory_mb):
            fix = "The user can raise that with --job-memory."
            yield Outcome.not_checked(f"It asks for {needs.memory_gb:g} GB, above the limit of {limit} MB. {fix}", name)


def executions(context: StageView) -> Iterator[Outcome]:
    found, plan = context.record(Measurement), plan_of(context)
    if found.skipped or plan is None:
        yield Outcome.not_checked(found.skipped)
        return
    if not (found.jobs or found.supplied):
        yield refuse(context, "It lists no experiment, and the plan has hypotheses to test.", EXPERIMENTS)
        return
    for name in dict.fromkeys(job.experiment for job in found.jobs):
        own = [job for job in found.jobs if job.experiment == name]
        ran = sum(job in found.results for job in own)
        if (failed := found.failures.get(name)) and any(job.experiment == name for job in found.succeeded):
            yield Outcome.not_checked(
                f"Some of its jobs failed. {_why_failed(context, failed, found.results[failed])}", name
            )
        elif failed:
            yield refuse(context, _why_failed(context, failed, found.results[failed]), name)
        elif name in found.untried:
            why = "It or what it needs has no quick_command, or took too long, so it runs only at the hand-in."
            yield Outcome.not_checked(why, name)
        elif ran:
            jobs = "seeds" if len(own) == len(found.seeds) and not own[0].params and not own[0].once else "jobs"
            yield Outcome.passed(
                "Its quick_command ran." if context.quick else f"It ran on {ran} of {len(own)} {jobs}.", name
            )
        else:
            yield Outcome.not_checked("It did not run, since it waits for other jobs.", name)
    yield from (
        refuse(context, problem, name)
        for name, problem in value_problems(plan, claims_of(context), found, context.quick)
    )


def value_problems(
    plan: Plan, claims: Mapping[str, Claim], found: Measurement, quick: bool = False
) -> Iterator[tuple[str, str]]:
    """Each faulty metric with what to change. Before all seeds have run, only what they could not mend."""
    from research_swarm.lab.comparisons import comparisons
    from research_swarm.lab.values import Series

    yield from _uneven_metrics(found)
    ran = {job.experiment for job in found.succeeded}
    all_ran = all(job.experiment in ran for job in found.jobs) and not found.failures
    finished = all_ran and len(found.results) == len(found.jobs) and not quick
    for hypothesis in plan.hypotheses:
        try:
            compared = comparisons(hypothesis, found.values, claims)
        except Refusal as refusal:
            yield hypothesis.metric, f"{hypothesis.id} cannot be judged. {refusal} Plan: each = {hypothesis.each}."
            continue
        # A quick_command may end before the epoch that the plan names.
        rows = {name for job in found.jobs for name in job.by} if quick else set()
        if all_ran and (lacking := [c for c in compared if c.missing and not _is_later_row(c.missing, rows)]):
            more = f" So are {len(lacking) - 1} more of its cells." * (len(lacking) > 1)
            problem = f"It is missing, and the plan needs it for {hypothesis.id}.{more} {lacking[0].missing}"
            name = hypothesis.metric if not lacking[0].ours else hypothesis.metrics[-1]
            yield name, f"{problem} Write it under exactly these names."
        for name, side in zip(hypothesis.metrics, ("ours", "target"), strict=False):
            series = [one for c in compared if isinstance(one := getattr(c, side), Series)]
            if series and finished and all(value is None for one in series for value in one.values):
                yield name, f"It has no finite value at all, so {hypothesis.id} would test nothing. Find out why."
            if finished and (short := [one for one in series if one.by_seed and len(one.values) < len(found.seeds)]):
                at = named(found.values.parse(name).metric, found.values.point(short[0].rows[0]))
                yield name, f"{at} is missing on some seeds. Write it on every seed, as NaN where the run diverged."


def _is_later_row(missing: str, by: set[str]) -> bool:
    return any(f"has no value at {name}=" in missing for name in by)


def _uneven_metrics(found: Measurement) -> Iterator[tuple[str, str]]:
    written: dict[tuple[str, str], list[set[str]]] = {}
    for job in found.succeeded:
        written.setdefault((job.experiment, describe(job.params)), []).append({*found.results[job].receipt.metrics})
    uneven = {
        name: experiment
        for (experiment, _), seeds in written.items()
        for name in set.union(*seeds) - set.intersection(*seeds)
    }
    for name, experiment in sorted(uneven.items()):
        yield name, f"The metric is missing on some seeds of {experiment}. Write it on every seed."


def _why_failed(context: StageView, job: Job, result: JobResult) -> str:
    what = "Its quick_command" if context.quick else f"`{result.receipt.command}`"
    message = f"{what}{f' at {describe(job.params)}' * bool(job.params)} gave no result: {result.explain()}"
    if any(word in message for word in ("No module named", "No such file")):
        message += f"\nThe job saw only: {listing(job.files, 20)}. To give it other files, list all in `inputs`."
    return message
