"""Takes in the user's own results. Each file gets a receipt, which holds its hash in place of a command."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache, partial

from research_swarm.checks.calls_code import mentions
from research_swarm.checks.supplied import averages, rows_in, small_tables
from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import Plan, Supplied
from research_swarm.contracts.points import label
from research_swarm.contracts.results import Receipt, SuppliedFile
from research_swarm.engine.context import Context
from research_swarm.lab import receipts
from research_swarm.lab.data import data_hash
from research_swarm.lab.job_folder import ROWS
from research_swarm.lab.jobs import Job
from research_swarm.lab.receipts import JobResult
from research_swarm.papers.spreadsheet import column_name
from research_swarm.store import files
from research_swarm.store.run import Run
from research_swarm.workflows.common.text import listed


def take_in(context: Context, plan: Plan) -> list[JobResult]:
    return [_take_in(context, entry) for entry in plan.supplied]


def _take_in(context: Context, entry: Supplied) -> JobResult:
    run, (rows, said) = context.run, rows_in(context.run, entry)
    data = "" if context.quick else data_hash(run, record=True)
    key = files.digest([entry.model_dump(), data])
    for event in (event for event in run.journal.find(ev.Executed) if event.key == key):
        if earlier := receipts.intact(run, event):
            return earlier
    root = context.cleanup.enter_context(context.lab.scratch()) if context.quick else run.workspace
    name = receipts.new_id(entry.name)
    log, output = (f"{receipts.FOLDER}/{name}/{file}" for file in ("stdout.txt", f"{receipts.OUTPUTS}/{ROWS}"))
    files.write(root / log, said)
    files.write(root / output, "".join(f"{json.dumps(row)}\n" for row in rows))
    receipt = Receipt(
        **dict.fromkeys(("command", "snapshot", "code_hash", "sandbox"), ""),
        id=name,
        key=key,
        experiment=entry.name,
        seed=0,
        once=True,
        by=[*map(column_name, entry.by)],
        supplied=dict.fromkeys(map(column_name, entry.metrics), _file(run, entry.file)),
        data_hash=data,
        packages={},
        machine={},
        exit_code=0,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=0,
        logs=files.hashes(root, [log]),
        outputs=files.hashes(root, [output]),
    )
    files.write(root / receipts.FOLDER / f"{name}.json", receipt.model_dump_json(indent=1))
    if not context.quick:
        run.journal.append(receipts.event_of(JobResult(receipt, root)))
    return JobResult(receipt, root)


def restated(context: Context) -> Callable[[Job, Mapping[str, float | None]], dict[str, SuppliedFile]]:
    """Finds those of a job's metrics that are only an average of a column of the user's, and so are theirs too."""
    known = cache(partial(averages, context.run))

    def find(job: Job, metrics: Mapping[str, float | None]) -> dict[str, SuppliedFile]:
        same = {name: file for name, value in metrics.items() if (file := known().get(label(value)))}
        reads_data = same and mentions(context, job, "DATA_DIR")
        return {name: _file(context.run, file) for name, file in same.items()} if reads_data else {}

    return find


def _file(run: Run, name: str) -> SuppliedFile:
    return SuppliedFile(name=name, sha256=files.sha256(run.data / files.on_disk(run.data, name)))


def tables(context: Context) -> str:
    """For the planner: the columns of each file that may hold results."""

    def described() -> Iterator[str]:
        for name, sheet in small_tables(context.run).items():
            found = (
                sheet if isinstance(sheet, Refusal) else f"{len(sheet.lines)} rows of {', '.join(sheet.columns[:40])}"
            )
            yield f"{name}: {found}"

    return listed(
        "If one of these tables holds results that the user measured, name it under `supplied` in plan.json. The "
        "engine reads it with no code and no experiment, and its columns, as spelled here, are metrics and "
        "coordinates. Where an experiment writes the same metric, select by name, as error[experiment=theirs]",
        described(),
    )
