"""Reads the values that a job wrote: `metrics.json`, and the rows of `rows.jsonl`."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.points import describe, label, labels
from research_swarm.lab.job_folder import ROWS
from research_swarm.lab.receipts import JobResult
from research_swarm.store import files, handins

METRICS = "metrics.json"
MAX_ROWS_MB = 100
_LARGEST = 1e300
"""Beyond this an interval would overflow, so such a value has diverged."""

Row = tuple[Mapping[str, str], Mapping[str, float | None]]
"""Coordinates as labels, and the metrics there. None is a value that diverged."""


def rows_of(result: JobResult) -> Iterator[Row]:
    """All of a job's values. Raises `Refusal` if its files were damaged since."""
    receipt = result.receipt
    if receipt.metrics:
        yield labels(receipt.point), receipt.metrics
    if receipt.is_file:  # a supplied file has all its repeats, whose numbers stand for seeds
        yield from read_rows(result.outputs, {}, [*receipt.by, "seed"], resumed=False)
    elif receipt.by and not receipt.error:
        yield from read_rows(result.outputs, receipt.point, receipt.by, resumed=receipt.resumed)


def read_outputs(
    out: Path, params: Mapping[str, object], by: Sequence[str], *, resumed: bool
) -> dict[str, float | None]:
    """Refuses outputs that cannot be read. Returns `metrics.json`, which a job that saves other files may lack."""
    if by and not sum(1 for _ in read_rows(out, params, by, resumed=resumed)):
        raise Refusal(f"{ROWS} has no row.")
    saved = files.walk(out)
    return {} if saved and METRICS not in saved and not (out / METRICS).is_symlink() else read_metrics(out, params)


def read_metrics(out: Path, params: Mapping[str, object]) -> dict[str, float | None]:
    """`metrics.json` in a folder of outputs: names to numbers."""
    try:
        pairs = json.loads(handins.read(out, METRICS), object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{METRICS} is not valid JSON: {error}") from None
    if not isinstance(pairs, tuple):
        raise Refusal(f'{METRICS} must be one object of names to numbers, such as {{"error": 0.06}}.')
    if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise Refusal(f"{METRICS} has {twice[0]!r} written twice. Give each metric a name of its own.")
    return _metrics(dict(pairs), labels(params), METRICS)


def read_rows(out: Path, params: Mapping[str, object], by: Sequence[str], *, resumed: bool) -> Iterator[Row]:
    """The rows of `rows.jsonl`, one a point. After a checkpoint a job may repeat one, and the last counts."""
    path, point = files.regular_file(out, ROWS), labels(params)
    if path.stat().st_size > MAX_ROWS_MB * 2**20:
        raise Refusal(f"{ROWS} is over {MAX_ROWS_MB} MB. Write fewer rows, or save the rest in another file.")
    by, found = [name for name in by if name not in point], dict[tuple[str, ...], dict[str, float | None]]()
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            place = f"{ROWS}, line {number},"
            try:
                row = json.loads(line)
                at = tuple(label(row.pop(name)) for name in by)
                metrics = _metrics(row, point, place)
            except (ValueError, RecursionError, AttributeError, TypeError):
                raise Refusal(f"{place} is not one JSON object: {line.strip()[:80]}") from None
            except KeyError as missing:
                raise Refusal(f"{place} lacks {missing}, which `by` names.") from None
            known = found.setdefault(at, metrics)
            if known is not metrics:
                if not resumed and (twice := known.keys() & metrics.keys()):
                    where = describe(dict(zip(by, at, strict=True)))
                    raise Refusal(f"{place} gives {min(twice)} at {where} again. Add the column that differs to `by`.")
                known |= metrics
    return (({**point, **dict(zip(by, at, strict=True))}, metrics) for at, metrics in found.items())


def _metrics(written: Mapping[str, object], point: Mapping[str, str], place: str) -> dict[str, float | None]:
    """A column that repeats the job's point is no metric."""
    metrics: dict[str, float | None] = {}
    for name, value in written.items():
        if name in point:
            if label(value) != point[name]:
                raise Refusal(f"{place} has {name} = {value!r:.60}, but the job's {name} is {point[name]}.")
        elif not name.strip() or not name.isprintable():
            raise Refusal(f"{place} has a metric named {name!r}. Use letters, digits and _.")
        elif value is None or (isinstance(value, int | float) and not isinstance(value, bool)):
            metrics[name] = float(value) if value is not None and abs(value) < _LARGEST else None
        else:
            shown = "a nested value" if isinstance(value, tuple | list | dict) else f"{value!r:.60}"
            fix = "" if place == METRICS else " A coordinate belongs in `by`."
            raise Refusal(f"{place} has {shown} for {name!r}. Each metric must be one number.{fix}")
    return metrics
