"""The experiments call into `code/`, themselves or through the jobs that they need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from research_swarm.checks.defect import refuse
from research_swarm.checks.executions import Measurement
from research_swarm.checks.handed_in import claims_of, plan_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import EXPERIMENTS
from research_swarm.contracts.outcome import Outcome
from research_swarm.lab.jobs import Job, with_needs
from research_swarm.lab.results import is_figure
from research_swarm.store import files

_FIX = "Import the implementation from code/ and measure what it returns; do not copy it or type its results."


@dataclass(frozen=True)
class Calls:
    by_experiment: Mapping[str, bool | None]
    """Whether each experiment that ran calls into `code/`. None if the watched run did not get to its end."""
    start_up: float = 0.0
    """The most seconds that one took to come to its first call."""


def calls_code(context: StageView) -> Iterator[Outcome]:
    for name, called in context.record(Calls).by_experiment.items():
        if called:
            yield Outcome.passed("It calls into code/.", name)
        elif called is None:
            yield Outcome.not_checked("Watched for calls into code/, it did not run to the end.", name)
    for subject in unconnected(context):
        who = "The experiments never call" if subject == EXPERIMENTS else "The experiment that writes it never calls"
        yield refuse(context, f"{who} into code/. {_FIX}", subject)
    for name in _drawn_from_nothing(context):
        fix = "List the experiments that it pictures in `needs`, and draw from $IN_DIR. Type no values into it."
        yield refuse(context, f"It saves a figure, but neither calls into code/ nor reads results. {fix}", name)


def mentions(context: StageView, job: Job, *words: str) -> bool:
    """Whether the job's command, or a file that it sees, has one of these words."""
    scripts = (context.workspace / name for name in job.files if name != EXPERIMENTS)
    texts = (path.read_bytes() for path in scripts if path.is_file() and path.stat().st_size < files.LARGE)
    return any(word.encode() in text for text in chain([str(job.command).encode()], texts) for word in words)


def _drawn_from_nothing(context: StageView) -> Iterator[str]:
    """A baseline, a step that feeds another and a look at the data may picture what they have."""
    from research_swarm.lab.comparisons import compared_series

    calls, found, plan = context.record(Calls).by_experiment, context.record(Measurement), plan_of(context)
    idle = {
        job.experiment: job
        for job in found.succeeded
        if calls.get(job.experiment) is False and any(map(is_figure, found.results[job].receipt.outputs))
    }
    used = {need.experiment for job in found.jobs for need in job.needs}
    for hypothesis in plan.hypotheses if plan and idle else ():
        series = compared_series(hypothesis, found.values, claims_of(context), targets=True)
        used |= {one.jobs[0].receipt.experiment for one in series}
    for name, job in idle.items():
        if name not in used and not mentions(context, job, "DATA_DIR", *["IN_DIR"] * bool(job.needs)):
            yield name


def unconnected(context: StageView) -> list[str]:
    """The hypotheses' metrics that come from no call into `code/`, or just `experiments.json` if all do."""
    from research_swarm.lab.comparisons import compared_series

    calls, found, plan = context.record(Calls).by_experiment, context.record(Measurement), plan_of(context)
    if found.jobs and all(calls.get(job.experiment) is False for job in found.jobs):
        return [EXPERIMENTS]
    one_each = {job.experiment: job for job in found.succeeded}
    idle = {name for name, job in one_each.items() if all(calls.get(j.experiment) is False for j in with_needs([job]))}
    # One experiment may be a baseline that needs none of our code, but not all that a hypothesis compares.
    metrics = []
    for hypothesis in (h for h in plan.hypotheses if not h.independent) if plan and idle else ():
        series = compared_series(hypothesis, found.values, claims_of(context), targets=True)
        if series and idle.issuperset(one.jobs[0].receipt.experiment for one in series):
            metrics.append(hypothesis.metric)
    return list(dict.fromkeys(metrics))
