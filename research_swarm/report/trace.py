"""Each requirement beside the part of the paper that it came from, its code and its tests."""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import TRACE, Plan, Requirement, Trace
from research_swarm.contracts.paper import Anchor
from research_swarm.report.sources import Sources
from research_swarm.store import handins
from research_swarm.store.run import Run

_MAX_LINES, _MAX_SCRIPT = 80, 20_000


@dataclass(frozen=True)
class Listing:
    name: str
    source: str
    """Empty if it was not found."""


@dataclass(frozen=True)
class Traced:
    requirement: Requirement
    anchor: Anchor | None
    image: str
    """The anchor's crop under the workspace, if it has one."""
    code: list[Listing]
    tests: list[Listing]
    noticed: int
    mutants: int
    unnoticed: list[str]
    doubts: list[str]
    """The checks of its code that failed or could not be made."""


def traced(run: Run, plan: Plan | None, sources: Sources) -> list[Traced]:
    """One for each requirement of the plan, linked or not."""
    trace = handins.load_if_valid(run.workspace, TRACE, Trace)
    found = []
    for requirement in plan.requirements if plan else ():
        links = [link for link in trace.links if link.requirement == requirement.id] if trace else []
        paper, _, label = requirement.source.partition("#")
        anchor = sources.papers[paper].find(label) if paper in sources.papers else None
        counts = [o.data for o in run.state.outcomes if o.subject == requirement.id and "mutants" in o.data]
        noticed, mutants = (sum(int(str(c.get(key, 0))) for c in counts) for key in ("noticed", "mutants"))
        unnoticed = [line for c in counts for line in str(c.get("unnoticed", "")).splitlines()]
        code = [listing(run.workspace, name) for name in dict.fromkeys(link.symbol for link in links)]
        tests = [listing(run.workspace, name) for name in dict.fromkeys(t for link in links for t in link.tests)]
        image = f"papers/{paper}/{anchor.image}" if anchor and anchor.image else ""
        own = [o for o in run.state.outcomes if o.subject == requirement.id and "symbol" in o.data]
        doubts = list(dict.fromkeys(outcome.message for outcome in own if outcome.status != "passed"))
        found.append(Traced(requirement, anchor, image, code, tests, noticed, mutants, unnoticed, doubts))
    return found


def script(workspace: Path, name: str) -> str:
    with suppress(Refusal):
        text = handins.read(workspace, name)
        return text if len(text) <= _MAX_SCRIPT else f"{text[:_MAX_SCRIPT]}\n… The file has the rest."
    return "Its source was not found."


def listing(workspace: Path, name: str) -> Listing:
    """The source of `file.py::Class.method` or a pytest id. In another language, the file from the symbol on."""
    file, _, symbol = name.partition("::")
    try:
        text = handins.read(workspace, f"code/{file.removeprefix('code/')}")
        lines = text.split("\n")
        if symbol and file.endswith(".py"):
            lines = lines[_definition(ast.parse(text), re.split(r"::|\.", re.split(r"[\[(]", symbol)[0]))]
        elif symbol and len(lines) > _MAX_LINES:
            lines = lines[next((number for number, line in enumerate(lines) if symbol in line), 0) :]
    except (Refusal, SyntaxError, ValueError, RecursionError):  # possible in a stage approved over its checks
        return Listing(name, "")
    rest = f"\n… and {len(lines) - _MAX_LINES} more lines" if len(lines) > _MAX_LINES else ""
    return Listing(name, dedent("\n".join(lines[:_MAX_LINES])).rstrip() + rest)


def _definition(module: ast.Module, path: list[str]) -> slice:
    found: ast.AST = module
    for name in path:
        # Of several in one scope the last is in force. Failing that, it is nested in a block, or inherited.
        nodes = [*reversed(list(ast.iter_child_nodes(found))), *ast.walk(found), *ast.walk(module)]
        found = next((node for node in nodes if _name(node) == name), module)
    if not isinstance(found, ast.stmt):
        return slice(0, 0)
    return slice(min(part.lineno for part in (found, *getattr(found, "decorator_list", ()))) - 1, found.end_lineno)


def _name(node: ast.AST) -> str:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""
