"""Runs jobs on a Ray cluster. A job's folder, the data and the run's own packages travel with it."""

import logging
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from research_swarm.contracts.errors import Paused, UserError
from research_swarm.contracts.settings import Settings
from research_swarm.lab.executors.ray_worker import pack, run_on_worker, unpack
from research_swarm.lab.hardware import Needs
from research_swarm.lab.job_folder import JobFolder
from research_swarm.lab.lab import Lab

TRIES = 4
"""For one job, whose workers may die."""
PATIENCE_S = 60.0
"""How long jobs wait for a node that could run them to join."""
_SENT_ALONG = (
    *("contracts.errors", "store.scratch", "lab.access", "lab.bubblewrap", "lab.disk", "lab.job_folder", "lab.process"),
    *("lab.grace", "lab.hardware", "lab.network", "lab.reaper", "lab.sandbox", "lab.seatbelt"),
    "lab.executors.ray_worker",
)


def connect(settings: Settings) -> Any:
    if settings.python:
        raise UserError("Ray's workers run jobs in their own Python. Start them in yours, and leave out --python.")
    with ThreadPoolExecutor(1) as pool:  # in the main thread, Ray would take over SIGTERM
        return pool.submit(_connect, settings.ray or "auto").result()


def open_executor(lab: Lab) -> "RayExecutor":
    return RayExecutor(lab)


class RayExecutor:
    def __init__(self, lab: Lab) -> None:
        self._run, self._settings, self._environment = lab.run, lab.run.state.settings, lab.environment
        self._ray, site = connect(self._settings), lab.environment.site
        self._installed = {k: v for k, v in lab.environment.packages().items() if any(site.glob(f"*-{v}.dist-info"))}
        data = lab.data if lab.data.is_relative_to(lab.run.root) else lab.run.data  # large data does not travel
        self._shared = {str(p): self._ray.put(pack(p)) for p in (data, *([site] if self._installed else []))}
        # Retries are ours, so that each is journalled.
        self._remote, self.room = self._ray.remote(max_retries=0)(run_on_worker), self._settings.jobs
        self._hidden = linked.hidden if (linked := lab.run.state.data_linked) else []
        self._needs: dict[JobFolder, Needs] = {}
        self._tasks: dict[Any, tuple[JobFolder, int]] = {}
        """Ray's reference to a task, to its job and how often that was started."""
        self._stored: dict[tuple[int, int], Any] = {}
        self._fitted = self._looked = time.monotonic()
        self._told = False

    def submit(self, job: JobFolder) -> None:
        given, (_, *site) = job.specification(), self._shared
        env = {name: value for name, value in given.env.items() if name != "VIRTUAL_ENV"}
        env["PYTHONPATH"] = os.pathsep.join([env["PYTHONPATH"], *site])
        readable = [path for path in (*given.readable, *site) if path != str(self._environment.folder)]
        job.specify(replace(given, env=env, readable=readable, hidden=self._hidden))
        self._needs[job] = given.resources or Needs(self._settings.cpus, 0, self._settings.gpus)
        job.tell("on Ray")
        self._start(job, 1)

    def poll(self, seconds: float) -> list[JobFolder]:
        if not self._tasks:
            time.sleep(seconds)
            self._fitted = time.monotonic()
            return []
        ready, _ = self._ray.wait(list(self._tasks), timeout=seconds)
        self._require_node()
        return [job for reference in ready if (job := self._collect(reference))]

    def cancel(self, job: JobFolder) -> None:
        for reference in [reference for reference, (other, _) in self._tasks.items() if other is job]:
            del self._tasks[reference]
            self._ray.cancel(reference, force=True)  # the worker dies, and the command with it

    def close(self) -> None:
        for job, _ in list(self._tasks.values()):
            self.cancel(job)
        self._stored.clear()
        self._shared.clear()

    def _start(self, job: JobFolder, tries: int) -> None:
        archive, shared = pack(job.path, read=self._content), self._shared
        needs = self._needs[job]
        remote = self._remote.options(num_cpus=needs.cpus, num_gpus=needs.gpus, memory=int(needs.memory_gb * 2**30))
        reference = remote.remote(archive, self._settings.no_sandbox, list(shared), *shared.values())
        self._tasks[reference] = job, tries

    def _content(self, path: Path) -> Any:
        """A file that has several names is another job's output. It goes to the cluster once, whoever needs it."""
        if (found := path.stat()).st_nlink == 1:
            return path.read_bytes()
        if (key := (found.st_ino, found.st_mtime_ns)) not in self._stored:
            self._stored[key] = self._ray.put(path.read_bytes())
        return self._stored[key]

    def _collect(self, reference: Any) -> JobFolder | None:
        job, tries = self._tasks.pop(reference)
        try:
            answer = self._ray.get(reference)
        except self._ray.exceptions.RayTaskError:
            raise
        except self._ray.exceptions.RayError as error:
            lost = type(error).__name__
            if tries == TRIES:
                raise Paused(f"The cluster lost one job {TRIES} times ({lost}). Go on when it is well again.") from None
            self._run.notice(f"The cluster lost an execution ({lost}), which is run again.")
            job.begin()  # the start that was lost
            self._start(job, tries + 1)
            return None
        if isinstance(answer, str):
            raise UserError(answer)
        ending, changes = answer
        unpack(changes, job.path)
        job.end(replace(ending, packages=ending.packages | self._installed))
        return job

    def _require_node(self) -> None:
        if (now := time.monotonic()) - self._looked < 2:
            return
        self._looked, nodes = now, [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        there = [Needs(node.get("CPU", 0), node.get("memory", 0) / 2**30, node.get("GPU", 0)) for node in nodes]
        wanted = {self._needs[job] for job, _ in self._tasks.values()}
        needs = next((one for one in wanted if not any(map(one.fit, there))), None)
        lack = f"No node of the cluster has {needs} (--cpus, --gpus, or the experiment's resources)"
        if not needs:
            self._fitted, self._told = now, False
        elif now - self._fitted > PATIENCE_S:
            raise Paused(f"{lack}. Add one, or ask for less.")
        elif not self._told:
            self._told = True
            self._run.notice(f"{lack}; waiting {PATIENCE_S:g} s for one to join.")


def _probe(address: str) -> None:
    """Left to itself, Ray would try a wrong address for minutes, or start a cluster of its own."""
    if not find_spec("ray"):
        raise UserError("The ray executor needs Ray. Install it with `pip install '.[ray]'` in a clone.")
    if address == "auto":
        return
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError("write it as HOST:PORT, ray://HOST:PORT or auto")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise _unreachable(address, error) from None


def _unreachable(address: str, error: Exception) -> UserError:
    return UserError(f"The Ray cluster at {address} cannot be reached: {str(error).rstrip('.')}. Check --ray.")


@cache
def _connect(address: str) -> Any:
    _probe(address)
    import ray
    import ray.cloudpickle

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR, ignore_reinit_error=True)
    except ray.exceptions.AuthenticationError as error:  # its text names the fix
        raise UserError(f"The Ray cluster at {address} did not admit this machine. {error}") from None
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise _unreachable(address, error) from None
    for module in (import_module(f"research_swarm.{name}") for name in _SENT_ALONG):
        ray.cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
    return ray
