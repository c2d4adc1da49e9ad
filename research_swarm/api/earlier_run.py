"""`--from`: a new run starts on a copy of an earlier one's papers, code, seeds and receipts."""

import shutil
from pathlib import Path
from typing import Any

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.lab import receipts
from research_swarm.lab.data import PREPARED
from research_swarm.lab.environment import Environment
from research_swarm.lab.large_data import LISTING
from research_swarm.store import files
from research_swarm.store.run import Run, snapshots_in
from research_swarm.workflows import BUILT_IN, traits

_WORK = ("summaries", "code", "experiments")
"""The agents' folders that are carried over. Plans, reviews and prose answer the earlier objective."""


def inherited(earlier: Run) -> dict[str, Any]:
    """The settings that hold unless others are given: a built-in workflow, and what the code needs in order to run."""
    settings = earlier.state.settings
    offered = settings.workflow in BUILT_IN and not BUILT_IN[settings.workflow].command
    return settings.model_dump(include={"python", "mounts", "hf_cache", *["workflow"] * offered}, exclude_defaults=True)


def take_over(earlier: Run, folder: Path) -> list[ev.Event]:
    """Copies into the new run in `folder`, and returns the events by which its journal knows what it has."""
    state, own = earlier.state, traits(earlier.state.settings)
    if earlier.has_owner:
        raise UserError(f"The run {earlier.root.name} is still at work. Stop it, or wait, before starting from it.")
    if not own.is_study:
        raise UserError(f"--from takes a study, and {earlier.root.name} was made by `{own.command}`. Go on with that.")
    work = [name for name in _WORK if files.walk(earlier.workspace, [name])]
    current = set(state.results.receipts if state.results else ())
    executed = [e for e in earlier.journal.find(ev.Executed) if e.ok and e.receipt in current]
    executed = [event for event in executed if receipts.intact(earlier, event)]
    kept = [f"{receipts.FOLDER}/{event.receipt}{end}" for event in executed for end in ("", ".json")]
    files.copy(earlier.workspace, ["papers", "sources", PREPARED, *work, *kept], folder / "workspace")
    files.copy(earlier.root, [LISTING], folder)
    for source, target in (
        (earlier.data, folder / "data"),
        (earlier.snapshots.repository, snapshots_in(folder).repository),
    ):
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True)
    carried: list[ev.Event] = [*executed, *filter(None, [state.given_code, state.data_linked])]
    return [
        ev.StartedFrom(run=earlier.root.name, objective=state.objective[:2000], paths=work, receipts=len(executed)),
        *([ev.SeedsDrawn(seeds=state.seeds)] if state.seeds else []),
        *(type(event)(**event.model_dump(exclude={"seq", "at"})) for event in carried),
    ]


def take_packages(earlier: Run, run: Run) -> None:
    """A job's key holds the versions of all packages, so those that the earlier run installed are copied."""
    if (python := run.state.settings.python) != earlier.state.settings.python:
        return
    old, new = Environment(earlier.private / "env", python), Environment(run.private / "env", python)
    if any(old.site.glob("*.dist-info")):
        new.ensure()
        shutil.copytree(
            old.site, new.site, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("engine.pth")
        )
        for name in files.walk(old.folder, ["bin"]):
            if not (new.folder / name).exists():  # a package's program, whose first line names its Python
                script = (old.folder / name).read_bytes()
                moved = script.replace(bytes(old.folder), bytes(new.folder)) if script.startswith(b"#!") else script
                files.write(new.folder / name, moved)
                (new.folder / name).chmod(0o755)
