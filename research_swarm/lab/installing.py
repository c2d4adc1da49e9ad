"""Installs packages on top of a base, without replacing any of the base's.

uv sees only what lies in the environment itself. So for the time of an installation each package of the base has a
stand-in there, which is its metadata alone, and a constraint holds it to its version.
"""

import importlib.metadata
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from uv import find_uv_bin

from research_swarm.contracts.errors import Refusal
from research_swarm.lab.base_python import distributions
from research_swarm.lab.environment import Environment
from research_swarm.store import files

_MARK = "STAND-IN"


@contextmanager
def installer(environment: Environment, requirements: Sequence[str], options: Sequence[str]) -> Iterator[list[str]]:
    """The command that installs the requirements, to be run in the environment's folder while the context lasts.

    A requirement may name another version of one of the engine's packages, but never of one of the user's.
    """
    named = {str(canonicalize_name(Requirement(line).name)): line for line in requirements}
    if environment.base.is_users and (clash := min(named.keys() & environment.inherited.keys(), default=None)):
        raise Refusal(
            f"{named[clash]} cannot be had: the user's environment has {clash} {environment.inherited[clash][0]}, "
            "which is never replaced. Ask for that version, or for none."
        )
    kept = environment.inherited.keys() - named.keys() - distributions([environment.site]).keys()
    try:
        pins = [pin for name in sorted(kept) if (pin := _stand_in(environment, name))]
        files.write(environment.folder / "kept.txt", "\n".join(pins))
        options = [*options, "--no-cache", "--python", str(environment.python), "--constraints", "kept.txt"]
        yield [find_uv_bin(), "pip", "install", *options, "--", *requirements]
    finally:
        remove_stand_ins(environment)


def remove_stand_ins(environment: Environment) -> None:
    for mark in environment.site.glob(f"*.dist-info/{_MARK}"):
        shutil.rmtree(mark.parent)


def _stand_in(environment: Environment, name: str) -> str | None:
    """Returns the package's constraint. Of its needs only the extras' are told, since the base works as it is."""
    version, info = environment.inherited[name]
    with suppress(InvalidVersion):
        version, package = str(Version(version)), importlib.metadata.PathDistribution(info)
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Provides-Extra: {extra}" for extra in package.metadata.get_all("Provides-Extra") or ()]
        lines += [f"Requires-Dist: {need}" for need in package.requires or () if "extra ==" in need]
        folder = environment.site / f"{name.replace('-', '_')}-{version}.dist-info"
        files.write(folder / _MARK, "")
        files.write(folder / "METADATA", "\n".join(lines) + "\n")
        return f"{name}=={version}"
    return None
