"""`values.csv`: a row for each value, with its coordinates, its seed and its receipt."""

import csv
import uuid
from collections.abc import Sequence
from pathlib import Path

from research_swarm.lab.outputs import rows_of
from research_swarm.lab.receipts import JobResult


def write_values(results: Sequence[JobResult], path: Path) -> None:
    """A value that diverged is `nan`, and a coordinate that a value does not have is empty."""
    names = list(dict.fromkeys(name for result in results for name in (*result.receipt.point, *result.receipt.by)))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["experiment", "metric", *names, "seed", "value", "receipt", "kind"])
            for result in results:
                experiment, seed, receipt = result.receipt.experiment, result.receipt.seed, result.receipt.id
                kind = result.receipt.kind
                for point, metrics in rows_of(result):
                    at = [point.get(name, "") for name in names]
                    at.append(point.get("seed", str(seed)))
                    writer.writerows(
                        (experiment, metric, *at, "nan" if value is None else value, receipt, kind(metric))
                        for metric, value in metrics.items()
                    )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
