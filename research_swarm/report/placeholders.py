"""What a placeholder stands for: a measured mean, a number from a paper, or arithmetic on them."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from research_swarm.contracts.errors import Refusal

_FORMAT = re.compile(r"\+?,?(\.\d{1,2})?[feg%]?")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_GRAMMAR = "Use the names of metrics and claims, with + - * /, brackets and whole numbers."


@dataclass(frozen=True)
class Quantity:
    """A number that prose may name. It comes from one of our metrics, a paper's claim, or a planned hypothesis."""

    value: float
    metric: str = ""
    claim: str = ""
    hypothesis: str = ""


@dataclass(frozen=True)
class Filled:
    """A placeholder's printed value, and the metrics and claims that it came from."""

    text: str
    metrics: tuple[str, ...]
    claims: tuple[str, ...]
    hypothesis: str = ""
    """The one whose target or tolerance it is, if it is no more than that."""


def number(value: float | None) -> str:
    """Four significant digits, with an exponent only where it would be hard to read without."""
    if value is None:
        return "diverged"
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def exact(value: float) -> str:
    """A number that somebody stated, which rounding would misquote."""
    return f"{value:.15g}"


def fill(placeholder: str, known: Mapping[str, Quantity]) -> Filled:
    """Works out what stands between the braces. Raises `Refusal` with what to write instead."""
    expression, spec = placeholder, ""
    if placeholder not in known and ":" in placeholder:
        before, _, after = placeholder.rpartition(":")
        if not any(":" in name and placeholder.endswith(name) for name in known):
            expression, spec = before.strip(), after.strip()
    if not _FORMAT.fullmatch(spec):
        raise Refusal(f"{spec!r} is not a format. Use one such as .3f, .1%, .2e or ,.0f, or none.")
    value, used = _evaluate(expression, known)
    planned = known[expression].hypothesis if expression in known else ""
    if not planned and any(quantity.hypothesis for quantity in used):
        raise Refusal("A target or a tolerance stands alone, with a format such as :.0% if need be.")
    plain = exact if expression in known and not known[expression].metric else number
    return Filled(
        text=format(value, spec) if spec else plain(value),
        metrics=tuple(dict.fromkeys(quantity.metric for quantity in used if quantity.metric)),
        claims=tuple(dict.fromkeys(quantity.claim for quantity in used if quantity.claim)),
        hypothesis=planned,
    )


def _evaluate(expression: str, known: Mapping[str, Quantity]) -> tuple[float, list[Quantity]]:
    # A metric may be called `top-1` or `val/loss`, so names are matched before operators, the longest first.
    names = [rf"{re.escape(name)}(?![\w.#])" for name in sorted(known, key=len, reverse=True) if name]
    used: dict[str, Quantity] = {}
    words = []
    for word in re.findall("|".join([*names, r"[\w.#-]*#\w+", r"[\w.]+", r"\S"]), expression):
        if word in known:
            words.append(variable := f"v{len(used)}")
            used[variable] = known[word]
        elif re.fullmatch(r"[-+*/()]|[0-9]{1,12}", word):
            words.append(word)
        else:
            raise Refusal(_unknown(word, known))
    if not used:
        raise Refusal(f"It names no metric or claim. {_GRAMMAR}")
    try:
        value = _compute(ast.parse(" ".join(words), mode="eval").body, used)
    except SyntaxError:
        raise Refusal(f"It cannot be read as arithmetic. {_GRAMMAR}") from None
    except ZeroDivisionError:
        raise Refusal("It divides by zero. Give the values separately.") from None
    if not math.isfinite(value):
        raise Refusal("Its value is too large to print. Give the values separately.")
    return value, list(used.values())


def _compute(node: ast.expr, used: Mapping[str, Quantity]) -> float:
    match node:
        case ast.Name(id=name):
            return used[name].value
        case ast.Constant(value=int(value)):
            return float(value)
        case ast.UnaryOp(op=ast.USub()):
            return -_compute(node.operand, used)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return float(_OPERATORS[type(node.op)](_compute(node.left, used), _compute(node.right, used)))
    raise SyntaxError


def _unknown(word: str, known: Mapping[str, Quantity]) -> str:
    what = "a claim with a value" if "#" in word else "a measured metric"
    if close := get_close_matches(word, known, n=1, cutoff=0.8):
        return f"{word} is not {what}. Did you mean {close[0]}?"
    names = [name for name, quantity in known.items() if name in (quantity.metric, quantity.claim)]
    usable = f"You can use: {', '.join(names[:40])}." if names else "This run has no values, so say it without one."
    return f"{word} is not {what}. {usable}"
