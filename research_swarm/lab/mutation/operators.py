"""Small mutations, of the kind that a typing mistake makes: another operator, a constant off by one."""

import ast
import copy
import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from research_swarm.lab.mutation.mutants import Mutant, replaced
from research_swarm.lab.mutation.symbols import Symbol

T = TypeVar("T")
_OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.FloorDiv: ast.Mult, ast.Pow: ast.Mult,
    ast.Mod: ast.FloorDiv, ast.LShift: ast.RShift, ast.RShift: ast.LShift, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitOr, ast.And: ast.Or, ast.Or: ast.And, ast.USub: ast.UAdd, ast.Lt: ast.GtE, ast.LtE: ast.Gt,
    ast.Gt: ast.LtE, ast.GtE: ast.Lt, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In,
}  # fmt: skip
_PAIRS = (("min", "max"), ("argmin", "argmax"), ("minimum", "maximum"), ("any", "all"), ("floor", "ceil"))
_NAMES = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}}
_NOT_BEHAVIOUR = ("annotation", "returns", "decorator_list")
_COMMENT_OR_STRING = r"""(?P<inert>//.*|#.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*")"""
_TOKEN = re.compile(rf"{_COMMENT_OR_STRING}|(?<![\w.])\d+(?:\.\d+)?(?![\w.])|(?<![-+*/<>=])[-+*/](?![-+*/>])|[=!]=")
_TOKENS = {"+": "-", "-": "+", "*": "+", "/": "*", "==": "!=", "!=": "=="}


def operator_mutants(symbol: Symbol, most: int) -> Iterator[Mutant]:
    """Up to `most`, spread over the symbol's body."""
    for site in spread([node for node in _behaviour(symbol.node) if _mutate(copy.copy(node))])[:most]:
        _mutate(twin := copy.copy(site))
        change = f"`{ast.unparse(site)[:60]}` to `{ast.unparse(twin)[:60]}`"
        with replaced(site, **vars(twin)):
            text = ast.unparse(symbol.tree)
        yield Mutant(symbol.file, text, f"{symbol.file}:{getattr(site, 'lineno', 0)}: {change}")


def text_mutants(file: str, text: str) -> Iterator[Mutant]:
    """For other languages. Many will not compile, which costs only time."""
    for match in spread([match for match in _TOKEN.finditer(text) if not match["inert"]]):
        new = _TOKENS.get(match[0]) or str((float if "." in match[0] else int)(match[0]) + 1)
        yield Mutant(file, f"{text[: match.start()]}{new}{text[match.end() :]}", f"{file}: `{match[0]}` to `{new}`")


def spread(items: Sequence[T]) -> list[T]:
    """In an order of which every beginning covers the whole evenly."""
    return [items[index] for index in sorted(range(len(items)), key=lambda index: index * 0.6180339887 % 1)]


def _behaviour(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            skipped = name in _NOT_BEHAVIOUR or isinstance(child, ast.Raise | ast.Assert | ast.JoinedStr)
            if isinstance(child, ast.AST) and not skipped:
                yield from _behaviour(child)


def _mutate(node: ast.AST) -> bool:
    """Changes the node in place, if it is of a kind that can be."""
    match node:
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp() | ast.UnaryOp() if type(node.op) in _OPERATORS:
            node.op = _OPERATORS[type(node.op)]()
        case ast.Compare(ops=[first, *others]) if type(first) in _OPERATORS:
            node.ops = [_OPERATORS[type(first)](), *others]
        case ast.Constant(value=bool() as truth):
            node.value = not truth
        case ast.Constant(value=int() | float() as number):
            node.value = number + 1
        case ast.Call(func=ast.Name(id=name)) if name in _NAMES:
            node.func = ast.Name(_NAMES[name])
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in _NAMES:
            node.func = ast.Attribute(owner, _NAMES[name])
        case _:
            return False
    return True
