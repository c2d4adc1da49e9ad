"""What a placeholder stands for: a measured mean, a number from a paper, or arithmetic on them."""

import ast
import math
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from statistics import median, stdev
from typing import TYPE_CHECKING

from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.results import Metric
from research_swarm.report.exhibits.layout import EXAMPLES, is_exhibit
from research_swarm.report.numbers import DIVERGED, exact, number, require_format

if TYPE_CHECKING:
    from research_swarm.report.run_values import RunValues

PARTS = ("mean", "low", "high", "std", "median", "min", "max", "sum", "diverged")
"""What may follow a metric's name and a dot."""
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_GRAMMAR = "Use the names of metrics and claims, with + - * /, brackets and whole numbers."
_ARITHMETIC = re.compile(r"[-+*/()]|[0-9]{1,12}")
_IN_CONDITIONS = re.compile(r"[-+*/()]|abs|(\d{1,12}\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
"""A condition prints no number, so it may hold any."""


@dataclass(frozen=True)
class Quantity:
    """A number that prose may name. It comes from one of our metrics, a paper's claim, or a planned hypothesis."""

    value: float | None
    """None if it diverged."""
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
    """The one whose target, tolerance or verdict it is, if it is no more than that."""
    checked: str = ""
    """For words that the engine checked or chose, what they rest on."""
    stated: bool = False
    """Whether it is a number that the writer only states."""


def parts_of(metric: Metric) -> dict[str, float | None]:
    """Those of `PARTS` that it has. If a seed diverged, so does each but their count: the other seeds would flatter."""
    values = [value for value in metric.values if value is not None]
    diverged = {"diverged": float(len(metric.values) - len(values))}
    if metric.mean is None:
        return dict.fromkeys(PARTS) | diverged
    spread = {"low": metric.low, "high": metric.high, "std": stdev(values)} if len(values) > 1 else {}
    order = {"median": median(values), "min": min(values), "max": max(values)}
    return {"mean": metric.mean, "sum": sum(values), **spread, **order, **diverged}


def fill(placeholder: str, known: Mapping[str, Quantity], more: "RunValues | None" = None) -> Filled:
    """Works out what stands between the braces, with `more` for selectors. Raises `Refusal` with what to write."""
    if is_exhibit(placeholder):
        raise Refusal(
            "A table or a plot cannot stand in a heading, a cell, a caption or emphasis. Give it a paragraph."
        )
    expression, spec = placeholder, ""
    if placeholder not in known and ":" in placeholder:
        before, _, after = placeholder.rpartition(":")
        if "]" not in after and not any(":" in name and placeholder.endswith(name) for name in known):
            expression, spec = before.strip(), after.strip()
    require_format(spec)
    words = _words(expression, known, more)
    if not (used := [word for word in words if isinstance(word, Quantity)]):
        raise Refusal(f"It names no metric or claim. {_GRAMMAR}")
    alone = used[0] if len(words) == len(used) == 1 else None
    if not alone and any(quantity.hypothesis for quantity in used):
        raise Refusal("A target or a tolerance stands alone, with a format such as :.0% if need be.")
    value, plain = _evaluate(words), exact if alone and not alone.metric else number
    return Filled(
        text=DIVERGED if value is None else format(value, spec) if spec else plain(value),
        metrics=tuple(dict.fromkeys(quantity.metric for quantity in used if quantity.metric)),
        claims=tuple(dict.fromkeys(quantity.claim for quantity in used if quantity.claim)),
        hypothesis=alone.hypothesis if alone else "",
    )


def evaluate(side: str, known: Mapping[str, Quantity], more: "RunValues") -> tuple[float | None, list[Quantity]]:
    """The value of one side of a comparison, with the quantities in it."""
    words = _words(re.sub(r"(?<![\w.])([\d.]+)%", r"(\1 / 100)", side), known, more, _IN_CONDITIONS)
    return _evaluate(words), [word for word in words if isinstance(word, Quantity)]


def _words(
    expression: str, known: Mapping[str, Quantity], more: "RunValues | None", plain: re.Pattern[str] = _ARITHMETIC
) -> list[Quantity | str]:
    """Quantities, and the operators and numbers that `plain` matches."""
    names: list[str] = []
    words = _split(expression, known, names)
    if more and not all(word in known or plain.fullmatch(word) for word in words):
        words = _split(expression, known, names := more.names())
    found: list[Quantity | str] = []
    for word in words:
        if word in known or plain.fullmatch(word):
            found.append(known.get(word, word))
        elif more and {word, word.partition("[")[0], word.rpartition(".")[0]} & {*names}:
            found.append(more.quantity(word))
        else:
            raise Refusal(_unknown(word, known, names))
    return found


def _split(expression: str, known: Iterable[str], selectable: Iterable[str]) -> list[str]:
    # A metric may be called `top-1` or `val/loss`, so names are matched before operators, the longest first.
    ending = r"(?:\[[^\[\]]*\])?(?:\.\w+)?"
    forms = {name: ending for name in selectable if name in expression}
    forms = {name: "" for name in known if name in expression} | forms
    names = [rf"{re.escape(name)}{forms[name]}(?![\w.#\[])" for name in sorted(forms, key=len, reverse=True) if name]
    return re.findall(
        "|".join([*names, r"\d[\d.]*[eE][-+]\d+", rf"(?:[\w.#-]*#\w+|[\w.]+){ending}", r"\S"]), expression
    )


def _evaluate(words: list[Quantity | str]) -> float | None:
    used = {f"v{place}": word.value for place, word in enumerate(words) if isinstance(word, Quantity)}
    source = " ".join(word if isinstance(word, str) else f"v{place}" for place, word in enumerate(words))
    try:
        value = _compute(
            ast.parse(source, mode="eval").body, {k: math.nan if v is None else v for k, v in used.items()}
        )
    except SyntaxError:
        raise Refusal(f"It cannot be read as arithmetic. {_GRAMMAR}") from None
    except ZeroDivisionError:
        raise Refusal("It divides by zero. Give the values separately.") from None
    if None in used.values():
        return None
    if not math.isfinite(value):
        raise Refusal("Its value is too large to print. Give the values separately.")
    return value


def _compute(node: ast.expr, used: Mapping[str, float]) -> float:
    match node:
        case ast.Name(id=name) if name in used:
            return used[name]
        case ast.Constant(value=int(value) | float(value)):
            return float(value)
        case ast.Call(func=ast.Name(id="abs"), args=[inner]):
            return abs(_compute(inner, used))
        case ast.UnaryOp(op=ast.USub()):
            return -_compute(node.operand, used)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return float(_OPERATORS[type(node.op)](_compute(node.left, used), _compute(node.right, used)))
    raise SyntaxError


def _unknown(word: str, known: Mapping[str, Quantity], selectable: list[str]) -> str:
    if word in EXAMPLES:
        return f"A {word} needs a metric and its coordinates, as in {EXAMPLES[word]}."
    word, what = word.partition("[")[0] or word, "a claim with a value" if "#" in word else "a measured metric"
    if word in known:
        return f"{word} has no coordinates. Write it without brackets."
    if close := get_close_matches(word, [*known, *selectable], n=1, cutoff=0.8):
        return f"{word} is not {what}. Did you mean {close[0]}?"
    names = [name for name, quantity in known.items() if name in (quantity.metric, quantity.claim)]
    names = list(dict.fromkeys([*names, *selectable]))
    usable = f"You can use: {listing(names, 40)}." if names else "This run has no values, so say it without one."
    return f"{word} is not {what}. {usable}"
