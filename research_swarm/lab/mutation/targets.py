"""What there is to alter or watch in the code."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from research_swarm.contracts.errors import Refusal
from research_swarm.lab.mutation.stubs import why_stub
from research_swarm.lab.mutation.symbols import Function, Symbol, is_test_file, members, module
from research_swarm.store import files


def targets_of(symbol: Symbol) -> Iterator[Symbol]:
    """The symbol itself or, for a class or a module, its functions. Stubs are left out: they compute nothing."""
    if isinstance(symbol.node, ast.ClassDef | ast.Module):
        for member in members(symbol):
            computes = isinstance(member.node, Function | ast.ClassDef)
            if computes or isinstance(getattr(member.node, "value", None), ast.Lambda):
                yield from targets_of(member)
    elif not why_stub(symbol):
        yield symbol


def source_modules(workspace: Path) -> Iterator[Symbol]:
    """The Python files of `code/` that are not tests and can be parsed."""
    for name in files.walk(workspace / "code"):
        if name.endswith(".py") and not is_test_file(workspace, name):
            with suppress(Refusal):
                yield module(workspace, name)
