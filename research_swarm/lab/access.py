"""What a confined command may see and change."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Access:
    """What one command may see and change. Paths are absolute, and are the same inside."""

    cwd: Path
    home: Path
    """A private, writable folder: the command's home, with its temporary folder inside."""
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    """Beside the system and the engine's Python. The deeper path wins where one lies in another."""
    hidden: Sequence[Path] = ()
    """Folders that look empty, but for the readable and writable paths in them, and files that cannot be read."""
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False


def links_to(path: Path, most: int = 40) -> Iterator[Path]:
    """The symbolic links that are followed on the way to a path, each named by its real folder."""
    here = Path("/")
    for part in path.parts[1:]:
        here = here.parent if part == ".." else here / part
        if most and os.path.islink(here):  # noqa: PTH114 (never raises)
            yield here
            yield from links_to(here.parent / here.readlink(), most - 1)
            here = Path(os.path.realpath(here))
            if not os.path.exists(here):  # noqa: PTH110
                return


def python_folders() -> list[Path]:
    """The engine's interpreter and packages, wherever they lie."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)]
    packages = [Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    folders = {*prefixes, *(path.resolve() for path in prefixes), *packages}
    outermost = [path for path in folders if not any(parent in folders for parent in path.parents)]
    return sorted(path for path in outermost if path.is_dir() and str(path) not in ("/", "/usr", "/opt"))
