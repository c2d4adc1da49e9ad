"""What this machine has for jobs: cores, memory and GPUs."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

# Not `functools.cache`, whose functions Ray cannot send to a worker.
_answers: dict[tuple[str, ...], str] = {}


@dataclass(frozen=True)
class Needs:
    """What a job asks for, or what a machine has."""

    cpus: float = 0
    memory_gb: float = 0
    gpus: float = 0

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs{f', {self.memory_gb:g} GB' * bool(self.memory_gb)} and {self.gpus:g} GPUs"

    def fit(self, there: "Needs") -> bool:
        return self.cpus <= there.cpus and self.memory_gb <= there.memory_gb and self.gpus <= there.gpus


def this_machine() -> Needs:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return Needs(cores, round(psutil.virtual_memory().total / 2**30, 1), len(gpus()))


def gpus(visible: str | None = None) -> dict[str, str]:
    """The name of each NVIDIA GPU that `CUDA_VISIBLE_DEVICES`, or `visible`, leaves, by its id in that variable."""
    listed = _listed()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES") if visible is None else visible) is None:
        return {index: name for index, _, name in listed}
    ids = [word for word in visible.replace(" ", "").split(",") if word.isdecimal() or word[:4] in ("GPU-", "MIG-")]
    return {one: next((n for i, uuid, n in listed if one == i or uuid.startswith(one)), "a GPU") for one in ids}


def device(visible: str | None) -> str:
    """For a receipt: the GPUs that a job could use."""
    return "; ".join(f"GPU {number}: {name}" for number, name in gpus(visible).items()) or "CPU"


def wake_gpus() -> None:
    """Makes `/dev/nvidia-uvm`. CUDA does so when it first runs, by a setuid program, which a sandbox would block."""
    if Path("/dev/nvidiactl").exists() and not Path("/dev/nvidia-uvm").exists():
        _ask("nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0")


def _listed() -> list[tuple[str, str, str]]:
    """The index, UUID and description of each GPU."""
    answer = _ask("nvidia-smi", "--query-gpu=index,uuid,name,memory.total", "--format=csv,noheader")
    rows = (line.split(", ", 2) for line in answer.splitlines())
    return [(row[0], row[1], row[2]) for row in rows if len(row) == 3 and row[0].isdecimal()]


def _ask(*argv: str) -> str:
    """The output of a program, which is run once. It is empty if the program is missing or fails."""
    if argv not in _answers:
        try:
            _answers[argv] = subprocess.run(argv, capture_output=True, text=True, timeout=30, check=True).stdout
        except (OSError, subprocess.SubprocessError):
            _answers[argv] = ""
    return _answers[argv]
