"""A target that a paper gives by a formula, such as `1.04 / sqrt(m)`."""

import ast
import math
import operator
from collections.abc import Callable, Mapping

from research_swarm.contracts.errors import Refusal

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.Pow: math.pow, ast.USub: operator.neg,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., float]] = {"min": min, "max": max, "abs": abs, "ln": math.log}
_FUNCTIONS |= {name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "floor", "ceil")}
_CONSTANTS = {"pi": math.pi, "e": math.e}


def evaluate(formula: str, point: Mapping[str, object]) -> float:
    """Its names are the point's coordinates. Raises `Refusal` with what to write instead."""

    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.Name(id=name) if name in point or name in _CONSTANTS:
                return float(str(point.get(name, _CONSTANTS.get(name))))
            case ast.Name(id=name):
                raise Refusal(f"The formula has {name}. Put its value there, or list that coordinate in `each`.")
            case ast.BinOp() | ast.UnaryOp() if type(node.op) in _OPERATORS:
                parts = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
                return _OPERATORS[type(node.op)](*map(value, parts))
            case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _FUNCTIONS:
                return float(_FUNCTIONS[name](*map(value, node.args)))
        raise SyntaxError

    try:
        found = value(ast.parse(formula.replace("^", "**"), mode="eval").body)
    except (SyntaxError, TypeError):
        raise Refusal(f"Write the formula with + - * / ^, brackets and: {', '.join(_FUNCTIONS)}.") from None
    except (ArithmeticError, ValueError):
        return math.nan
    return found if math.isfinite(found) else math.nan
