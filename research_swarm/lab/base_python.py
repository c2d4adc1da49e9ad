"""The Python on which a run's environment is built: the engine's own, or the one that `--python` names."""

import importlib.metadata
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from research_swarm.contracts.errors import UserError

OLDEST = (3, 9)
_SITES = ("site-packages", "dist-packages")
_QUESTION = """import json, platform, sys
print("\\n" + json.dumps([platform.python_version(), sys.executable, sys.prefix, sys.base_prefix, sys.path[1:]]))"""


@dataclass(frozen=True)
class BasePython:
    version: str
    executable: Path
    prefix: Path
    sites: list[Path]
    """The folders of its packages."""
    folders: list[Path] = field(default_factory=list)
    """What a sandbox must show for it to work. The engine's own are always shown."""
    is_users: bool = False

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")[:2]))


@cache
def base_python(given: str | None) -> BasePython:
    """`given` is an environment's folder or its interpreter. Raises `UserError` if it is neither."""
    if not given:
        sites = [Path(entry) for entry in sys.path if entry.endswith(_SITES)]
        return BasePython(platform.python_version(), Path(sys.executable), Path(sys.prefix), sites)
    program = Path(given, "bin/python") if Path(given).is_dir() else Path(given)
    fix = "Give --python the folder of a virtual or conda environment, or its bin/python."
    try:
        # -B, since the environment is never changed; -E, since no variable of the user's reaches a job.
        done = subprocess.run(
            [program, "-E", "-B", "-c", _QUESTION], capture_output=True, stdin=subprocess.DEVNULL, cwd="/", timeout=60
        )
        version, executable, prefix, base_prefix, path = json.loads(done.stdout.splitlines()[-1])
    except OSError as error:
        raise UserError(f"{program} cannot be run: {error.strerror}. {fix}") from None
    except (subprocess.TimeoutExpired, ValueError, IndexError, TypeError):
        raise UserError(f"{program} does not answer as a Python does. {fix}") from None
    sites = [Path(entry) for entry in path if entry.endswith(_SITES)]
    folders = {Path(prefix), Path(base_prefix), *map(Path, path), *_editable(sites)}
    shown = [f for f in folders if f.exists() and not Path.home().resolve().is_relative_to(f.resolve())]
    outermost = sorted(f for f in shown if f.is_symlink() or not any(parent in shown for parent in f.parents))
    found = BasePython(version, Path(executable), Path(prefix), sites, outermost, is_users=True)
    if found.release < OLDEST:
        raise UserError(f"{program} is Python {version}, and --python needs {OLDEST[0]}.{OLDEST[1]} or later.")
    return found


def distributions(sites: Iterable[Path]) -> dict[str, tuple[str, Path]]:
    """Each package's version and the folder of its metadata, by name. An earlier site hides a later one."""
    found: dict[str, tuple[str, Path]] = {}
    for site in sites:
        # The folder's name gives both, at a hundredth of the cost of parsing each package's metadata.
        for info in sorted(site.glob("*.dist-info")):
            name, _, version = info.stem.partition("-")
            found.setdefault(canonicalize_name(name), (version, info))
        for info in sorted(site.glob("*.egg-info")):
            about = importlib.metadata.PathDistribution(info).metadata.json
            found.setdefault(canonicalize_name(str(about.get("name", info.stem))), (str(about.get("version")), info))
    return found


def _editable(sites: Iterable[Path]) -> Iterator[Path]:
    """The source folders of the packages that were installed with `pip install -e`."""
    for record in (path for site in sites for path in site.glob("*.dist-info/direct_url.json")):
        origin = json.loads(record.read_bytes()) if os.access(record, os.R_OK) else {}
        if origin.get("dir_info", {}).get("editable"):
            yield Path(unquote(urlsplit(origin["url"]).path))
