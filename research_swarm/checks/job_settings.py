"""Each job runs at the size and at the point of the grid that its entry says."""

import re
from collections.abc import Iterator

from research_swarm.checks.calls_code import mentions
from research_swarm.checks.defect import refuse
from research_swarm.checks.executions import Measurement
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import EXPERIMENTS, Experiments
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.points import describe, label
from research_swarm.lab.jobs import Job
from research_swarm.lab.outputs import rows_of

_SMALL = re.compile(r"(?<!\S)--(quick|smoke([-_]test)?|dry[-_]run)(?!\S)(?! +(0|false|no)\b)", re.IGNORECASE)


def full_size(context: StageView) -> Iterator[Outcome]:
    for experiment in context.load(EXPERIMENTS, Experiments).experiments:
        if flag := _SMALL.search(experiment.command):
            yield Outcome.failed(
                f"Its `command` has {flag[0]}, which belongs only in `quick_command`.", experiment.name
            )


def grid_is_read(context: StageView) -> Iterator[Outcome]:
    """A key may rightly change nothing, or be passed on without being named. Not both."""
    found, experiments = context.record(Measurement), dict[str, list[Job]]()
    for job in (job for job in found.succeeded if job.params and not job.needs):
        experiments.setdefault(job.experiment, []).append(job)
    for name, jobs in experiments.items():
        for key in dict.fromkeys(key for job in jobs for key in job.params):
            if not mentions(context, jobs[0], f'"{key}"', f"'{key}'", f".{key}") and _is_idle(found, jobs, key):
                message = f"Every value is the same whatever {key} is, and no script reads that key of PARAMS."
                yield refuse(context, f"{message} Read it, with no default, or take it out of the grid.", name)


def _is_idle(found: Measurement, jobs: list[Job], key: str) -> bool:
    first: dict[tuple[int, str], list[dict[str, float | None]]] = {}
    for job in jobs:
        values = [dict(metrics) for _, metrics in rows_of(found.results[job])]
        others = describe({name: value for name, value in job.params.items() if name != key})
        if first.setdefault((job.seed, others), values) != values:
            return False
    varies = len({label(job.params.get(key)) for job in jobs}) > 1 and len(first) < len(jobs)
    return varies and any(
        value not in (0, 1, None) for rows in first.values() for row in rows for value in row.values()
    )
