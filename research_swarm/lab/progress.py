"""How a run's jobs stand, for whoever watches. It reads the journal and the jobs' folders, and changes nothing."""

import json
import math
import os
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.lab.job_folder import FOLDER_NAME, ROWS, JobFolder
from research_swarm.lab.jobs import label_of
from research_swarm.lab.receipts import load_result
from research_swarm.store import files
from research_swarm.store.run import Run

Row = dict[str, Any]
_READ_WHOLE = 2**18
_SAMPLES = 400
"""Of a longer file of rows, so that looking costs the same at any length."""
_ORDER = ("running", "on Ray", "failed", "stopped", "waiting", "ended", "done")


@dataclass
class JobStatus:
    submitted: ev.JobSubmitted
    state: str
    """One of `_ORDER`. An `ended` job has no receipt yet."""
    detail: str
    """Why it waits, or why it failed."""
    starts: int
    seconds: float | None
    """Of its last start."""
    by: Sequence[str]
    outputs: Path
    logs: Sequence[Path]
    metrics: Row = field(default_factory=dict)

    @property
    def label(self) -> str:
        return label_of(self.submitted.experiment, self.submitted.params, self.submitted.seed)

    @property
    def under_way(self) -> bool:
        return self.state in ("running", "on Ray", "waiting")

    def rows(self, *, last: bool = False) -> list[Row]:
        """The rows so far, or an even sample of many. With `last`, the final few. NaN is None."""
        with suppress(OSError, Refusal), files.regular_file(self.outputs, ROWS).open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            lines = []
            for place in range(0, size - 2**12, size // _SAMPLES) if size > _READ_WHOLE and not last else ():
                file.seek(place)
                lines.append(file.read(2**12).split(b"\n", 2)[:2][-1 if place else 0])
            file.seek(max(0, size - (2**12 if lines else 2**14 if last else _READ_WHOLE)))
            return list(_parsed([*lines, *file.read(_READ_WHOLE).splitlines()]))
        return []

    @property
    def row(self) -> Row:
        """The latest row, or else a finished job's metrics."""
        return (self.rows(last=True) or [self.metrics])[-1]

    def as_json(self) -> dict[str, Any]:
        about = self.submitted.model_dump(include={"key", "experiment", "params", "seed", "executor"})
        return about | {name: getattr(self, name) for name in ("label", "state", "detail", "starts", "seconds", "row")}


class Jobs:
    """A run's jobs, those under way first. One that a later job has replaced is left out."""

    def __init__(self, run: Run) -> None:
        self._run, self._ends, latest = run, dict[str, ev.Executed](), dict[str, ev.JobSubmitted]()
        for event in run.journal.among([ev.JobSubmitted, ev.Executed]):
            if isinstance(event, ev.Executed):
                self._ends[event.key] = event
            elif isinstance(event, ev.JobSubmitted):
                self._ends.pop(event.key, None)
                latest[label_of(event.experiment, event.params, event.seed)] = event
        self._ended = sorted((e for e in latest.values() if e.key in self._ends), key=lambda e: -self._ends[e.key].seq)
        folders = {path.name: JobFolder(path) for path in run.private.glob("jobs/*/*")}
        owned = bool(folders) and run.has_owner
        found = (
            _unfinished(e, folders.get(e.key[:FOLDER_NAME]), owned) for e in latest.values() if e.key not in self._ends
        )
        self.unfinished = sorted(filter(None, found), key=lambda job: _ORDER.index(job.state))
        self.progress = current_progress(run)

    def listed(self, most: int | None = None) -> list[JobStatus]:
        """Up to so many unfinished jobs, and as many of those that ended last."""
        found = [*self.unfinished[:most], *filter(None, map(self._finished, self._ended[:most]))]
        return sorted(found, key=lambda job: _ORDER.index(job.state))

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(job.state for job in self.unfinished)
        found.update("done" if self._ends[event.key].ok else "failed" for event in self._ended)
        found["waiting"] += self._unsubmitted
        return {state: found[state] for state in _ORDER if found[state]}

    @property
    def seconds_left(self) -> float | None:
        """Going by the jobs that ended last. Before any has, nothing is known."""
        times, live = defaultdict(list), [job for job in self.unfinished if job.state != "ended"]
        for job in filter(None, map(self._finished, self._ended[:50])) if live else ():
            if job.state == "done":
                times[job.submitted.experiment].append((job.seconds or 0) * job.starts)
        if not times:
            return None
        usual = statistics.fmean(seconds for own in times.values() for seconds in own)
        left = [max(0, statistics.fmean(times.get(j.submitted.experiment, [usual])) - (j.seconds or 0)) for j in live]
        left += [usual] * self._unsubmitted
        places = sum(job.state == "running" for job in live) or self._run.state.settings.jobs
        return float(max(*left, sum(left) / places))

    @property
    def _unsubmitted(self) -> int:
        return max(0, self.progress.total - self.progress.done - len(self.unfinished)) if self.progress else 0

    def _finished(self, event: ev.JobSubmitted) -> JobStatus | None:
        try:
            result = load_result(self._run, self._ends[event.key].receipt)
        except Refusal:
            return None
        receipt, logs = result.receipt, [result.outputs.with_name(name) for name in ("stdout.txt", "stderr.txt")]
        state, how = "failed" if receipt.error else "done", (receipt.error or "", receipt.starts, receipt.seconds)
        return JobStatus(event, state, *how, receipt.by, result.outputs, logs, dict(receipt.metrics))


def current_progress(run: Run) -> ev.Progress | None:
    """How far the batch of jobs that is under way has got."""
    last = run.journal.last([ev.Progress, ev.Checked, ev.TurnStarted, ev.StageStarted])
    return last if isinstance(last, ev.Progress) and last.done < last.total else None


def _unfinished(event: ev.JobSubmitted, folder: JobFolder | None, owned: bool) -> JobStatus | None:
    if not folder:
        return None
    try:
        (state, _, detail), starts, by = folder.state.partition(": "), folder.starts, folder.specification().by
        seconds = round(time.time() - starts[-1], 1) if state == "running" else None
        if folder.has_ended:
            state, detail, seconds = "ended", folder.ending().error or "", folder.ending().seconds
        elif not (folder.ticket.exists() or owned):
            state, detail, seconds = "stopped", "", None
        if state == "stopped" and folder.has_checkpoint:
            detail = "it has a checkpoint"
        return JobStatus(event, state, detail, len(starts), seconds, by, folder.outputs, folder.logs)
    except (OSError, IndexError):  # it is being made or removed just now
        return None


def _parsed(lines: Iterable[bytes]) -> Iterator[Row]:
    for line in lines:
        with suppress(ValueError, RecursionError, AttributeError):  # half a row, or none
            yield {name: _shown(value) for name, value in json.loads(line).items()}


def _shown(value: object) -> object:
    if isinstance(value, int | float):
        return value if abs(value) < 1e300 and not math.isnan(value) else None
    return value if value is None else str(value)[:80]
