"""Runs jobs on this machine, each in a thread that waits for its process."""

import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from research_swarm.contracts.settings import Settings
from research_swarm.lab.job_folder import JobFolder, run_job
from research_swarm.lab.lab import Lab
from research_swarm.lab.sandbox import Sandbox
from research_swarm.store.scratch import scratch


def connect(settings: Settings) -> None:
    """This machine is always there."""


def open_executor(lab: Lab) -> "LocalExecutor":
    return LocalExecutor(lab.sandbox, lab.run.state.settings.jobs)


class LocalExecutor:
    def __init__(self, sandbox: Sandbox, places: int) -> None:
        self._sandbox, self._pool = sandbox, ThreadPoolExecutor(places)
        self._running: dict[JobFolder, tuple[Future[None], threading.Event]] = {}

    def submit(self, job: JobFolder) -> None:
        stop = threading.Event()
        self._running[job] = self._pool.submit(self._run, job, stop), stop

    def poll(self, seconds: float) -> list[JobFolder]:
        if not self._running:
            time.sleep(seconds)
        done, _ = wait([future for future, _ in self._running.values()], seconds, FIRST_COMPLETED)
        for future in done:
            future.result()
        ended = [job for job, (future, _) in self._running.items() if future in done]
        for job in ended:
            del self._running[job]
        return ended

    def cancel(self, job: JobFolder) -> None:
        future, stop = self._running.pop(job)
        stop.set()
        if not future.cancel():
            wait([future])

    def close(self) -> None:
        self._pool.shutdown()

    def _run(self, job: JobFolder, stop: threading.Event) -> None:
        with scratch() as folder:
            job.end(run_job(job, self._sandbox, folder, stop))
