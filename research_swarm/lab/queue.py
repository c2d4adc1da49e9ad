"""The one way by which a job is run: it gets a folder, is journalled, goes to an executor, and ends in a receipt."""

import json
import os
import shlex
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted
from research_swarm.lab import receipts
from research_swarm.lab.executors import Executor, executor_name, open_executor
from research_swarm.lab.job_folder import FOLDER_NAME, JOB, JobFolder, Specification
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
    earlier: JobResult | None = None
    """The result of the same job, if it had one already and so was not run."""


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
        self._earlier = {e.key: e for e in lab.run.journal.find(ev.Executed) if e.ok} if self.recorded else {}
        self._capped = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._ended)

    @property
    def has_room(self) -> bool:
        return len(self) < self._executor.room

    def earlier(self, job: Job, provenance: Provenance) -> JobResult | None:
        """The result that the job has already, if all that it can see is as it was then."""
        event = self._earlier.get(provenance.key(job))
        return receipts.intact(self.lab.run, event) if event else None

    def submit(self, job: Job, provenance: Provenance, fill: Callable[[JobFolder], None]) -> Submission:
        """`fill` puts in the files that the job sees. A job that went on, or ended, without the engine is taken up."""
        key = provenance.key(job)
        folder = JobFolder(self._folders / key[:FOLDER_NAME])
        submission = Submission(job, provenance, folder, self.earlier(job, provenance))
        if submission.earlier or (folder.has_ended and not self._has_more_room(job, folder)):
            self._ended.append(submission)
            return submission
        if not (self._name == "slurm" and folder.ticket.exists()):
            for command in filter(None, [job.build, job.command]):
                self.lab.clear(command if isinstance(command, str) else shlex.join(command))
            self.lab.run.require_in_place()
            folder.clear()
            fill(folder)
            self._journal(job, key)
        folder.specify(self._specification(job))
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
        """Writes the receipt of a job, whether it gave a result or not. Only a checkpoint at a limit outlasts that."""
        folder = ended.folder
        goes_on = self.recorded and folder.ending().at_limit and folder.has_checkpoint
        result = receipts.write(self._root, ended.job, ended.provenance, folder, metrics, error, goes_on=goes_on)
        if self.recorded:
            event = self.lab.run.journal.append(receipts.event_of(result))
            self._earlier |= {event.key: event} if event.ok else {}
        folder.reopen() if goes_on else folder.remove()
        return result

    def needs_the_user(self, ended: Submission) -> bool:
        """Whether a job met a limit that only the user can raise, on a cluster or with a checkpoint to go on from."""
        ending, own = ended.folder.ending(), ended.job.timeout
        its_own = own and own <= self.lab.limits().seconds and ending.seconds >= own
        could_go_on = self._name == "slurm" or ended.folder.has_checkpoint
        return self.recorded and ending.at_limit and could_go_on and not its_own

    def cancel(self, submission: Submission) -> None:
        """Ends a job without a receipt. Its checkpoint stays."""
        if self._waiting.pop(submission.folder, None):
            self._executor.cancel(submission.folder)

    def cancel_all(self) -> None:
        for submission in list(self._waiting.values()):
            self.cancel(submission)

    def cancel_waiting(self, experiment: str) -> None:
        """Takes back those of an experiment's jobs that stand in a cluster's line."""
        for one in list(self._waiting.values()) if self._executor.room > self.places else ():
            if one.job.experiment == experiment and one.folder.state.startswith("waiting"):
                self.cancel(one)

    def close(self) -> None:
        self._executor.close()

    def _has_more_room(self, job: Job, folder: JobFolder) -> bool:
        """Whether a job met a limit while no engine was there, and that limit has been changed since."""
        if changed := folder.ending().at_limit and folder.specification().limits != self._specification(job).limits:
            folder.reopen()
        return changed

    def _journal(self, job: Job, key: str) -> None:
        run, limit = self.lab.run, self.lab.limits().seconds
        if self.recorded:
            if (job.timeout or 0) > limit and not self._capped:
                self._capped = True
                run.notice(over_the_limit(job.experiment, job.timeout or 0, limit))
            about = {"experiment": job.experiment, "seed": job.seed, "params": job.distinction}
            run.journal.append(ev.JobSubmitted.model_validate({"key": key, "executor": self._name, **about}))

    def _specification(self, job: Job) -> Specification:
        env = {"SEED": str(job.seed), "PARAMS": json.dumps(job.point), "PYTHONPATH": _IMPORT_PATH}
        env["PYTHONUNBUFFERED"] = "1"  # or the log would lag, and lose its end at a kill
        env |= {"OUT_DIR": f"{JOB}/out", "IN_DIR": f"{JOB}/in", "CHECKPOINT_DIR": f"{JOB}/checkpoint", **job.env}
        grace = self.lab.run.state.settings.execution_grace_s if self.recorded else 0
        return Specification.of(
            ["bash", "-c", job.command] if isinstance(job.command, str) else list(job.command),
            self.lab.access(cwd=Path(), home=Path(), writable=self._writable, readable=job.readable, env=env),
            replace(self.lab.limits(job.timeout), grace_s=grace),
            build=job.build,
            resources=job.resources,
            label=job.label,
            by=list(job.by),
        )


def over_the_limit(experiment: str, timeout: float, limit: float) -> str:
    return (
        f"The timeout_s of {experiment} is {timeout:g}, above the run's limit of {limit:g} s, at which its jobs end. "
        "The user can raise that with --job-timeout, on resume too."
    )


@contextmanager
def recorded_queue(lab: Lab, stage: str) -> Iterator[Queue]:
    """For jobs whose results count, on the run's executor. The folders of unfinished jobs stay until delivery."""
    folders, executor = lab.run.private / "jobs" / stage, executor_name(lab.run.state.settings)
    lab.open_queues.append(closed := threading.Event())
    try:
        with closing(Queue(lab, executor, folders, lab.run.workspace)) as queue:
            yield queue
    finally:
        closed.set()


@contextmanager
def trial_queue(lab: Lab) -> Iterator[Queue]:
    """For jobs that leave the run as it is, on this machine. Their receipts and outputs end with the queue."""
    with lab.scratch() as folder, closing(Queue(lab, "local", folder / "jobs", folder)) as queue:
        yield queue
