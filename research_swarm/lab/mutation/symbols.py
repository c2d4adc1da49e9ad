"""Finds the symbol that a link names, without running any of the code."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import Link
from research_swarm.store import files, handins

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Symbol:
    """A module, class, function or assignment."""

    file: str
    """Under `code/`."""
    name: str
    node: ast.AST
    tree: ast.Module

    @property
    def id(self) -> str:
        return f"{self.file}::{self.name}" if self.name else self.file


def file_of(link: Link) -> str:
    """The file that a link names, under `code/`."""
    return PurePosixPath(link.symbol.partition("::")[0]).as_posix().removeprefix("code/")


def is_python(link: Link) -> bool:
    return file_of(link).endswith(".py")


def is_test_file(workspace: Path, name: str) -> bool:
    """Whether a file under `code/` belongs to the tests. A name alone does not say: `t_test.py` may be source."""
    path = PurePosixPath(name)
    if path.name == "conftest.py" or {"tests", "test"} & set(path.parts[:-1]):
        return True
    if not re.search(r"^tests?(_|$)|_test$", path.stem):
        return False
    text = files.regular_file(workspace, f"code/{name}").read_bytes()
    return b"def test" in text and (b"assert" in text or b"pytest" in text)


def module(workspace: Path, file: str) -> Symbol:
    try:
        tree = ast.parse(handins.read(workspace, f"code/{file}"))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise Refusal(f"code/{file} is not valid Python: {error}") from None
    return Symbol(file, "", tree, tree)


def find(workspace: Path, link: Link) -> Symbol:
    """Refuses a symbol that is not defined in its file, naming those that are."""
    symbol = top = module(workspace, file_of(link))
    for part in link.symbol.partition("::")[2].removesuffix("()").replace("::", ".").split("."):
        known = _inherited(symbol, top)
        if part not in known:
            where = f"{symbol.id} defines {listing(known)}"
            raise Refusal(f"{link.symbol} is missing: {where}. Link it where it is defined, as file.py::Class.method.")
        symbol = known[part]
    return symbol


def members(symbol: Symbol) -> Iterator[Symbol]:
    """What a module or a class defines."""
    for node in own_nodes(symbol.node) if isinstance(symbol.node, ast.Module | ast.ClassDef) else ():
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr())
            ):
                yield Symbol(symbol.file, f"{symbol.name}.{name}".lstrip("."), node, symbol.tree)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """All that is in a scope, but for the insides of the functions and classes in it."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, Function | ast.ClassDef | ast.Lambda):
            yield from own_nodes(child)


def _inherited(symbol: Symbol, top: Symbol) -> dict[str, Symbol]:
    """Members by name, with those of base classes in the same file. The last definition wins, as in Python."""
    known: dict[str, Symbol] = {}
    if isinstance(node := symbol.node, ast.ClassDef):
        bases = [ast.unparse(base) for base in node.bases]
        for other in members(top):
            if other.name in bases and isinstance(other.node, ast.ClassDef) and other.node.lineno < node.lineno:
                known |= _inherited(other, top)
    for member in members(symbol):
        decorators = [ast.unparse(decorator) for decorator in getattr(member.node, "decorator_list", [])]
        if not any(decorator.endswith((".setter", ".deleter")) for decorator in decorators):
            known[member.name.rpartition(".")[2]] = member
    return known
