"""An executor for runs on mutants that imports no framework twice. The engine's side of `fork_server.py`."""

import json
import shutil
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from research_swarm.lab.job_folder import JOB, Ending, JobFolder
from research_swarm.lab.lab import Lab
from research_swarm.lab.process import Finished
from research_swarm.store import files


class ForkExecutor:
    """Its jobs' folders must lie in `folder`. They share one sandbox, so none of their values may count as a result."""

    room = 1

    def __init__(self, lab: Lab, folder: Path, modules: Sequence[str]) -> None:
        self._lab, self._folder, self._modules = lab, folder, modules
        self._thread, self._ended = ThreadPoolExecutor(1), list[JobFolder]()
        self._server: Future[Finished] | None = None
        self.deadline = 0.0
        """By the monotonic clock. A job that has not ended by then never does."""
        for name in ("fork_server.py", "preloading.py"):
            shutil.copy(Path(__file__).with_name(name), folder)

    def start(self) -> None:
        """Returns once the frameworks are imported. A server that a limit has ended is started again."""
        if not self._server or self._server.done():
            command = ["python", str(self._folder / "fork_server.py"), *self._modules]
            self._server = self._thread.submit(self._lab.execute, command, cwd=self._folder, writable=[self._folder])
            self._answer()

    def submit(self, job: JobFolder) -> None:
        """Unlike other executors, it waits for the job."""
        given, began = job.specification(), time.monotonic()
        env = {name: value.replace(f"{JOB}/", f"{job.path}/") for name, value in given.env.items()}
        request = {"argv": given.argv, "env": env, "cwd": str(job.work), "logs": [*map(str, job.logs)]}
        for log in job.logs:
            log.touch()
        files.write(self._folder / "request.json", json.dumps(request | {"seconds": self.deadline - began}))
        if (code := self._answer()) is not None:
            error, seconds = f"exit code {code}" if code else None, time.monotonic() - began
            job.end(Ending(exit_code=code, error=error, started_at="", seconds=seconds, sandbox="", machine={}))
            self._ended.append(job)

    def poll(self, seconds: float) -> list[JobFolder]:
        ended, self._ended = self._ended, []
        return ended

    def cancel(self, job: JobFolder) -> None:
        self._ended = [other for other in self._ended if other is not job]

    def close(self) -> None:
        """The server outlasts a queue."""

    def stop(self) -> None:
        files.write(self._folder / "request.json", "{}")
        self._thread.shutdown()

    def _answer(self) -> int | None:
        assert self._server
        while not (answer := self._folder / "answer.json").exists():
            if self._server.done():
                (self._folder / "request.json").unlink(missing_ok=True)
                return self._server.result().exit_code or 1
            time.sleep(0.002)
        code: int | None = json.loads(answer.read_bytes())
        answer.unlink()
        return code
