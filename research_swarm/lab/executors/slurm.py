"""Runs jobs as Slurm job arrays, on a file system that the nodes share. They go on when the engine dies.

Each job gets a ticket, which names its array and its place there, before `sbatch` is called. So whenever the engine was
killed, the next one can ask Slurm for that name. A node runs a job only while the ticket is its own, and a job's
outcome is in its folder, since Slurm forgets.
"""

import fcntl
import json
import re
import shlex
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import research_swarm
from research_swarm.contracts.errors import Paused
from research_swarm.lab.executors import slurm_commands as slurm
from research_swarm.lab.executors import slurm_node
from research_swarm.lab.executors.slurm_commands import ArrayTask, SlurmError
from research_swarm.lab.job_folder import Ending, JobFolder
from research_swarm.lab.lab import Lab
from research_swarm.store import files
from research_swarm.store.run import Run

TRIES = 4
"""For one job, whose nodes may be lost."""
PATIENCE_S = 300.0
"""For a controller that does not answer."""
LATE_FILE_S = 90.0
"""How long a network file system may take to show what a node wrote."""
_GATHER_S = 0.5
_TOO_MANY = re.compile("MaxSubmit|Invalid job array spec|job submit limit|temporarily unable")
_UNANSWERED = re.compile("timed out|Unable to contact|Connection re|Zero Bytes")

connect = slurm.require_cluster


def open_executor(lab: Lab) -> "SlurmExecutor":
    return SlurmExecutor(lab.run)


def sent_jobs(run: Run) -> list[JobFolder]:
    """The run's jobs that were given to Slurm, and have not been collected."""
    return [JobFolder(ticket.parent) for ticket in run.private.glob("jobs/*/*/ticket")]


def cancel_jobs(run: Run, *, wait: bool = False) -> int:
    """Cancels all that the run has on Slurm, whichever engine submitted it. Returns how many jobs that was."""
    if not (jobs := sent_jobs(run)):
        return 0
    with _submitting(run):
        known = slurm.tasks(names := {_place(job)[0] for job in jobs})
        if live := [task for task in known.values() if task.state not in slurm.ENDED]:
            slurm.call("scancel", *{task.array_id for task in live})
    deadline = time.monotonic() + PATIENCE_S * bool(wait and live)
    while time.monotonic() < deadline and any(task.state not in slurm.ENDED for task in slurm.tasks(names).values()):
        time.sleep(2)
    for job in (job for job in jobs if not job.has_ended):
        job.tell("stopped")
    return len(live)


