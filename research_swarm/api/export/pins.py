"""The packages that exported code needs, in the versions with which it ran."""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.contracts.handins import REQUIREMENTS
from research_swarm.lab.copies import SOURCES
from research_swarm.lab.environment import Environment, parse_requirements
from research_swarm.lab.requirements import requirements_of
from research_swarm.store import files
from research_swarm.store.run import Run


def pinned(run: Run, versions: Mapping[str, str]) -> list[str]:
    """What the run lists or imports, and what those always need. `versions` are a receipt's, if there is one.

    A run also sees the engine's packages, so its code may work with one that it does not list.
    """
    try:
        environment = Environment(run.private / "env", run.state.settings.python)
    except UserError:  # the user's environment is gone, and the receipts still have its versions
        environment = Environment(run.private / "env")
    versions = versions or environment.packages()
    found = reversed(list(distributions(path=[*map(str, [environment.site, *environment.base.sites])])))
    installed = {str(canonicalize_name(package.name)): package for package in found if package.name}
    listed = {str(canonicalize_name(one.name)): one for one in _listed(run)}
    imported = set(_imported(run))
    waiting = ["pytest", *listed, *(name for name, package in installed.items() if imported & _modules(package))]
    lines: dict[str, str] = {}
    while waiting:
        if (name := waiting.pop()) in lines or name == "research-swarm":
            continue
        extras = f"[{','.join(sorted(listed[name].extras))}]" if name in listed and listed[name].extras else ""
        lines[name] = f"{name}{extras}=={versions[name]}" if name in versions else str(listed.get(name, name))
        needs = map(Requirement, installed[name].requires or ()) if name in installed else ()
        waiting += [canonicalize_name(need.name) for need in needs if not need.marker]
    return sorted(lines.values())


def _listed(run: Run) -> Iterator[Requirement]:
    for name in files.walk(run.workspace, [REQUIREMENTS, "experiments/requirements.txt"]):
        with suppress(Refusal):  # the run went on without them, by an override
            yield from parse_requirements(requirements_of(run, name))


def _imported(run: Run) -> Iterator[str]:
    """The top-level modules from outside the run's own files."""
    names = [name for name in files.walk(run.workspace, SOURCES) if name.endswith(".py")]
    own = {part.removesuffix(".py") for name in names for part in PurePosixPath(name).parts[:3]}
    for name in names:
        with suppress(SyntaxError, ValueError, RecursionError):
            for node in ast.walk(ast.parse((run.workspace / name).read_bytes())):
                modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module and not node.level else []
                yield from {module.partition(".")[0] for module in modules} - own - sys.stdlib_module_names


def _modules(package: Distribution) -> set[str]:
    """Its record of files is read as text, since `Distribution.files` takes seconds over a whole environment."""
    paths = (line.partition(",")[0] for line in (package.read_text("RECORD") or "").splitlines())
    return {path.partition("/")[0].partition(".")[0] for path in paths if path.endswith((".py", ".so"))}
