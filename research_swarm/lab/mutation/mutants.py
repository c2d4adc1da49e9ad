"""Mutants that alter what a function gives, and the same rewriting used only to watch for calls."""

import ast
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from research_swarm.lab.mutation.symbols import Function, Symbol, own_nodes

_FOLDER = "<the probe's folder>"
# Found by path, since a command may set its own PYTHONPATH, and an import may not precede `from __future__`.
_PROBE = f"(__import__('sys').path.append({_FOLDER!r}) or __import__('swarm_probe'))"
FOR_TESTS = ("larger", "smaller", "reversed", "part 0", "inverse", "uniform", "part 1", "part 2", "part 3", "part 4")
FOR_EXPERIMENTS = ("larger", "erratic", "smaller", "negated", "reversed", "part 0")
OF_SIZE = ("thinner", "shorter")
"""For a requirement of shape, and a metric that counts."""


@dataclass(frozen=True)
class Mutant:
    file: str
    """Under `folder`."""
    text: str
    description: str = ""
    target: str = ""
    """The symbol whose result it alters, if it does."""
    folder: str = "code"

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.file}"

    def text_with(self, probe: Path) -> str:
        return self.text.replace(repr(_FOLDER), repr(str(probe)))

    def apply(self, root: Path, probe: Path) -> None:
        """Writes the mutant into a copy of the code. `probe` is what `add_probe` returned."""
        file = root / self.path
        file.chmod(file.stat().st_mode | 0o200)
        file.write_text(self.text_with(probe), encoding="utf-8")


def add_probe(root: Path) -> Path:
    """Puts the probe, and its empty log, into a copy. Returns their folder."""
    folder = root / ".probe"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("probe.py"), folder / "swarm_probe.py")
    (folder / "log").touch()
    return folder


def alterations(targets: Sequence[Symbol], kinds: Sequence[str]) -> Iterator[Mutant]:
    """The changes most likely to be noticed come first, for each target in turn."""
    changes = [_changes(target, kinds) for target in targets]
    for place in range(max(map(len, changes), default=0)):
        for target, own in zip(targets, changes, strict=True):
            if place < len(own):
                yield Mutant(target.file, _rewrite([target], own[place]), own[place], target.id)


def watched(targets: Sequence[Symbol], change: str = "none", *, as_script: bool = False) -> Mutant:
    """One file, in which calls of the targets are logged; `as_script`, so is running the file itself."""
    return Mutant(targets[0].file, _rewrite(targets, change, as_script), change)


def _changes(target: Symbol, changes: Sequence[str]) -> list[str]:
    if not isinstance(target.node, Function):
        return list(changes)
    nodes, state = list(own_nodes(target.node)), [f"state {change}" for change in changes]
    given = {ast.unparse(node.value) for node in nodes if isinstance(node, ast.Return) and node.value} - {"None"}
    lazy = isinstance(target.node, ast.AsyncFunctionDef) or any(isinstance(n, ast.Yield | ast.YieldFrom) for n in nodes)
    if lazy or given - {"self"}:
        return [*changes, *state[:2]]
    # Without its `__init__` an object only crashes, so there the state comes first.
    skip = ["skip, return self" if given else "skip"]
    return [*state, *skip] if target.node.name in ("__init__", "__post_init__") else [*skip, *state]


def _rewrite(targets: Sequence[Symbol], change: str, as_script: bool = False) -> str:
    tree = targets[0].tree
    with ExitStack() as undo:
        for target, node in ((target, target.node) for target in targets):
            altering = ast.parse(f"{_PROBE}.altering({target.id!r}, {change!r})", mode="eval").body
            if isinstance(node, Function):
                undo.enter_context(replaced(node, decorator_list=[*node.decorator_list, altering]))
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                undo.enter_context(replaced(node, value=ast.Call(altering, [node.value], [])))
        if as_script:
            marker = ast.parse(f"if __name__ == '__main__': {_PROBE}.note('called', {targets[0].file!r}, {change!r})")
            futures = [n for n, node in enumerate(tree.body, 1) if getattr(node, "module", "") == "__future__"]
            place = max(futures, default=int(ast.get_docstring(tree) is not None))
            undo.enter_context(replaced(tree, body=[*tree.body[:place], *marker.body, *tree.body[place:]]))
        return ast.unparse(tree)


@contextmanager
def replaced(node: ast.AST, **fields: object) -> Iterator[None]:
    """Changes a node for a while, at a small part of the cost of copying its tree."""
    before = dict(vars(node))
    vars(node).update(fields)
    try:
        yield
    finally:
        vars(node).update(before)
