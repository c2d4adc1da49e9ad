"""Receipts of jobs that never ran, for tests of what is worked out from values."""

import itertools
import json

from research_swarm.contracts.results import Receipt
from research_swarm.lab.receipts import JobResult
from research_swarm.lab.values import Values
from research_swarm.store import files

_NUMBERS = itertools.count()
_BLANK = dict.fromkeys(("key", "command", "snapshot", "code_hash", "data_hash", "sandbox", "started_at"), "")


def job(seed, metrics=None, *, experiment="e", rows=(), root=None, **fields):
    """`rows` need a folder, `root`, and `by`."""
    name, blank = (
        f"{experiment}-{next(_NUMBERS)}",
        _BLANK | {"packages": {}, "machine": {}, "exit_code": 0, "seconds": 0},
    )
    result = JobResult(
        Receipt(id=name, experiment=experiment, seed=seed, metrics=metrics or {}, **blank, **fields), root
    )
    if rows:
        files.write(result.outputs / "rows.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    return result


def flat(**metrics):
    """Each metric's values, one a seed."""
    seeds = range(max(map(len, metrics.values())))
    return Values([job(seed, {n: v[seed] for n, v in metrics.items() if seed < len(v)}) for seed in seeds], seeds)


def table(cells, *names, metric="x"):
    """`cells` has, for each point of the coordinates `names`, the values by seed."""
    jobs = [
        job(seed, {metric: value}, params=dict(zip(names, point if len(names) > 1 else [point], strict=True)))
        for point, values in cells.items()
        for seed, value in enumerate(values)
    ]
    return Values(jobs, range(max(map(len, cells.values()))))
