"""A job on disk, and all that runs where it is executed. This module must stay fit to be sent to a cluster's node."""

import json
import os
import platform
import shutil
import threading
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from research_swarm.lab.access import Access
from research_swarm.lab.disk import require_space
from research_swarm.lab.process import Finished, Limits, run_process
from research_swarm.lab.sandbox import Sandbox

JOB = "$JOB"
"""In a specification, stands for the job's folder, wherever the job is run."""


@dataclass(frozen=True, kw_only=True)
class Specification:
    """What a node needs to know in order to run a job."""

    argv: list[str]
    build: str | None
    """A shell command that is run in `code/` first."""
    env: dict[str, str]
    readable: list[str]
    writable: list[str]
    hidden: list[str]
    network: bool
    limits: Limits


@dataclass(frozen=True, kw_only=True)
class Ending:
    """How a job ended, and where."""

    exit_code: int
    error: str | None
    """The limit, the exit code or the failed build that left it without a result."""
    started_at: str
    seconds: float
    sandbox: str
    machine: dict[str, str]
    packages: dict[str, str] = field(default_factory=dict)
    """The node's own, if it is another machine."""


class JobFolder:
    """Names a job's files. `outcome.json` is written last, so a folder without it is a job that has not ended."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / "work"
        """A copy of the files that the job sees, and where its command starts."""
        self.home, self.inputs, self.outputs = path / "home", path / "in", path / "out"
        self.checkpoint = path / "checkpoint"
        self.logs = path / "stdout.txt", path / "stderr.txt"
        self._specification, self._outcome = path / "job.json", path / "outcome.json"

    def clear(self) -> None:
        """Makes the folder ready for a start. A job that left a checkpoint keeps it, and the outputs that it had."""
        kept = (self.checkpoint, self.outputs) if self.has_checkpoint else ()
        for path in self.path.iterdir() if self.path.exists() else ():
            if path not in kept:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in (self.work, self.home, self.inputs, self.outputs, self.checkpoint):
            path.mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    @property
    def has_checkpoint(self) -> bool:
        return self.checkpoint.is_dir() and any(self.checkpoint.iterdir())

    @property
    def has_ended(self) -> bool:
        return self._outcome.exists()

    def specify(self, specification: Specification) -> None:
        self._specification.write_text(json.dumps(asdict(specification), indent=1))

    def specification(self) -> Specification:
        fields = json.loads(self._specification.read_bytes())
        return Specification(**fields | {"limits": Limits(**fields["limits"])})

    def end(self, ending: Ending) -> None:
        partial = self._outcome.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(ending)))
        partial.replace(self._outcome)

    def ending(self) -> Ending:
        return Ending(**json.loads(self._outcome.read_bytes()))


def run_job(folder: JobFolder, sandbox: Sandbox, scratch: Path, stop: threading.Event | None = None) -> Ending:
    """Runs the job to its end. Its logs name files relative to `work/`.

    The command reaches its folder through a link in `scratch`, so that no path that it is given holds a space or is
    too long for a socket, wherever the run lies.
    """
    given, link, started = folder.specification(), scratch / "job", datetime.now(UTC)
    link.symlink_to(folder.path)
    env = {name: value.replace(f"{JOB}/", f"{link}/") for name, value in given.env.items()}
    env |= {"HOME": str(link / "home")} | ({} if sandbox.kind == "bubblewrap" else {"TMPDIR": str(link / "home/tmp")})
    access = Access(
        cwd=folder.work,
        home=folder.home,
        writable=[folder.work, folder.outputs, folder.checkpoint, *map(Path, given.writable)],
        readable=[scratch, folder.inputs, *map(Path, given.readable)],
        hidden=[*map(Path, given.hidden)],
        env=env,
        network=given.network,
    )

    def run(argv: list[str], cwd: Path) -> Finished:
        return run_process(sandbox.wrap(argv, replace(access, cwd=cwd)), given.limits, stop, folder.logs)

    argv = [word.replace(f"{JOB}/work", f"{link}/work") for word in given.argv]
    built = run(["bash", "-c", given.build], folder.work / "code") if given.build else None
    done = built if built and not built.ok else run(argv, folder.work)
    if not done.ok:
        require_space(folder.path, output=done.stderr)
    for log, text in zip(folder.logs, (done.stdout, done.stderr), strict=True):
        for root in (os.path.relpath(link, folder.work), link, folder.path):
            text = text.replace(f"{root}/work/", "").replace(f"{root}/work", ".").replace(f"{root}/", "../")
        log.write_text(text, encoding="utf-8")
    error = None if done.ok else done.limit or f"exit code {done.exit_code}"
    return Ending(
        exit_code=done.exit_code,
        error=f"the build failed: {error}" if done is built else error,
        started_at=started.isoformat(timespec="seconds"),
        seconds=round(done.seconds, 3),
        sandbox=sandbox.kind,
        machine={"system": platform.platform(), "processor": platform.machine(), "cores": str(os.cpu_count())},
    )
