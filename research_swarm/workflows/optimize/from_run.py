"""Makes an experiment from a delivered run: its code may be edited, and its own experiment is the judge."""

import json
import shutil
from pathlib import Path

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.lab.copies import SOURCES
from research_swarm.lab.receipts import load_receipt
from research_swarm.store import files
from research_swarm.store.changes import changed_stages
from research_swarm.store.run import Run
from research_swarm.workflows.optimize.folder import WORKFLOW

_NOT_THE_METHOD = ("requirements.txt", "trace.json", "USAGE.md", "conftest.py")


def derive(run: Run, metric: str, direction: str, target: Path) -> None:
    """Writes the experiment to `target`, unless it is there already."""
    results, origin = run.state.results, {"run": run.state.run_id, "metric": metric, "direction": direction}
    if run.state.status != "completed" or changed_stages(run):
        raise UserError(f"The run {run.root.name} is not delivered, or has changed since. Resume it first.")
    if not results or metric not in results.metrics:
        known = f"It has: {', '.join(results.metrics)}." if results and results.metrics else "It measured nothing."
        raise UserError(f"The run {run.root.name} has no metric {metric!r}. {known}")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        made = target / "origin.json"
        if made.is_file() and made.read_bytes() == json.dumps(origin).encode():
            return
        raise UserError(f"{target} holds something else. Give the new experiment another name with --experiment.")
    try:
        receipt = load_receipt(run, results.metrics[metric].receipts[0])
    except Refusal as refusal:
        raise UserError(f"The run {run.root.name} is damaged: {refusal}") from None
    if receipt.params or receipt.needs:
        raise UserError(
            f"{metric} comes from {receipt.experiment}, which has a grid or needs others. A search takes neither."
        )
    command = f"(cd code && {receipt.build_command}) && {receipt.command}" if receipt.build_command else receipt.command
    setup = {
        "name": target.name,
        "description": f"Improve on the method of a delivered run, whose objective was: {run.state.objective}",
        "direction": direction,
        "primary_metric": metric,
        "runner": {"command": "runner.py", "args": [f"--metric={metric}", f"--command={command}"]},
        "editable": [name for name in files.walk(run.workspace, ["code"]) if _is_method(Path(name))],
        "timeout_s": max(240, round(10 * receipt.seconds)),
        "requirements": next(iter(files.walk(run.workspace, ["code/requirements.txt"])), None),
        "data": linked.source if (linked := run.state.data_linked) else "data" if files.walk(run.data) else None,
    }
    try:
        files.copy(run.workspace, SOURCES, target)
        files.copy(run.root, ["data"], target)
        files.link_inside(target / "data", files.links(run.data))
        shutil.copyfile(Path(__file__).with_name("derived_runner.py"), target / "runner.py")
        files.write(target / WORKFLOW, json.dumps({k: v for k, v in setup.items() if v}, indent=2) + "\n")
        files.write(target / "origin.json", json.dumps(origin))
    except OSError as error:
        raise UserError(f"The experiment cannot be written to {target}: {error}") from error


def _is_method(path: Path) -> bool:
    return not (path.name in _NOT_THE_METHOD or "tests" in path.parts or path.name.startswith("test_"))
