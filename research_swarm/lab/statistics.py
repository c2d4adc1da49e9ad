"""Intervals over seeds, and what an interval says of a target."""

import math
import statistics
from collections.abc import Sequence
from fractions import Fraction

from research_swarm.contracts.results import Metric, Verdict

ALPHA = 0.05
ENOUGH_TO_SEE_A_SPREAD = 5


def summarize(values: Sequence[float | None], receipts: Sequence[str] = (), supplied: bool = False) -> Metric:
    """The mean with its 95% t interval. One value has no interval, and values of which one diverged have no mean."""
    finite = [value for value in values if value is not None]
    mean, low, high = statistics.mean(finite) if len(finite) == len(values) else None, None, None
    if mean is not None and len(values) > 1:
        half = t_quantile(len(values), ALPHA) * statistics.stdev(finite) / math.sqrt(len(values))
        low, high = mean - half, mean + half
    return Metric(mean=mean, low=low, high=high, values=list(values), receipts=list(receipts), supplied=supplied)


def t_quantile(seeds: int, alpha: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(seeds - 1, 1 - alpha / 2))


def ordinary(values: Sequence[float]) -> list[float]:
    """The values, less one that lies so far from the others that it dominates their mean."""
    if len(values) >= ENOUGH_TO_SEE_A_SPREAD:
        middle = statistics.median(values)
        *rest, far = sorted(values, key=lambda value: abs(value - middle))
        if abs(far - middle) > 10 * (max(rest) - min(rest)) and not math.isclose(far, middle):
            return rest
    return list(values)


def dominance(values: Sequence[float], mean: str = "the mean") -> str:
    """A sentence if one seed dominates the mean, and otherwise nothing."""
    if len(rest := ordinary(values)) == len(values):
        return ""
    far = next(value for value in values if value not in rest)
    others = f"the other {len(rest)} lie between {min(rest):.6g} and {max(rest):.6g}"
    return f"One seed, at {far:.6g}, dominates {mean}; {others}."


def compare(low: float, high: float, relation: str, target: float, tolerance: float = 0.0) -> Verdict:
    """`supported` when the whole interval meets the target, `contradicted` when none of it does."""
    # As the decimals that people read: in binary, 0.07 is not within 0.005 of 0.065.
    first, last, goal, room = (Fraction(repr(float(number))) for number in (low, high, target, tolerance))
    if relation == "less":
        whole, none = last < goal, first >= goal
    elif relation == "greater":
        whole, none = first > goal, last <= goal
    else:
        whole, none = goal - room <= first and last <= goal + room, last < goal - room or first > goal + room
    return "supported" if whole else "contradicted" if none else "inconclusive"
