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


def as_stated(value: float, ours: str) -> str:
    """A paper's value, with no digit added or lost, in the style of the format `ours`."""
    digits = Decimal(exact(value)).normalize()
    if ours.endswith("%"):
        return f"{digits:%}"
    return f"{digits:{',' * (',' in ours)}f}" if not ours.endswith("e") and "e" not in exact(value) else f"{digits:e}"


def to_digits_of(mean: str, spread: float) -> str:
    """A spread with the decimals of the printed mean, or with its first digit where those would show only zeros."""
    if "e" in mean:
        return f"{spread:.1e}"
    percent = mean.endswith("%")
    decimals, scaled = len(mean.rstrip("%").partition(".")[2]), spread * (100 if percent else 1)
    text = f"{scaled:{',' * (',' in mean)}.{decimals}f}"
    return (text if text.strip("0.") else f"{scaled:.1g}") + "%" * percent


def apart(values: Sequence[float], bounds: Sequence[float] = ()) -> list[str]:
    """The values, with as many digits as it takes to keep their order, among themselves and against the bounds."""

    def order(numbers: Sequence[float]) -> list[int]:
        return [(a > b) - (a < b) for a in numbers for b in (*numbers, *bounds)]

    tries = chain([[*map(number, values)]], ([f"{v:.{digits}g}" for v in values] for digits in range(5, 18)))
    return next(texts for texts in tries if order([*map(float, texts)]) == order(values))
