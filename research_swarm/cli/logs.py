"""`logs`, and the jobs' part of `status`."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from research_swarm.cli.finding import find_run
from research_swarm.cli.text import duration, one_line, plain
from research_swarm.contracts.errors import Refusal
from research_swarm.lab.progress import Jobs, JobStatus
from research_swarm.project import Project
from research_swarm.store import files

_JOBS_SHOWN = 200
_TAIL_BYTES = 4000
"""Of what a log held before the first look."""


def logs(project: Project, arguments: Namespace) -> int:
    with find_run(project, arguments) as run:
        printer, said = _Printer(), None
        while True:
            run.journal.refresh()
            at_work, jobs = run.status == "running", Jobs(run)
            for job in reversed(jobs.listed(_JOBS_SHOWN)):
                for line in printer.news(job):
                    print(plain(f"{job.label} | {line}"), flush=True)
            if jobs.counts != said and (said := jobs.counts):
                print(summary_of(jobs), flush=True)
            if "follow" not in arguments or not (at_work or any(job.under_way for job in jobs.unfinished)):
                break
            time.sleep(0.5)
        print(plain(f"{run.root.name} is {run.status.replace('_', ' ')}{'' if said else ', and has had no job'}."))
    return 0


def summary_of(jobs: Jobs) -> str:
    """One line on all jobs."""
    counts, left = ", ".join(f"{count:,} {state}" for state, count in jobs.counts.items()), jobs.seconds_left
    unknown = " The time left is known once one has ended." * ("running" in jobs.counts)
    return f"Jobs: {counts}.{unknown if left is None else f' About {duration(max(1, left))} left.'}"


def state_of(job: JobStatus) -> str:
    return one_line(job.state + f", start {job.starts}" * (job.starts > 1) + f": {job.detail}" * bool(job.detail))


def row_of(job: JobStatus) -> str:
    shown = {name: f"{value:.5g}" if isinstance(value, float) else value for name, value in job.row.items()}
    return one_line(" ".join(f"{name}={'diverged' if value is None else value}" for name, value in shown.items()))


class _Printer:
    """Remembers what has been printed of each job."""

    def __init__(self) -> None:
        self._said: dict[tuple[str, str], str] = {}
        self._read: dict[tuple[str, int, str], bytes] = {}
        """The end of what was printed of each log. It is looked for again, since a long log loses its middle."""

    def news(self, job: JobStatus) -> Iterator[str]:
        key, state = job.submitted.key, f"[{state_of(job)}]"
        before = self._said.get((key, "state"))
        if before == state and job.state in ("done", "failed"):
            return
        self._said[key, "state"] = state
        under_way = job.under_way
        yield from [state] * (before != state and under_way)
        for log in job.logs:
            yield from self._lines((key, job.starts, log.name), log, whole=not under_way)
        if (row := row_of(job)) and row != self._said.get((key, "row")):
            self._said[key, "row"] = row
            yield f"[row] {row}"
        yield from [state] * (before != state and not under_way)

    def _lines(self, name: tuple[str, int, str], log: Path, *, whole: bool) -> Iterator[str]:
        with suppress(OSError, Refusal):
            text = files.regular_file(log.parent, log.name).read_bytes()
            text = text if whole else text[: max(text.rfind(b"\n"), text.rfind(b"\r")) + 1]
            seen = self._read.get(name, b"")
            found = (text.find if len(seen) < _TAIL_BYTES else text.rfind)(seen) if seen else -1
            new = text[found + len(seen) :] if found >= 0 else text[-_TAIL_BYTES:]
            self._read[name] = text[-_TAIL_BYTES:]
            # A progress bar redraws its line, and only the last drawing counts.
            lines = (line.rstrip("\r").rpartition("\r")[2] for line in new.decode(errors="replace").split("\n"))
            yield from filter(str.strip, lines)
