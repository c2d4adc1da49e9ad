"""Whether a symbol is a stub: empty, raising `NotImplementedError`, or a constant whatever its arguments."""

import ast
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from research_swarm.lab.mutation.symbols import Function, Symbol, members, own_nodes

_PURE = {"float", "int", "str", "list", "dict", "set", "tuple", "round", "array", "zeros", "ones", "sqrt", "float64"}
_LIBRARIES = {"math", "np", "numpy"}
_TALK = ("print", "logging.", "logger.", "log.", "warnings.")


def why_stub(symbol: Symbol) -> str | None:
    """What makes it one, to follow "it"."""
    if isinstance(symbol.node, ast.ClassDef):
        return _class(symbol, symbol.node)
    if isinstance(symbol.node, Function):
        return _function(symbol.node, symbol.tree)
    value = getattr(symbol.node, "value", None)
    if isinstance(value, ast.Lambda) and _is_constant(value.body, {}):
        return f"returns {ast.unparse(value.body)[:60]} whatever its arguments"
    return "is empty" if isinstance(value, ast.Constant) and value.value in (None, ...) else None


def _class(symbol: Symbol, node: ast.ClassDef) -> str | None:
    methods = [member for member in members(symbol) if isinstance(member.node, Function)]
    if not methods:
        return "is empty" if not node.bases and all(map(_is_idle, node.body)) else None
    working = [method for method in methods if not why_stub(method)]
    # An `__init__` that computes may be the whole work; one that only stores its arguments is none.
    stores = [m for m in working if m.name.endswith(".__init__") and len(methods) > 1 and _only_stores(m.node)]
    return "has only methods that are stubs" if working == stores else None


def _only_stores(function: ast.AST) -> bool:
    return not any(isinstance(node, ast.Call | ast.BinOp | ast.For | ast.While) for node in ast.walk(function))


def _function(function: Function, tree: ast.Module) -> str | None:
    body = list(_reachable(function.body))
    if all(map(_is_idle, body)):
        return "is empty"
    nodes = [node for statement in body for node in (statement, *_inside(statement))]
    returns = [node.value or ast.Constant(None) for node in nodes if isinstance(node, ast.Return)]
    if isinstance(last := body[-1], ast.Raise) and "NotImplemented" in ast.unparse(last) and not returns:
        return "raises NotImplementedError"
    if not returns or any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return None
    known = _constants(function, _module_constants(tree))
    given = {ast.unparse(known.get(value.id, value) if isinstance(value, ast.Name) else value) for value in returns}
    if len(given) > 1 or not all(_is_constant(value, known) for value in returns):
        return None
    (constant,) = given
    falls_through = not isinstance(body[-1], ast.Return | ast.Raise) and _may_end(body[-1])
    # A function that works by its effects may well end with a fixed status.
    if falls_through or (constant in ("None", "True", "False", "0") and any(map(_has_effect, nodes))):
        return None
    return f"returns {constant[:60]} whatever its arguments"


def _inside(statement: ast.stmt) -> Iterator[ast.AST]:
    return iter(()) if isinstance(statement, Function | ast.ClassDef) else own_nodes(statement)


def _reachable(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if isinstance(statement, ast.Return | ast.Raise):
            return


def _may_end(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If) and statement.orelse:
        return _may_end(statement.body[-1]) or _may_end(statement.orelse[-1])
    return not isinstance(statement, ast.Return | ast.Raise)


def _is_idle(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Return(value=None | ast.Constant(value=None)):
            return True
        case ast.Expr(value=ast.Call(func=function, args=arguments)):
            return ast.unparse(function).startswith(_TALK) and all(isinstance(a, ast.Constant) for a in arguments)
    return False


def _has_effect(node: ast.AST) -> bool:
    stores = isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load)
    calls = isinstance(node, ast.Expr) and not _is_idle(node)
    return stores or calls or isinstance(node, ast.Raise | ast.Assert | ast.Global | ast.Nonlocal)


@lru_cache(maxsize=8)
def _module_constants(tree: ast.Module) -> dict[str, ast.expr]:
    return _constants(tree, {})


def _constants(scope: ast.AST, outer: dict[str, ast.expr]) -> dict[str, ast.expr]:
    """The names that are given one constant in the scope or around it, and cannot change after that."""
    known, inside = dict(outer), list(ast.walk(scope))
    names = [node for node in inside if isinstance(node, ast.Name)]
    stored = Counter(name.id for name in names if not isinstance(name.ctx, ast.Load))
    stored.update(node.arg for node in inside if isinstance(node, ast.arg))
    used = Counter(name.id for name in names)
    for node in own_nodes(scope):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                # A list that is used anywhere but in the one `return` may have been filled there.
                mutable = any(isinstance(n, ast.List | ast.Dict | ast.Set | ast.Call) for n in ast.walk(value))
                if stored[name] == 1 and _is_constant(value, known) and not (mutable and used[name] > 2):
                    known[name] = value
    return known


def _is_constant(value: ast.expr, known: dict[str, ast.expr]) -> bool:
    called = [node.func for node in ast.walk(value) if isinstance(node, ast.Call)]
    pure = all(ast.unparse(function).rpartition(".")[2] in _PURE for function in called)
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name) and node not in called}
    return pure and names <= known.keys() | _LIBRARIES | {"NotImplemented"}
