"""Where jobs run. Each executor is a module here with `connect` and `open_executor`, and a name in `EXECUTORS`."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Protocol

from research_swarm.contracts.errors import UserError

if TYPE_CHECKING:
    from research_swarm.contracts.settings import Settings
    from research_swarm.lab.job_folder import JobFolder
    from research_swarm.lab.lab import Lab

EXECUTORS = ("local", "ray", "slurm")


class Executor(Protocol):
    """Runs job folders. It is used from one thread, and writes no receipt."""

    room: int
    """How many jobs it should be given at once."""

    def submit(self, job: JobFolder) -> None:
        """Starts the job, or puts it in line. It does not wait."""

    def poll(self, seconds: float) -> list[JobFolder]:
        """The jobs that have ended since the last call, each with its outcome written. Waits so long for the first."""

    def cancel(self, job: JobFolder) -> None:
        """Ends a job that `poll` has not returned yet, which then never does. It does not wait."""

    def close(self) -> None:
        """Ends the jobs that are left, unless they can go on without the engine."""


def executor_name(settings: Settings) -> str:
    return settings.executor or ("ray" if settings.ray else "local")


def require_executor(settings: Settings) -> None:
    """Raises `UserError` if jobs could not run, before any model is paid."""
    _module(executor_name(settings)).connect(settings)


def open_executor(name: str, lab: Lab) -> Executor:
    executor: Executor = _module(name).open_executor(lab)
    return executor


def _module(name: str) -> ModuleType:
    if name not in EXECUTORS:
        raise UserError(f"There is no executor {name!r}. There are: {', '.join(EXECUTORS)}.")
    return import_module(f"{__name__}.{name}")
