"""One scoring of a candidate: the runner as one job, then the verifier as another, each on a copy of its own."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Refusal
from research_swarm.lab.job_folder import JOB, JobFolder
from research_swarm.lab.jobs import Job, Provenance
from research_swarm.lab.queue import Queue, Submission
from research_swarm.lab.receipts import JobResult
from research_swarm.store import files
from research_swarm.workflows.optimize import output
from research_swarm.workflows.optimize.setup import SEED_NAMES, Command
from research_swarm.workflows.optimize.state import SearchState

SOURCE = "source"
"""Under the workspace: the copy of the repository that every trial starts from."""
ARTIFACTS = "artifacts"
"""Where, among a receipt's outputs, the runner's `artifact_dir` is kept."""
_FIXED = "fixed.json"
"""In the runner's job folder, out of its sight: the stamps of the files that it may not change."""


@dataclass(eq=False)
class Evaluation:
    queue: Queue
    search: SearchState
    started: se.TrialStarted
    seed: int
    with_private: bool
    """Whether the runner's copy holds the private files. The verifier's always does."""
    provenance: Provenance
    held_out: bool = False
    """Whether the held-out command runs in place of the runner. No verifier follows it."""
    results: list[JobResult] = field(default_factory=list)
    """The runner's, then the verifier's. The last one decides."""

    @property
    def score(self) -> float | None:
        return self.results[-1].receipt.metrics.get("score")

    @property
    def error(self) -> str | None:
        return self.results[-1].receipt.error

    def start(self) -> Submission:
        setup, number = self.search.setup, self.started.trial
        # The same at each start, so that a job which outlived the engine is known again.
        name = f"trial-{number}-{files.digest([self.seed, self.with_private])[:8]}"
        flags = ["--run-id", name, "--hypothesis-json", "{journal}/hypothesis.json"]
        flags += ["--journal-root", "{journal}", *setup.domain_flags]
        what, command = ("held-out", setup.held_out) if self.held_out else ("trial", setup.runner or setup.command)
        job = (
            self._job(what, command, flags, {}) if isinstance(command, Command) else self._shell_job(what, f"{command}")
        )
        return self.queue.submit(job, self.provenance, self._fill_runner)

    def advance(self, ended: Submission) -> Submission | None:
        """Records the job that has ended. Returns the verifier's, if that follows."""
        verifying, verifier = bool(self.results), self._verifier
        self.results.append(ended.earlier or self._record(ended, verifying))
        return self._verify(verifier) if verifier and not (verifying or self.error) else None

    def _record(self, ended: Submission, verifying: bool) -> JobResult:
        folder, metrics, error = ended.folder, {}, None
        try:
            stdout, stderr = (log.read_text(encoding="utf-8") for log in folder.logs)
            if failure := folder.ending().error:
                last = stderr.strip().rpartition("\n")[2][:300]
                raise Refusal(f"{failure}: {last}" if last and failure.startswith("exit code") else failure)
            metrics = {"score": _verified_score(stdout) if verifying else self._score(stdout, stderr, folder)}
            files.write(folder.outputs / "metrics.json", json.dumps(metrics))
        except (Refusal, PermissionError) as refusal:
            error = f"{'the verifier refused it, ' * verifying}{refusal}"
        return self.queue.record(ended, metrics, error)

    @property
    def _verifier(self) -> Command | None:
        return None if self.held_out else self.search.setup.verifier

    def finish(self) -> "Evaluation":
        """Runs the evaluation to its end, on a queue that has nothing else."""
        submission: Submission | None = self.start()
        while submission:
            for ended in self.queue.poll():
                submission = self.advance(ended)
        return self

    def _fill_runner(self, folder: JobFolder) -> None:
        setup, started, root = self.search.setup, self.started, folder.work / self.search.prepared.folder
        edited = started.code != self.search.prepared.code
        self._lay_out(
            folder,
            [*(() if self.with_private or self.held_out else setup.private), *(setup.editable if edited else ())],
        )
        if edited:
            self.queue.lab.run.snapshots.extract(started.snapshot, root, setup.editable)
        editable = [f"{self.search.prepared.folder}/{name}" for name in setup.editable]
        fixed = {n: _stamp(folder.work / n) for n in files.walk(folder.work) if not files.is_under(n, editable)}
        files.write(folder.path / _FIXED, json.dumps(fixed))
        params = started.params | {name: self.seed for name in setup.search_space if name.lower() in SEED_NAMES}
        for place in (root / "journal", folder.outputs):
            files.write(place / "hypothesis.json", json.dumps(params))

    def _score(self, stdout: str, stderr: str, job: JobFolder) -> float:
        if not (setup := self.search.setup).command:
            return self._runner_score(stdout, job)
        # A plain script rewrites the files that a run by hand left, so only programs must stay as they are.
        for name, stamp in json.loads((job.path / _FIXED).read_bytes()).items():
            if name.endswith((".py", ".sh")) and _stamp(job.work / name) != stamp:
                raise Refusal(f"it changed a file that is not editable: {name}")
        return output.printed_score(setup.primary_metric, stdout, stderr)

    def _runner_score(self, stdout: str, job: JobFolder) -> float:
        """Reads the runner's score, and puts its artifacts among the job's outputs."""
        printed, copy, kept = output.result_in(stdout, "artifact_dir", "best"), job.work, job.outputs / ARTIFACTS
        folder = self._artifacts(printed.get("artifact_dir"), job)
        fixed = json.loads((job.path / _FIXED).read_bytes())
        changed = [name for name, stamp in fixed.items() if _stamp(copy / name) != stamp]

        def is_output(path: Path) -> bool:
            """Whether a file is an artifact that a run by hand left in the experiment, and that a trial rewrites."""
            apart = (
                folder
                and not (copy / self.search.prepared.folder).is_relative_to(folder)
                and path.is_relative_to(folder)
            )
            return path.suffix != ".py" if apart else path.parent == folder and path.name in output.ARTIFACTS

        if edited := [name for name in changed if not is_output(copy / name)]:
            raise Refusal(f"it changed a file that is not editable: {', '.join(edited[:5])}")
        if folder and folder != kept:
            stale = {copy / name for name in fixed.keys() - changed}
            files.copy(folder, (name for name in files.walk(folder) if folder / name not in stale), kept)
        best = (output.summary_in(kept) or {}).get("best", printed.get("best"))
        return output.score_of(best, verified_later=bool(self._verifier))

    def _verify(self, verifier: Command) -> Submission:
        artifacts, saved = self.results[0].outputs / ARTIFACTS, f"journal/{ARTIFACTS}"
        artifact = next((f"{saved}/{name}" for name in output.ARTIFACTS if (artifacts / name).is_file()), saved)

        def fill(folder: JobFolder) -> None:
            self._lay_out(folder, self.search.setup.editable)  # what is not there cannot be imported
            (target := folder.work / self.search.prepared.folder / saved).mkdir(parents=True)
            files.copy(artifacts, ["."], target)

        flags = [] if any("{artifact" in arg for arg in verifier.args) else ["{artifact}"]
        job = self._job("verifier", verifier, flags, {"artifact": artifact, "artifact_dir": saved})
        return self.queue.submit(job, replace(self.provenance, needs=[self.results[0].receipt.id]), fill)

    def _job(self, what: str, command: Command, flags: Sequence[str], places: Mapping[str, str]) -> Job:
        """The runner's or the verifier's job. `places` are further placeholders, with paths in the experiment."""
        setup, work = self.search.setup, Path(JOB, "work")
        places = {**places, "journal": "journal", "worktrees": "worktrees", "workflow": "workflow.json"}
        paths = {
            name: str(work / self.search.prepared.folder / path)
            for name, path in (*places.items(), ("experiment_root", ""))
        }
        args = [re.sub(r"\{(\w+)\}", lambda m: paths.get(m[1], m[0]), arg) for arg in (*command.args, *flags)]
        python, readable = interpreter(setup.venv)
        return Job(
            f"{what} {self.started.trial}",
            [python, str(work / command.command), *args],
            self.seed,
            timeout=setup.timeout_s,
            env={"PYTHONPATH": str(work)},
            readable=readable,
        )

    def _shell_job(self, what: str, command: str) -> Job:
        """A plain command, in the experiment's folder. Each parameter's value is one word of it."""
        setup = self.search.setup
        seeds = {name: self.seed for name in ("seed", *setup.search_space) if name.lower() in SEED_NAMES}
        words = {
            n: shlex.quote(v if isinstance(v, str) else json.dumps(v)) for n, v in (self.started.params | seeds).items()
        }
        filled = re.sub(r"(?<!\$)\{([\w.-]+)\}", lambda m: words.get(m[1], m[0]), command)
        python, readable = interpreter(setup.venv)
        path = f'PATH={shlex.quote(str(Path(python).parent))}:"$PATH"; ' * bool(readable)
        return Job(
            f"{what} {self.started.trial}",
            f"cd {shlex.quote(self.search.prepared.folder)}; {path}{filled}",
            self.seed,
            timeout=setup.timeout_s,
            env={"PYTHONPATH": f"{JOB}/work"},
            readable=readable,
        )

    def _lay_out(self, folder: JobFolder, without: Sequence[str]) -> None:
        source, left_out = (
            self.queue.lab.run.workspace / SOURCE,
            [f"{self.search.prepared.folder}/{n}" for n in without],
        )
        (folder.work / self.search.prepared.folder / "worktrees").mkdir(parents=True)
        files.copy(source, (name for name in files.walk(source) if not files.is_under(name, left_out)), folder.work)

    def _artifacts(self, named: object, job: JobFolder) -> Path | None:
        """The folder that the runner names, if it is one that the runner could write."""
        if not isinstance(named, str) or "\0" in named:
            return None
        path = job.work / named
        # The sandbox's /tmp is a folder in its home.
        for place in (path, *([job.home / path.relative_to("/")] if path.is_relative_to("/tmp") else [])):
            real = Path(os.path.realpath(place))
            if os.path.isdir(real) and any(map(real.is_relative_to, (job.work, job.home, job.outputs))):  # noqa: PTH112
                return real
        return path if self.queue.lab.sandbox.kind == "none" and os.path.isdir(path) else None  # noqa: PTH112


def _verified_score(stdout: str) -> float:
    printed = output.result_in(stdout, "best", "score", "semantic")
    return output.score_of(printed.get("best", printed))


def interpreter(venv: str | None) -> tuple[str, list[Path]]:
    """The Python of an experiment, and the folders that it needs to see."""
    if not venv or not (python := Path(venv) / "bin/python").is_file() or not python.is_absolute():
        return "python", []
    return str(python), [Path(venv), python.resolve().parents[1]]


def _stamp(path: Path) -> list[int] | None:
    """A file's inode, size and change time, which differ even after it was edited and restored."""
    with suppress(OSError):
        found = path.lstat()
        return [found.st_ino, found.st_size, found.st_ctime_ns]
    return None
