"""What must hold before any money is spent. `doctor` shows the same checks."""

import shutil
from collections.abc import Collection, Mapping
from importlib.util import find_spec

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.settings import Settings
from research_swarm.contracts.workflow import Stage
from research_swarm.controllers import controller_package
from research_swarm.lab.base_python import base_python
from research_swarm.lab.executors import require_executor
from research_swarm.lab.mounts import mounts
from research_swarm.lab.sandbox import Sandbox, find_sandbox


def require_git() -> str:
    if not (git := shutil.which("git")):
        raise UserError("git is not installed, and snapshots need it. Install it, as with `sudo apt install git`.")
    return git


def require_paper_extra() -> None:
    if not (find_spec("typst") and find_spec("pypandoc")):
        raise UserError(
            "The research workflow builds a paper, and the `paper` extra is not installed. "
            "In a clone, run `make setup` or `pip install '.[paper]'`."
        )


def choose_sandbox(settings: Settings) -> Sandbox:
    sandbox = Sandbox("none", "--no-sandbox was given.") if settings.no_sandbox else find_sandbox()
    if sandbox.kind == "none" and not settings.no_sandbox and settings.approval_mode == "validation-only":
        raise UserError(
            f"There is no sandbox: {sandbox.problem} "
            "To let an unattended run execute the agents' code unconfined, give --no-sandbox."
        )
    return sandbox


def preflight(settings: Settings, stages: Collection[Stage], env: Mapping[str, str] | None = None) -> Sandbox:
    """Returns the sandbox to use."""
    sandbox = choose_sandbox(settings)
    for name in sorted({stage.controller for stage in stages if stage.roles}):
        controller_package(name).check(env or {}, unconfined=sandbox.kind == "none" and not settings.no_sandbox)
    require_git()
    base_python(settings.python)
    mounts(settings)
    if settings.slurm_args and settings.executor is None:
        raise UserError("--slurm-args is for jobs on Slurm. Give --executor slurm too.")
    if stages:
        require_executor(settings)
    if any("artifacts/paper.pdf" in stage.writes for stage in stages):
        require_paper_extra()
    return sandbox