@contextmanager
def _submitting(run: Run) -> Iterator[int]:
    """A lock that `sbatch` inherits. Whoever holds it knows that no killed engine's `sbatch` is still at work."""
    (run.private / "slurm").mkdir(exist_ok=True)
    with (run.private / "slurm/lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _place(job: JobFolder) -> tuple[str, int]:
    name, index = job.ticket.read_text().split()
    return name, int(index)


@dataclass
class _Sent:
    """A job that has a ticket."""

    place: tuple[str, int]
    vouched: bool = False
    """Whether this engine knows that Slurm had it, and that no earlier engine cancelled it."""
    task: ArrayTask | None = None
    late_since: float | None = None


class SlurmExecutor:
    room = 1000
    """The largest array that Slurm takes by default."""

    def __init__(self, run: Run, *, prove: bool = False) -> None:
        """With `prove`, each node shows that its sandbox confines."""
        self._run, self._settings, self._prove = run, run.state.settings, prove
        self._line: dict[JobFolder, tuple[str, ...]] = {}
        """The jobs that have no ticket yet, each with its options."""
        self._sent: dict[JobFolder, _Sent] = {}
        self._unwanted: list[tuple[str, int]] = []
        self._throttles: dict[str, int] = {}
        self._losses, self._largest = Counter[JobFolder](), self.room
        self._answered = self._changed = time.monotonic()
        self._next_look = self._next_send = 0.0

    def submit(self, job: JobFolder) -> None:
        if job.ticket.exists():
            self._sent[job], self._next_look = _Sent(_place(job)), 0
        else:
            given = job.specification()
            self._line[job] = slurm.options(self._settings, given.resources, given.limits)

    def poll(self, seconds: float) -> list[JobFolder]:
        try:
            if (self._sent or self._unwanted) and time.monotonic() >= self._next_look:
                self._look()
            if self._line and time.monotonic() >= self._next_send:
                self._send()
        except SlurmError as error:
            self._next_look = self._next_send = time.monotonic() + 5
            if time.monotonic() - self._answered > PATIENCE_S:
                raise Paused(f"Slurm does not answer: {error}. The jobs go on; resume when it is back.") from None
        # One listing of each array's folder is cheaper than a look into each job's.
        names = {sent.place[0] for sent in self._sent.values()}
        marked = {(name, int(mark.stem)) for name in names for mark in self._folder(name).glob("*.ended")}
        ended = [job for job, sent in self._sent.items() if sent.place in marked and job.has_ended]
        for job in ended:
            del self._sent[job]
        time.sleep(0 if ended else seconds)
        return ended

    def cancel(self, job: JobFolder) -> None:
        self._line.pop(job, None)
        job.ticket.unlink(missing_ok=True)
        if sent := self._sent.pop(job, None):
            self._unwanted.append(sent.place)
            self._next_look = 0

    def close(self) -> None:
        with suppress(SlurmError):  # without its ticket, a job ends as soon as it starts
            if self._unwanted:
                self._cancel_unwanted(slurm.tasks({name for name, _ in self._unwanted}))

    def _folder(self, name: str) -> Path:
        return self._run.private / "slurm" / name

    def _send(self) -> None:
        """Submits as one array the first jobs in line that ask for the same, if --jobs leaves a place for it."""
        if (free := self._share_places()) < 1:
            return None
        options = next(iter(self._line.values()))
        jobs = [job for job, own in self._line.items() if own == options][: self._largest]
        array = self._folder(name := f"swarm-{uuid.uuid4().hex[:12]}")
        paths = [f"../../{job.path.relative_to(self._run.private)}" for job in jobs]
        given = {"jobs": paths, "unconfined": self._settings.no_sandbox, "prove": self._prove}
        files.write(array / slurm_node.TASKS, json.dumps(given))
        package = shlex.quote(str(Path(research_swarm.__file__).parents[1]))
        node = shlex.join([sys.executable, "-P", "-m", slurm_node.__name__, str(array)])
        ours = [f"--job-name={name}", f"--array=0-{len(jobs) - 1}%{free}", f"--chdir={array}", "--output=%a.log"]
        with _submitting(self._run) as lock:
            for index, job in enumerate(jobs):
                job.tell("waiting")
                files.write(job.ticket, f"{name} {index}")
                del self._line[job]
                self._sent[job] = _Sent((name, index))
            self._throttles[name], self._changed = free, time.monotonic()
            self._next_send, self._next_look = self._changed + _GATHER_S, min(self._next_look, self._changed + 2)
            try:
                script = f"#!/bin/sh\nPYTHONPATH={package} exec {node}\n"
                slurm.call("sbatch", *options, *ours, given=script, holding=[lock])
            except SlurmError as error:
                if _UNANSWERED.search(str(error)):  # it may have arrived all the same, which the next look tells
                    raise
                return self._refused(jobs, error)
        self._answered = time.monotonic()
        for job in jobs:
            self._sent[job].vouched = True
        return None

    def _refused(self, jobs: list[JobFolder], error: SlurmError) -> None:
        """A site may limit an array's size, or a user's jobs in the queue."""
        for job in jobs:
            self._again(job)
        if not _TOO_MANY.search(str(error)) or (len(jobs) == 1 and not self._sent):
            label = jobs[0].specification().label
            raise Paused(f"Slurm refused {label}: {error}. Resume with other --slurm-args, or revise its resources.")
        self._largest = max(1, len(jobs) // 2)
        self._next_send = time.monotonic() + (30 if len(jobs) == 1 else _GATHER_S)

    def _share_places(self) -> int:
        """Lets the older arrays have what they can use of --jobs. Returns what is left."""
        free, ids = self._settings.jobs, {s.place[0]: s.task.array_id for s in self._sent.values() if s.task}
        for name, count in Counter(sent.place[0] for sent in self._sent.values()).items():
            if (share := min(count, free)) > self._throttles.get(name, 0) and name in ids:
                with suppress(SlurmError):  # it also complains of the tasks that have ended
                    slurm.call("scontrol", "update", f"JobId={ids[name]}", f"ArrayTaskThrottle={share}")
                self._throttles[name] = share
            free -= max(share, min(count, self._throttles.get(name, 0)))
        return free

    def _look(self) -> None:
        """One query for all jobs, made less often the longer nothing has been submitted."""
        with _submitting(self._run):
            known = slurm.tasks({name for name, _ in (*(sent.place for sent in self._sent.values()), *self._unwanted)})
        self._answered = now = time.monotonic()
        self._next_look = now + min(60, max(2, (now - self._changed) / 10))
        self._cancel_unwanted(known)
        for job, sent in list(self._sent.items()):
            before, sent.task = sent.task, known.get(sent.place)
            if (task := sent.task) and task.state not in slurm.ENDED:
                self._follow(job, sent, task, before)
            elif job.has_ended or self._settle(job, sent):
                (self._folder(sent.place[0]) / f"{sent.place[1]}.ended").touch()
        self._share_places()

    def _cancel_unwanted(self, known: dict[tuple[str, int], ArrayTask]) -> None:
        live = [(task, place[1]) for place in self._unwanted if (task := known.get(place))]
        if ids := [f"{task.array_id}_{index}" for task, index in live if task.state not in slurm.ENDED]:
            slurm.call("scancel", *ids)
        self._unwanted.clear()

    def _follow(self, job: JobFolder, sent: _Sent, task: ArrayTask, before: ArrayTask | None) -> None:
        sent.vouched |= task.state in ("PENDING", "RUNNING")
        if task.never_starts:
            label = job.specification().label
            for other in [other for other, its in self._sent.items() if its.place[0] == sent.place[0]]:
                if other.state != "running" and not other.has_ended:
                    self.cancel(other)
                    self.submit(other)  # back in line, since the caller still waits for it
            raise Paused(
                f"{label} can never start: Slurm gives the reason {task.reason}. Resume with other --slurm-args or a "
                "lower --job-timeout, or revise its resources."
            )
        if task != before and task.state in ("PENDING", "RUNNING") and not job.has_ended:
            if task.state == "PENDING" and before and before.state != "PENDING":
                self._run.notice(f"Slurm requeued {job.specification().label}, as after pre-emption or a lost node.")
            reason = f": {task.reason}" * (task.reason not in ("None", "JobArrayTaskLimit"))
            job.tell("running" if task.state == "RUNNING" else f"waiting{reason}")

    def _settle(self, job: JobFolder, sent: _Sent) -> bool:
        """For a job that Slurm is done with, and that left no outcome. Returns whether it has been given one."""
        state, label = sent.task.state if sent.task else "", job.specification().label
        log = self._folder(sent.place[0]) / f"{sent.place[1]}.log"
        said = " ".join(log.read_text(errors="replace").split())[-600:] if log.exists() else ""
        if state == "COMPLETED":
            sent.late_since = sent.late_since or time.monotonic()
            if time.monotonic() - sent.late_since < LATE_FILE_S:
                return False
        memory = state == "OUT_OF_MEMORY" or re.search("(?i)exceeded.* memory|oom.kill", said)
        if memory or state in ("TIMEOUT", "DEADLINE") or "DUE TO TIME LIMIT" in said:
            node = f"Slurm job {sent.task.array_id}_{sent.place[1]}" if sent.task else "Slurm"
            job.end(_cut_off(job, f"stopped at Slurm's {'memory' if memory else 'time'} limit", node))
            return True
        self._again(job)
        if slurm_node.NO_SANDBOX in said:
            raise Paused(f"{said} Resume with --slurm-args that avoid it, or with --no-sandbox.")
        if not sent.vouched and state in ("", "CANCELLED"):  # it never arrived, or the run was stopped
            return False
        if state == "CANCELLED" or not (state or job.starts):
            raise Paused(f"{label} was cancelled on Slurm. Resume to submit it again.")
        if state == "FAILED" and not job.starts and sent.vouched:
            fix = f"Nodes must see the run's folder, and {sys.executable}, at the same paths as this machine."
            raise Paused(f"{label} could not start on its node: {said or 'it left no log'}. {fix}")
        self._losses[job] += state != "PREEMPTED"
        what = "was pre-empted" if state == "PREEMPTED" else f"was lost with its node ({state or 'Slurm forgot it'})"
        if self._losses[job] >= TRIES:
            raise Paused(f"{label} {what}, {TRIES} times. Resume when the cluster is well again. {said}".strip())
        self._run.notice(f"{label} {what}, and is submitted again.")
        return False

    def _again(self, job: JobFolder) -> None:
        del self._sent[job]
        job.ticket.unlink()
        self.submit(job)


def _cut_off(job: JobFolder, error: str, node: str) -> Ending:
    """The ending of a job that could not write its own. Its time is not known."""
    started = datetime.fromtimestamp((job.starts or [time.time()])[-1], UTC).isoformat(timespec="seconds")
    return Ending(
        exit_code=137, error=error, started_at=started, seconds=0, sandbox="", machine={}, at_limit=True, node=node
    )
