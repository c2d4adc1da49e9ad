"""Sends a study's jobs to MLflow: an experiment for the run, and in it a run for each job."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from importlib.util import find_spec
from typing import Any

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.points import describe, labels, unlabel
from research_swarm.lab.outputs import rows_of
from research_swarm.lab.receipts import JobResult


def require_mlflow() -> None:
    if not find_spec("mlflow"):
        raise UserError("--mlflow needs the `mlflow` extra. In a clone, run `pip install '.[mlflow]'`.")


def send(name: str, jobs: Sequence[JobResult], uri: str) -> int:
    """Returns how many jobs were new there. One that was sent before is known by its receipt."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        client = MlflowClient(uri)
        known = client.get_experiment_by_name(name)
        experiment = known.experiment_id if known else client.create_experiment(name)
        sent = set(_sent(client, experiment))
        new = [job for job in jobs if job.receipt.id not in sent]
        for job in new:
            r = job.receipt
            began = int(datetime.fromisoformat(r.started_at).timestamp() * 1000)
            tags = {"receipt": r.id, "experiment": r.experiment, "kind": r.kind(), "command": r.command}
            title = " ".join(filter(None, [r.experiment, describe(r.params), f"seed={r.seed}"]))[:250]
            made = client.create_run(experiment, began, tags, title).info.run_id
            client.log_batch(
                made,
                metrics=[Metric(key, value, began, step) for key, value, step in _metrics(job)],
                params=[Param(_key(key), text) for key, text in labels({**r.point, "seed": r.seed}).items()],
            )
            client.set_terminated(made, end_time=began + int(r.seconds * 1000))
    except (MlflowException, SQLAlchemyError, OSError) as error:
        raise UserError(f"MLflow did not take the jobs: {error}") from None
    return len(new)


def _sent(client: Any, experiment: str) -> Iterator[str]:
    token = None
    while True:
        page = client.search_runs([experiment], "attributes.status = 'FINISHED'", page_token=token)
        yield from (run.data.tags.get("receipt", "") for run in page)
        if not (token := page.token):
            return


def _metrics(job: JobResult) -> Iterator[tuple[str, float, int]]:
    """The last coordinate that counts in whole numbers is MLflow's step. Any other goes into the metric's name."""
    rows = list(rows_of(job))
    own = [name for name in job.receipt.by if name not in job.receipt.point]
    counting = [name for name in own if all(isinstance(unlabel(at[name]), int) for at, _ in rows if name in at)]
    step = counting[-1] if counting else ""
    for at, metrics in rows:
        path = [f"{name}_{at[name]}" for name in own if name in at and name != step]
        for metric, value in metrics.items():
            yield (
                _key("/".join([*["supplied"] * (metric in job.receipt.supplied), metric, *path])),
                float("nan") if value is None else value,
                int(at.get(step, 0)),
            )


def _key(name: str) -> str:
    """MLflow takes only these characters, and nothing that a path would resolve to something else."""
    return "/".join(re.sub(r"[^\w. -]|^\.+", "_", part) or "_" for part in name.split("/"))[:250].rstrip("/")
