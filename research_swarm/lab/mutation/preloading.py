"""Imports the slow frameworks once, so that each run on a mutant is a fork that has them already."""

import gc
import importlib
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# Slow to import, and indifferent to what a script or a conftest.py sets up first.
_IMPORT = re.compile(
    rb"^[ \t]*(?:from|import) ((?:numpy|scipy|sklearn|pandas|matplotlib|torch|torchvision|jax|sympy|networkx)\b[\w.]*)"
    rb"(?: import ([\w, ]+))?",
    re.MULTILINE,
)
MOST_STRETCH = 5


def frameworks(sources: Iterable[Path]) -> list[str]:
    """The modules worth preloading for these Python files. On macOS they do not survive a fork, so there are none."""
    found: set[bytes] = set()
    for text in (path.read_bytes() for path in sources if sys.platform == "linux"):
        for module, names in _IMPORT.findall(text):
            found |= {module, *(module + b"." + name.split()[0] for name in names.split(b",") if name.strip())}
        if b"torch" in text and b"optim" in text:  # the first optimizer imports it, which takes as long as torch
            found.add(b"torch._dynamo")
    return sorted(name.decode() for name in found)


def stretch(start_up: float) -> float:
    """How many times as long the time budget for mutation is, where a program takes so many seconds to start."""
    return min(max(1, start_up), MOST_STRETCH)


def preload(modules: Iterable[str]) -> None:
    for name in modules:
        with suppress(Exception):
            importlib.import_module(name)
    sys.stdout.flush()
    gc.freeze()


def as_if_fresh(folders: Iterable[Path]) -> None:
    """In a fork: unseeded generators differ from run to run, and the project's `select.py` wins over a loaded one."""
    if generator := sys.modules.get("numpy.random"):
        generator.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()
    for name in {path.stem for folder in folders for path in folder.glob("*.py")} - {"pytest", "_pytest", "pluggy"}:
        if name != "__main__":
            sys.modules.pop(name, None)
