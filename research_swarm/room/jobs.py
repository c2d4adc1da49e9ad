"""A run's jobs and their curves, as the page shows them."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.points import describe
from research_swarm.lab.progress import Jobs, JobStatus
from research_swarm.store import files
from research_swarm.store.run import Run

_LISTED, _DRAWN, _CHARTS, _LINES, _POINTS = 100, 24, 12, 60, 200
_LOG_CHARACTERS = 20_000


def overview(run: Run, chosen: str = "") -> dict[str, Any]:
    """With the end of the logs of the job whose key is `chosen`."""
    jobs = Jobs(run)
    listed = jobs.listed(_LISTED)
    return {
        "counts": jobs.counts,
        "seconds_left": jobs.seconds_left,
        "jobs": [job.as_json() for job in listed],
        "charts": _charts([job for job in listed if job.by and job.starts][:_DRAWN]),
        "logs": next((_logs(job) for job in listed if job.submitted.key == chosen), {}),
    }


def _logs(job: JobStatus) -> dict[str, str]:
    found = {}
    for log in job.logs:
        with suppress(OSError, Refusal):
            found[log.stem] = files.regular_file(log.parent, log.name).read_text(errors="replace")[-_LOG_CHARACTERS:]
    return found


def _charts(jobs: list[JobStatus]) -> list[dict[str, Any]]:
    """One for each metric of each experiment, along its numeric coordinate with the most values."""
    rows = {job.submitted.key: job.rows() for job in jobs}
    charts: dict[tuple[str, str, str], dict[tuple[str, str], dict[float, float | None]]] = defaultdict(dict)
    along: dict[str, str] = {}
    for job in sorted(jobs, key=lambda job: -len(rows[job.submitted.key])):
        own, about = rows[job.submitted.key], job.submitted
        counts = {name: len({row[name] for row in own if _is_number(row.get(name))}) for name in job.by}
        x = along.setdefault(about.experiment, max(counts, key=counts.__getitem__))
        for row in (row for row in own if _is_number(row.get(x))):
            group = describe(about.params | {name: row.get(name) for name in job.by if name != x})
            for name, value in row.items():
                if name not in (*job.by, *about.params) and (value is None or _is_number(value)):
                    charts[about.experiment, name, x].setdefault((group, about.key), {})[row[x]] = value
    return [
        {
            "experiment": experiment,
            "metric": metric,
            "x": x,
            "lines": [
                {"group": g, "job": key, "points": _thinned(p)} for (g, key), p in sorted(lines.items())[:_LINES]
            ],
        }
        for (experiment, metric, x), lines in sorted(charts.items())[:_CHARTS]
    ]


def _thinned(points: dict[float, float | None]) -> list[tuple[float, float | None]]:
    ordered = sorted(points.items())
    return [*ordered[: -1 : len(ordered) // _POINTS + 1], ordered[-1]]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
