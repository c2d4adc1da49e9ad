"""Slurm's own commands. A job array is known by its name, which is chosen before it is submitted."""

import math
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from research_swarm.contracts.errors import UserError, listing
from research_swarm.contracts.settings import Settings
from research_swarm.lab.hardware import Needs
from research_swarm.lab.process import Limits

ENDED = ("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY",
         "PREEMPTED", "TIMEOUT")  # fmt: skip
_NEVER = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin\w+"
    r"|DependencyNeverSatisfied|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|MaxMemPerLimit|JobHoldMaxRequeue|.*requeued.held"
)
_OURS = re.compile(r"--(array|wrap|wait|test-only|clusters?|job-name|chdir|output|error)(=|$)|-[aWMJDoe]")
_PRIVATE = re.compile(
    r"(?!SLURM_(CONF|JWT))(SLURM_|SQUEUE_|SCANCEL_|SBATCH_(WAIT|ARRAY)|CUDA_VISIBLE|TMPDIR|.*(KEY|TOKEN|SECRET|PASSW))"
)
"""Keys, which Slurm would store with the job, and what an enclosing job or the user's formats would change."""
_START_UP_S = 60


class SlurmError(Exception):
    """A command of Slurm's failed. The message is its complaint."""


@dataclass(frozen=True)
class ArrayTask:
    """One job of an array, as `squeue` tells of it."""

    array_id: str
    state: str
    reason: str

    @property
    def never_starts(self) -> bool:
        return self.state == "PENDING" and bool(_NEVER.fullmatch(self.reason))


def call(*argv: str, given: str = "", holding: Sequence[int] = ()) -> str:
    """Returns the command's output. It inherits the files in `holding`, and so their locks, and outlives the engine."""
    env = {name: value for name, value in os.environ.items() if not _PRIVATE.match(name)}
    done = subprocess.run(
        argv, input=given, capture_output=True, errors="replace", env=env, pass_fds=holding, start_new_session=True
    )
    if done.returncode:
        raise SlurmError(" ".join(done.stderr.split()).rstrip(".") or f"{argv[0]} ended with code {done.returncode}")
    return done.stdout


def tasks(names: Collection[str]) -> dict[tuple[str, int], ArrayTask]:
    """Every task that Slurm still knows of these arrays, by name and index, in one query."""
    flags = ["--noheader", "--all", "--array", "--states=all", "--format=%j|%K|%F|%T|%r"]
    rows = (line.split("|", 4) for line in call("squeue", *flags, f"--name={','.join(names)}").splitlines())
    return {(row[0], int(row[1])): ArrayTask(*row[2:]) for row in rows if len(row) == 5 and row[1].isdecimal()}


def gpus_on_offer() -> str:
    """Each partition that has generic resources, with those of its nodes."""
    with suppress(SlurmError, OSError):
        lines = call("sinfo", "--noheader", "--format=%R %G").splitlines()
        return listing((line for line in lines if "gpu" in line.partition(" ")[2]), 10)
    return "unknown"


def options(settings: Settings, resources: Needs | None, limits: Limits) -> tuple[str, ...]:
    """What a job asks of `sbatch`. The user's own arguments come last, and so win."""
    needs, minutes = resources or Needs(settings.cpus, 0, settings.gpus), (limits.seconds + limits.grace_s) / 60
    return (
        *("--nodes=1", "--ntasks=1", f"--cpus-per-task={max(1, math.ceil(needs.cpus))}", "--requeue"),
        f"--time={math.ceil(minutes + _START_UP_S / 60)}",
        *[f"--mem={math.ceil(needs.memory_gb * 1024)}M"] * bool(needs.memory_gb and "--mem" not in settings.slurm_args),
        *[f"--gres=gpu:{math.ceil(needs.gpus)}"] * bool(needs.gpus and "--gpus" not in settings.slurm_args),
        *shlex.split(settings.slurm_args),
    )


def require_cluster(settings: Settings) -> None:
    """Raises `UserError` unless Slurm is there and would take a job with the user's arguments."""
    if missing := [name for name in ("sbatch", "squeue", "scancel", "scontrol") if not shutil.which(name)]:
        raise UserError(f"{missing[0]} is not on your PATH. Give --executor slurm on a login node of the cluster.")
    try:
        if ours := next(filter(_OURS.match, shlex.split(settings.slurm_args)), None):
            raise UserError(f"--slurm-args cannot have {ours}, since the engine names, places and follows the jobs.")
        call("sbatch", "--test-only", *options(settings, None, Limits(0, 0, 0)), given="#!/bin/sh\n")
    except ValueError as error:
        raise UserError(f"--slurm-args cannot be read: {error}.") from None
    except SlurmError as error:
        raise UserError(f"Slurm would not take a job: {error}. Check --slurm-args, --cpus and --gpus.") from None
