"""How numbers are printed. `verify` compares what this gives with what a stored run printed, so it must not change."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain

from research_swarm.contracts.errors import Refusal

DIVERGED = "diverged"


def number(value: float | None) -> str:
    """Four significant digits, with an exponent only where it would be hard to read without."""
    if value is None:
        return DIVERGED
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def exact(value: float) -> str:
    """A number that somebody stated, which rounding would misquote."""
    return f"{value:.15g}"


def require_format(spec: str) -> None:
    if not re.fullmatch(r"\+?,?(\.\d{1,2})?[feg%]?", spec):
        raise Refusal(f"{spec!r} is not a format. Use one such as .3f, .1%, .2e or ,.0f, or none.")


def shared_format(values: Iterable[float]) -> str:
    """One format for a column: four significant digits of its greatest value, and at least two of its least."""
    sizes = [abs(value) for value in values if value]
    if all(size < 1e7 and size == int(size) for size in sizes):
        return ".0f"
    most, least = (math.floor(math.log10(size)) for size in (max(sizes), min(sizes)))
    decimals = max(0, 3 - most, 1 - least)
    return f".{decimals}f" if decimals <= 6 and max(most, 0) + decimals <= 7 else ".2e"


def stated_format(values: Iterable[float], ours: str) -> str:
    """One format for a column of a paper's values, which rounds none, and is of the kind of ours."""
    stated = [Decimal(exact(value)).normalize() for value in values]
    if ours.endswith("e"):
        return f".{max((len(value.as_tuple().digits) for value in stated), default=1) - 1}e"
    decimals = max((-int(value.as_tuple().exponent) for value in stated), default=0)
    return f".{max(0, decimals - 2)}%" if ours.endswith("%") else f"{',' * (',' in ours)}.{max(0, decimals)}f"


def apart(values: Sequence[float], bounds: Sequence[float] = ()) -> list[str]:
    """The values, with as many digits as it takes to keep their order, among themselves and against the bounds."""

    def order(numbers: Sequence[float]) -> list[int]:
        return [(a > b) - (a < b) for a in numbers for b in (*numbers, *bounds)]

    tries = chain([[*map(number, values)]], ([f"{v:.{digits}g}" for v in values] for digits in range(5, 18)))
    return next(texts for texts in tries if order([*map(float, texts)]) == order(values))
