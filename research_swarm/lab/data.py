"""A run's data: what `prepare_command` fetches, once, and the hash of it all."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from research_swarm.contracts import events as ev
from research_swarm.contracts.base import Record
from research_swarm.contracts.errors import Refusal
from research_swarm.lab import large_data
from research_swarm.lab.copies import SOURCES, fresh_copy, import_path
from research_swarm.lab.lab import Lab
from research_swarm.store import files, handins
from research_swarm.store.run import Run

PREPARED = "results/prepared.json"


class Prepared(Record):
    """`results/prepared.json`."""

    command: str = ""
    key: str = ""
    """Of the command and the scripts that it names. Empty until all its files are in place."""
    files: list[str] = Field(default_factory=list)
    """What was fetched, under `data/`. All else there is the user's."""
    dropped_links: list[str] = Field(default_factory=list)
    """Symbolic links that were left out because they lead nowhere, or out of `data/`."""


def is_prepared(run: Run, command: str) -> bool:
    """Whether this command has run, with the scripts that it names as they are now."""
    return _earlier(run).key == _key(run, command)


def prepare(lab: Lab, command: str | None) -> Prepared:
    """Makes what the command fetches the only fetched data. It can read the user's files, and cannot change them."""
    run, staging, earlier = lab.run, lab.run.private / "preparing", _earlier(lab.run)
    if not command and not earlier.command:
        return earlier
    if not command:
        _remove(run, earlier.files)
        _save(run, Prepared())
    elif not is_prepared(run, command):
        users = set(files.walk(run.data)) - {files.on_disk(run.data, name) for name in earlier.files}
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            files.link_inside(run.root, {f".state/preparing/{name}": str(run.data / name) for name in users})
            for name, target in (large_data.entries(linked) if (linked := run.state.data_linked) else {}).items():
                if not os.path.lexists(staging / name):
                    (staging / name).symlink_to(target)
                    users.add(name)
            _fetch(lab, command, staging)
            _take_over(run, command, staging, users)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    run.record([f"workspace/{PREPARED}"])
    return _earlier(run)


def data_hash(run: Run, *, record: bool = False) -> str:
    """One hash of the files and links in `data/`, and of any data in place. `record` keeps each file's own."""
    hashes = files.hashes(run.root, ["data"])
    if record and (changed := {name: sha for name, sha in hashes.items() if run.state.files.get(name) != sha}):
        run.journal.append(ev.FilesRecorded(files=changed))
    if linked := run.state.data_linked:
        found = large_data.survey(linked)
        large = large_data.record(run, found) if record else found.hashes()
        hashes |= {files.as_text(f"data/{name}"): sha for name, sha in large.items()}
    return files.digest(hashes | {f"data/{name}": f"-> {target}" for name, target in files.links(run.data).items()})


def _take_over(run: Run, command: str, staging: Path, users: set[str]) -> None:
    """Moves what was fetched into `data/`. It is listed first, so that a crash cannot pass it off as the user's."""
    new, old = sorted(set(files.walk(staging)) - users), _earlier(run).files
    links = {name: _relative(run, staging, name, to) for name, to in files.links(staging).items() if name not in users}
    _save(run, Prepared.model_construct(command=command, files=sorted({*old, *new, *links})))
    _remove(run, old)
    for name in new:
        (run.data / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(run.data / name)
    dropped = files.link_inside(run.data, links)
    kept = sorted({*new, *links} - set(dropped))
    _save(run, Prepared.model_construct(command=command, key=_key(run, command), files=kept, dropped_links=dropped))


def _relative(run: Run, staging: Path, name: str, target: str) -> str:
    """A link's target as it must be written to hold wherever the run is moved."""
    path = Path(os.path.normpath((staging / name).parent / target))
    top = next((top for top in (staging, run.data) if path.is_relative_to(top)), None)
    return os.path.relpath(path, (top / name).parent) if top else str(path)


def _remove(run: Run, names: list[str]) -> None:
    for name in names:
        (run.data / files.on_disk(run.data, name)).unlink(missing_ok=True)
        for folder in list(Path(name).parents)[:-1]:
            with suppress(OSError):  # it holds something else
                (run.data / folder).rmdir()
    if recorded := [f"data/{name}" for name in names if f"data/{name}" in run.state.files]:
        run.journal.append(ev.FilesRecorded(files={}, removed=recorded))


def _save(run: Run, record: Prepared) -> None:
    spelled = {key: [*map(files.as_text, getattr(record, key))] for key in ("files", "dropped_links")}
    files.write(run.workspace / PREPARED, json.dumps(record.model_dump() | spelled, indent=1))


def _fetch(lab: Lab, command: str, target: Path) -> None:
    with fresh_copy(lab.run.workspace) as copy:
        env = {**import_path(copy), "DATA_DIR": str(target), "HF_HUB_OFFLINE": "0"}
        done = lab.execute(command, cwd=copy, writable=[copy, target], env=env, network=True)
    if not done.ok:
        raise Refusal(f"prepare_command failed, and nothing that it fetched was kept: {done.explain()}")


def _earlier(run: Run) -> Prepared:
    return handins.load_if_valid(run.workspace, PREPARED, Prepared) or Prepared()


def _key(run: Run, command: str) -> str:
    named = [name for name in files.walk(run.workspace, SOURCES) if name in command]
    return files.digest([command, files.hashes(run.workspace, named)])
