"""What a Ray worker does for one job. Files go there and back as bytes, so no file system need be shared.

This module and those that it calls are sent along, so a worker needs no copy of this package.
"""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from research_swarm.contracts.errors import Paused
from research_swarm.lab.job_folder import Ending, JobFolder, run_job
from research_swarm.lab.sandbox import Sandbox, find_sandbox
from research_swarm.store.scratch import held_folder

Archive = dict[str, tuple[Any, int] | str | None]
"""Path to content and mode, to a link's target, or to None for a removed file. A path that ends in / is a folder.

The content is bytes, or Ray's reference to them.
"""


def stamps(folder: Path) -> dict[str, object]:
    """What tells, for each entry of a folder, whether it has changed."""
    found: dict[str, object] = {}
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *names)):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                found[name] = str(path.readlink())
            elif path.is_dir():
                found[f"{name}/"] = True
            elif path.is_file() and os.access(path, os.R_OK):
                found[name] = (path.stat().st_size, path.stat().st_ctime_ns)
    return found


def pack(
    folder: Path, unchanged: dict[str, object] | None = None, read: Callable[[Path], Any] = Path.read_bytes
) -> Archive:
    """The entries of a folder; given their earlier `stamps`, only what has changed since."""
    now, before = stamps(folder), unchanged or {}
    archive: Archive = dict.fromkeys(before.keys() - now.keys())
    for name, stamp in now.items():
        if before.get(name) != stamp:
            path = folder / name
            archive[name] = (read(path), path.stat().st_mode & 0o777) if isinstance(stamp, tuple) else str(stamp)
    return archive


def unpack(archive: Archive, folder: Path) -> None:
    import ray

    folder.mkdir(parents=True, exist_ok=True)
    for name, entry in sorted(archive.items(), key=lambda item: item[1] is not None):
        path = folder / name
        if name.endswith("/"):
            if entry:
                path.mkdir(parents=True, exist_ok=True)
        elif path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            if isinstance(entry, str):
                path.symlink_to(entry)
            elif entry:
                content: Any = entry[0] if isinstance(entry[0], bytes) else ray.get(entry[0])
                path.write_bytes(content)
                path.chmod(entry[1])


def run_on_worker(
    job: Archive, unconfined: bool, shared: list[str], *contents: Archive
) -> tuple[Ending, Archive] | str:
    """Returns how the job ended and what changed in its folder, or else why this worker cannot run it.

    `shared` are the paths, on the engine's machine, of the folders whose `contents` every job needs.
    """
    import ray

    sandbox = Sandbox("none") if unconfined else find_sandbox()
    if sandbox.problem:
        return f"The worker {platform.node()} has no sandbox: {sandbox.problem} Or give --no-sandbox."
    with held_folder(Path(tempfile.gettempdir()).resolve(), "swarm-worker-") as top:
        top.chmod(0o700)
        folder, here = JobFolder(top / "job"), {path: str(top / str(n)) for n, path in enumerate(shared)}
        for path, archive in zip([str(folder.path), *here.values()], [job, *contents], strict=True):
            unpack(archive, Path(path))
        given = folder.specification()
        env = {n: os.pathsep.join(here.get(p, p) for p in value.split(os.pathsep)) for n, value in given.env.items()}
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        folder.specify(replace(given, env=env, readable=[here.get(path, path) for path in given.readable]))
        before = stamps(folder.path)
        (top / "scratch").mkdir()
        try:
            ending = run_job(folder, sandbox, top / "scratch")
        except Paused as reason:
            return f"On the worker {platform.node()}: {reason}"
        machine = ending.machine | {"ray_node": ray.get_runtime_context().get_node_id()}
        return replace(ending, machine=machine, packages=_packages()), pack(folder.path, before)


def _packages() -> dict[str, str]:
    packages = {"python": platform.python_version()}
    for folder in (Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))):
        for info in folder.glob("*.dist-info"):
            name, _, version = info.stem.partition("-")
            packages.setdefault(name.lower().replace("_", "-").replace(".", "-"), version)
    return packages
