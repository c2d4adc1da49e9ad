"""A run's own Python environment. It sees the packages of its base, and holds those that are installed on top."""

import importlib.metadata
import os
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.lab.base_python import base_python, distributions
from research_swarm.store import files

_PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
"""Pure Python, and so lent from the engine to a base that lacks them."""


class Environment:
    def __init__(self, folder: Path, python: str | None = None) -> None:
        """`python` names the base, which by default is the engine's own."""
        self.folder, self.base, self.python = folder, base_python(python), folder / "bin/python"
        self.site = folder / "lib/python{}.{}/site-packages".format(*self.base.release)
        self.inherited = distributions(self.base.sites)
        versions = {name: version for name, (version, _) in self.inherited.items()}
        self._origin = files.digest([str(self.base.prefix), self.base.version, str(folder), versions])
        self._lock = threading.Lock()

    def ensure(self) -> None:
        """Builds it, unless it stands already, in this place and on the base as that is now."""
        stamp = self.folder / "origin"
        with self._lock:
            if stamp.exists() and stamp.read_text() == self._origin:
                return
            shutil.rmtree(self.folder, ignore_errors=True)
            command = [find_uv_bin(), "venv", "--offline", "--no-config", "--no-cache", "--no-project", "--python"]
            done = subprocess.run([*command, self.base.executable.resolve(), self.folder], capture_output=True)
            if done.returncode:
                raise UserError(f"The run's Python environment could not be built: {os.fsdecode(done.stderr).strip()}")
            if self.base.is_users:
                self._join_users()
            else:
                files.write(self.site / "engine.pth", "".join(f"{site}\n" for site in self.base.sites))
            self._add_program("pytest", "-m pytest")
            files.write(stamp, self._origin)

    def _join_users(self) -> None:
        # `addsitedir` also obeys the base's own .pth files, on which editable installs depend.
        lines = (f"import site; site.addsitedir({str(site)!a})\n" for site in self.base.sites)
        files.write(self.site / "base.pth", "".join(lines))
        # As they stand, its scripts would start the base's interpreter, which does not see what is installed here.
        for script in (self.base.prefix / "bin").glob("*") if self.base.prefix != Path("/usr") else ():
            if script.is_file() and os.access(script, os.R_OK) and not (self.folder / "bin" / script.name).exists():
                with script.open("rb") as file:
                    if file.readline(500).startswith(b"#!%s/bin/python" % os.fsencode(self.base.prefix)):
                        self._add_program(script.name, shlex.quote(str(script)))
        if "pytest" not in self.inherited and self.base.release >= (3, 11):
            for package in (importlib.metadata.distribution(name) for name in _PYTEST if name not in self.inherited):
                names = [str(file) for file in package.files or () if file.parts[0] != ".."]
                files.copy(Path(str(package.locate_file(""))), names, self.site)

    def _add_program(self, name: str, arguments: str) -> None:
        files.write(self.folder / "bin" / name, f'#!/bin/sh\nexec "${{0%/*}}/python" {arguments} "$@"\n')
        (self.folder / "bin" / name).chmod(0o755)

    def variables(self) -> dict[str, str]:
        base = [self.base.prefix / "bin"] if self.base.is_users else []
        return {
            "PATH": os.pathsep.join([*map(str, [self.folder / "bin", *base]), os.environ.get("PATH", os.defpath)]),
            "VIRTUAL_ENV": str(self.folder),
            **({"CONDA_PREFIX": str(self.base.prefix)} if (self.base.prefix / "conda-meta").is_dir() else {}),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            # The engine's own pytest plug-ins are no part of the run.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p no:cacheprovider",
            "MPLBACKEND": "Agg",
        }

    def packages(self) -> dict[str, str]:
        """Name to version of all that can be imported, and of Python."""
        found = {name: version for name, (version, _) in (self.inherited | distributions([self.site])).items()}
        return dict(sorted((found | {"python": self.base.version}).items()))

    def missing(self, requirements: str) -> list[str]:
        """The lines of a requirements file that are not satisfied yet."""
        self.ensure()
        installed = self.packages()
        requirements += "" if "pytest" in installed else "\npytest"  # the engine's cannot be lent to an older Python
        return [
            str(wanted)
            for wanted in parse_requirements(requirements, self.base.version)
            if (version := installed.get(canonicalize_name(wanted.name))) is None
            or not wanted.specifier.contains(version, prereleases=True)
        ]


def parse_requirements(text: str, python: str | None = None) -> list[Requirement]:
    """Those that apply to this machine and version of Python. Options, paths and URLs bypass the index: no line may."""
    versions = {"python_full_version": python, "python_version": python.rpartition(".")[0]} if python else {}
    wanted = []
    for line in filter(None, (line.partition("#")[0].strip() for line in text.splitlines())):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            requirement = None
        if requirement is None or requirement.url:
            raise Refusal(f"requirements.txt has {line!r}. Give one package a line, by name, as in numpy>=2.")
        if requirement.marker is None or requirement.marker.evaluate(versions):
            wanted.append(requirement)
    return wanted
