"""The one way by which a job is run: it gets a folder, is journalled, goes to an executor, and ends in a receipt."""

import json
import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted
from research_swarm.lab import receipts
from research_swarm.lab.executors import Executor, executor_name, open_executor
from research_swarm.lab.job_folder import JOB, JobFolder, Specification
from research_swarm.lab.jobs import Job, Provenance
from research_swarm.lab.lab import Lab
from research_swarm.lab.receipts import JobResult

_IMPORT_PATH = os.pathsep.join(f"{JOB}/work{folder}" for folder in ("/code", "/code/src", ""))


@dataclass(frozen=True, eq=False)
class Submission:
    """A job that the queue has taken."""

    job: Job
    provenance: Provenance
    folder: JobFolder
    resumed: bool
    """Whether it found a checkpoint."""


class Queue:
    """Made by `recorded_queue` or `trial_queue`, and used from one thread."""

    def __init__(
        self, lab: Lab, executor: str | Executor, folders: Path, root: Path, writable: Sequence[Path] = ()
    ) -> None:
        self.lab, self._name, self._folders, self._root, self._writable = lab, str(executor), folders, root, writable
        self.recorded = root == lab.run.workspace
        """Whether its jobs and receipts are the run's own."""
        self.places = lab.run.state.settings.jobs
        self._executor = open_executor(executor, lab) if isinstance(executor, str) else executor
        self._waiting: dict[JobFolder, Submission] = {}
        self._ended: list[Submission] = []

    def __len__(self) -> int:
        return len(self._waiting) + len(self._ended)

    def submit(self, job: Job, provenance: Provenance, fill: Callable[[JobFolder], None]) -> Submission:
        """`fill` puts in the files that the job sees. A job that ended while no engine was there is not run again."""
        key = provenance.key(job)
        folder = JobFolder(self._folders / key[:20])
        submission = Submission(job, provenance, folder, folder.has_checkpoint)
        if folder.has_ended:
            self._ended.append(submission)
            return submission
        for command in filter(None, [job.build, job.command]):
            self.lab.clear(command if isinstance(command, str) else shlex.join(command))
        self.lab.run.require_in_place()
        folder.clear()
        fill(folder)
        folder.specify(self._specification(job))
        if self.recorded:
            params = dict(job.params)
            self.lab.run.journal.append(
                ev.JobSubmitted(key=key, experiment=job.experiment, seed=job.seed, params=params, executor=self._name)
            )
        self._waiting[folder] = submission
        self._executor.submit(folder)
        return submission

    def poll(self, seconds: float = 0.1) -> list[Submission]:
        """The jobs that have ended, each to be passed to `record`. Raises `Interrupted` if the run is stopping."""
        if self.lab.stop.is_set():
            raise Interrupted
        ended, self._ended = self._ended, []
        ended += [self._waiting.pop(folder) for folder in self._executor.poll(0 if ended else seconds)]
        self.lab.run.require_in_place()
        return ended

    def record(self, ended: Submission, metrics: Mapping[str, float | None], error: str | None) -> JobResult:
        """Writes the receipt of a job, whether it gave a result or not, and removes its folder."""
        result = receipts.write(self._root, ended.job, ended.provenance, ended.folder, metrics, error, ended.resumed)
        if self.recorded:
            self.lab.run.journal.append(receipts.event_of(result))
        ended.folder.remove()
        return result

    def cancel(self, submission: Submission) -> None:
        """Ends a job without a receipt. Its checkpoint stays."""
        if self._waiting.pop(submission.folder, None):
            self._executor.cancel(submission.folder)

    def cancel_all(self) -> None:
        for submission in list(self._waiting.values()):
            self.cancel(submission)

    def close(self) -> None:
        self.cancel_all()
        self._executor.close()

    def _specification(self, job: Job) -> Specification:
        env = {"SEED": str(job.seed), "PARAMS": json.dumps(job.point), "PYTHONPATH": _IMPORT_PATH}
        env |= {"OUT_DIR": f"{JOB}/out", "IN_DIR": f"{JOB}/in", "CHECKPOINT_DIR": f"{JOB}/checkpoint", **job.env}
        access = self.lab.access(cwd=Path(), home=Path(), readable=job.readable, env=env)
        return Specification(
            argv=["bash", "-c", job.command] if isinstance(job.command, str) else list(job.command),
            build=job.build,
            env=dict(access.env),
            readable=[*map(str, access.readable)],
            writable=[*map(str, self._writable)],
            hidden=[*map(str, access.hidden)],
            network=access.network,
            limits=self.lab.limits(job.timeout),
        )


@contextmanager
def recorded_queue(lab: Lab, stage: str) -> Iterator[Queue]:
    """For jobs whose results count, on the run's executor. If the work is interrupted, its job folders stay."""
    folders = lab.run.private / "jobs" / stage
    with closing(Queue(lab, executor_name(lab.run.state.settings), folders, lab.run.workspace)) as queue:
        yield queue
    shutil.rmtree(folders, ignore_errors=True)


@contextmanager
def trial_queue(lab: Lab) -> Iterator[Queue]:
    """For jobs that leave the run as it is, on this machine. Their receipts and outputs end with the queue."""
    with lab.scratch() as folder, closing(Queue(lab, "local", folder / "jobs", folder)) as queue:
        yield queue
