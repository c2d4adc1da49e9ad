"""A full disk is the machine's trouble. It pauses the run, and is never held against the agents."""

import shutil
import tempfile
from pathlib import Path

from research_swarm.contracts.errors import Paused

_FULL_BYTES = 2**20
_TIGHT_BYTES = 2**30


def require_space(folder: Path, *, output: str = "") -> None:
    """Raises `Paused` if the folder's disk, or the temporary one, is full.

    A command that met a full disk may have removed its files since, so less will do if its `output` tells of that.
    """
    least = _TIGHT_BYTES if "No space left on device" in output or "Disk quota exceeded" in output else _FULL_BYTES
    if shutil.disk_usage(folder).free < least:
        raise Paused("The disk is full. Free some space, then resume.")
    if shutil.disk_usage(temporary := tempfile.gettempdir()).free < least:
        raise Paused(f"The temporary disk is full ({temporary}). Free some space or set TMPDIR, then resume.")
