"""Every job and measurement on record, whether it stands or not, and as many of them as a page has room for."""

import json
import shlex
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.points import describe
from research_swarm.contracts.results import Metric, Receipt, Results
from research_swarm.lab.receipts import FOLDER
from research_swarm.store import files, handins
from research_swarm.store.run import Run

MAX_RECEIPTS = 200
"""Shown in full. A value of any other links to its receipt's file."""
MAX_SEED_VALUES = 8000
"""Listed in a table of receipts, over all its series."""
_LOG_BYTES = 2000
_ALL_LOG_BYTES = 200_000


@dataclass(frozen=True)
class ListedJob:
    id: str
    experiment: str
    status: Literal["used", "superseded", "failed"]
    receipt: Receipt | None
    """None if its file is gone or damaged."""

    @property
    def point(self) -> str:
        return describe(self.receipt.point) if self.receipt else ""

    @property
    def command(self) -> str:
        """What repeats it in a shell, after the lines that all jobs share."""
        receipt = self.receipt
        assert receipt
        inputs = f' IN_DIR="$(inputs {shlex.quote(receipt.id)})"' * bool(receipt.needs)
        params = f" PARAMS={shlex.quote(json.dumps(receipt.point))}" * bool(receipt.point or receipt.needs)
        return f"export SEED={receipt.seed}{params}{inputs}; {receipt.command}"


class JobHistory:
    """In the order in which they ran."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def all(self) -> list[ListedJob]:
        run = self._run
        used = set(run.state.results.receipts if run.state.results else ())
        return [
            ListedJob(
                id=id,
                experiment=event.experiment,
                status="failed" if not event.ok else "used" if id in used else "superseded",
                receipt=handins.load_if_valid(run.workspace, f"{FOLDER}/{id}.json", Receipt),
            )
            for id, event in {event.receipt: event for event in run.journal.find(ev.Executed)}.items()
        ]

    @cached_property
    def groups(self) -> dict[tuple[str, str], list[ListedJob]]:
        """By experiment and status."""
        found = defaultdict[tuple[str, str], list[ListedJob]](list)
        for job in self.all:
            found[job.experiment, job.status].append(job)
        return dict(found)

    @cached_property
    def shown(self) -> dict[str, ListedJob]:
        """By id. Where there are too many, the first of each group, so that no failure is crowded out."""
        places = {job.id: place for group in self.groups.values() for place, job in enumerate(group)}
        kept = set(sorted(places, key=places.__getitem__)[:MAX_RECEIPTS])
        return {job.id: job for job in self.all if job.id in kept}

    @cached_property
    def scripts(self) -> dict[str, list[str]]:
        """For each experiment whose results stand, the files of `experiments/` that its command names."""
        names = files.walk(self._run.workspace, ["experiments"])
        commands = {
            job.experiment: job.receipt.command
            for job in self.all
            if job.receipt and job.status == "used" and job.receipt.command
        }
        return {
            experiment: [name for name in names if name in command or name[:-3].replace("/", ".") in command.split()]
            for experiment, command in commands.items()
        }

    def experiment_of(self, metric: Metric) -> str:
        return next((self._experiments.get(receipt, "") for receipt in metric.receipts), "")

    @cached_property
    def _experiments(self) -> dict[str, str]:
        return {job.id: job.experiment for job in self.all}

    @property
    def ran(self) -> bool:
        """Whether some value comes from a job, and not from a supplied file."""
        return any(job.status == "used" and (not job.receipt or job.receipt.command) for job in self.all)

    @property
    def unconfined(self) -> bool:
        return any(job.receipt and job.receipt.sandbox == "none" for job in self.all)

    @cached_property
    def environments(self) -> dict[str, tuple[int, Receipt]]:
        """Each distinct machine and set of packages of the jobs shown, with its number and one of its receipts."""
        found = {
            _environment(job.receipt): job.receipt for job in self.shown.values() if job.receipt and job.receipt.command
        }
        return {key: (number, receipt) for number, (key, receipt) in enumerate(found.items(), 1)}

    def environment_of(self, receipt: Receipt) -> int:
        return self.environments[_environment(receipt)][0]

    def logs(self, receipt: Receipt) -> dict[str, str]:
        """The end of each log that is not empty."""
        found, size = {}, min(_LOG_BYTES, _ALL_LOG_BYTES // len(self.shown))
        for name in receipt.logs:
            with suppress(Refusal):
                data = files.regular_file(self._run.workspace, name).read_bytes()
                if data.strip():
                    found[name] = "… " * (len(data) > size) + data[-size:].decode(errors="replace")
        return found


@dataclass(frozen=True)
class ListedSeries:
    """A table of receipts."""

    metrics: Mapping[str, Metric]
    seeds: int
    """How many of each one's values are listed."""

    @classmethod
    def of(cls, metrics: Mapping[str, Metric], room: int = MAX_SEED_VALUES) -> Self:
        return cls(metrics, max(1, room // max(1, len(metrics))))


def earlier_measurements(run: Run) -> list[ev.Measured]:
    """Those whose values or verdicts the present results replace, each once. A follow-up only adds to them."""
    found = {_gist(event): event for event in run.journal.find(ev.Measured) if event.results.has_values}
    present = run.state.measured
    return [event for event in found.values() if not (present and _extends(present.results, event.results))]


def _gist(measured: ev.Measured) -> str:
    return measured.results.model_dump_json(exclude={"problems", "repeats"})


def _extends(later: Results, earlier: Results) -> bool:
    verdicts = [[(judged.id, judged.verdict) for judged in one.hypotheses] for one in (later, earlier)]
    same_values = bool(later.values_sha256) and later.values_sha256 == earlier.values_sha256
    return (same_values or set(earlier.receipts) <= set(later.receipts)) and verdicts[0] == verdicts[1]


def _environment(receipt: Receipt) -> str:
    return files.digest([receipt.machine, receipt.packages, receipt.sandbox])
