"""What there is to alter or watch in the code."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from research_swarm.contracts.errors import Refusal
from research_swarm.lab.mutation.stubs import why_stub
from research_swarm.lab.mutation.symbols import Function, Symbol, is_test_file, members, module


def targets_of(symbol: Symbol) -> Iterator[Symbol]:
    """The symbol itself or, for a class or a module, its functions. Stubs are left out: they compute nothing."""
    if isinstance(symbol.node, ast.ClassDef | ast.Module):
        for member in members(symbol):
            computes = isinstance(member.node, Function | ast.ClassDef)
            if computes or isinstance(getattr(member.node, "value", None), ast.Lambda):
                yield from targets_of(member)
    elif not why_stub(symbol):
        yield symbol


class Code:
    """The Python source in `code/`. A file is parsed when it is first asked for, so unused ones cost nothing."""

    def __init__(self, workspace: Path) -> None:
        self._workspace, self._parsed = workspace, dict[str, list[Symbol]]()

    def of(self, file: str) -> list[Symbol]:
        """The module, then its targets. Empty for a test, another language, or a file that cannot be parsed."""
        if file not in self._parsed:
            self._parsed[file] = []
            with suppress(Refusal):
                if file.endswith(".py") and not is_test_file(self._workspace, file):
                    top = module(self._workspace, file)
                    self._parsed[file] = [top, *targets_of(top)]
        return self._parsed[file]

    def named(self, file: str, function: str) -> list[Symbol]:
        return [target for target in self.of(file)[1:] if target.name.rpartition(".")[2] == function]
