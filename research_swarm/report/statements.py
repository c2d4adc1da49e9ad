"""Words that stand only if the values bear them out: `{{"is faster" if time[method=a] < time[method=b]}}`."""

import operator
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from research_swarm.contracts.errors import Refusal
from research_swarm.report.numbers import DIVERGED, apart
from research_swarm.report.placeholders import Filled, Quantity, evaluate

if TYPE_CHECKING:
    from research_swarm.report.run_values import RunValues

_WORDS = r"""(?:"([^"]*)"|'([^']*)'|“([^”]*)”)"""
_STATEMENT = re.compile(rf"{_WORDS}\s+if\s+(.+?)(?:\s+else\s+{_WORDS})?", re.DOTALL)
_TESTS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne, "≤": operator.le,
          "≥": operator.ge, "<": operator.lt, ">": operator.gt}  # fmt: skip
_OUTSIDE_BRACKETS = r"(?![^\[\]]*\])"
_NUMBER = re.compile(r"(?<![\w.#=|])(\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+)(%?)")
_EXAMPLE = '{{"is faster" if time[method=a] < time[method=b]}}'


def is_statement(placeholder: str) -> bool:
    return bool(re.match(rf"{_WORDS}\s+if\b", placeholder))


def check(placeholder: str, known: Mapping[str, Quantity], more: "RunValues") -> Filled:
    """Raises `Refusal`, with the values, if the statement is false."""
    if not (found := _STATEMENT.fullmatch(placeholder)):
        raise Refusal(f"Write a statement as {_EXAMPLE}.")
    condition, used, shown, holds = found[4], list[Quantity](), list[str](), True
    for comparison in re.split(rf"\s+and\s+{_OUTSIDE_BRACKETS}", condition):
        first, *pieces = re.split(rf"({'|'.join(_TESTS)}){_OUTSIDE_BRACKETS}", comparison)
        if not pieces:
            raise Refusal(f"Its condition compares nothing. Use <, <=, >, >= or ==, joined by `and`, as in {_EXAMPLE}.")
        sides = [evaluate(side, known, more) for side in (first, *pieces[1::2])]
        if not any(quantity.metric for _, quantities in sides for quantity in quantities):
            raise Refusal("Each comparison needs a measured value on one side.")
        values = [value for value, _ in sides if value is not None]
        if len(values) < len(sides):
            raise Refusal(f"A value in it {DIVERGED}, so it cannot be compared. Say that, or test its .diverged.")
        holds &= all(_TESTS[sign](*pair) for sign, pair in zip(pieces[::2], pairwise(values), strict=True))
        used += [quantity for _, quantities in sides for quantity in quantities]
        shown.append(" ".join(map(" ".join, zip(apart(values), [*pieces[::2], ""], strict=True))).strip())
    choices = [one for one in (found.group(1, 2, 3) if holds else found.group(5, 6, 7)) if one is not None]
    if not choices:
        raise Refusal(f"It is false: the values give {' and '.join(shown)}. Say what they show.")
    _require_tested(words := choices[0], condition)
    metrics = tuple(dict.fromkeys(quantity.metric for quantity in used if quantity.metric))
    return Filled(words, metrics, (), checked=f"{condition}: {' and '.join(shown)}{'' if holds else ' is false'}")


def _require_tested(words: str, condition: str) -> None:
    """A decimal or a percentage in the words looks checked, so it has to be one that the condition tests."""
    tested = {float(number) for number, _ in _NUMBER.findall(condition)}
    tested |= {round(scaled, 12) for n in tested for scaled in (100 * n, 100 * abs(1 - n))}
    for number, percent in _NUMBER.findall(words):
        if (percent or not number.rstrip(".").isdigit()) and float(number) not in tested:
            raise Refusal(f"Its words give {number}{percent}, which its condition does not test.")
