"""The small plot in a row of the verdict table: our intervals against the region in which the hypothesis holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from research_swarm.contracts.handins import Hypothesis
from research_swarm.contracts.results import Estimate, JudgedCell
from research_swarm.report.numbers import number

_MAX_DOTS, _MAX_INTERVALS = 50, 60


@dataclass(frozen=True)
class Strip:
    """Positions on an axis from 0 to 100."""

    region: tuple[float, float]
    """Where the hypothesis holds."""
    target: float
    intervals: list[tuple[float, ...]]
    """Each with its height in pixels, then its low end, its mean and its high end."""
    seeds: list[float]
    ticks: dict[float, str]
    """The least and the greatest value that is drawn, by position."""


def of_value(h: Hypothesis, ours: Estimate, seeds: Sequence[float | None], target: float, scale: float) -> Strip | None:
    """`scale` is what a relative tolerance is a share of."""
    margin = (h.tolerance or 0) * (abs(scale) if h.relative else 1)
    dots = [value for value in seeds[:_MAX_DOTS] if value is not None]
    return _strip(h, [_ends(ours)], dots, target, margin)


def of_cells(h: Hypothesis, cells: Sequence[JudgedCell]) -> Strip | None:
    """Each cell or step less its own target, as a share of it if the tolerance is one. Misses come first."""
    found, every = [], [step for cell in cells for step in cell.steps or [cell]]
    for cell in sorted(every, key=lambda cell: len(every) > _MAX_INTERVALS and cell.verdict == "supported"):
        if cell.target is not None and (scale := abs(cell.target) if h.relative else 1):
            origin = 0 if cell.difference else cell.target
            found.append([(end - origin) / scale for end in _ends(cell.difference or cell)])
    return _strip(h, found[:_MAX_INTERVALS], [], 0.0, h.tolerance or 0)


def _ends(estimate: Estimate) -> list[float]:
    if (mean := estimate.mean) is None:
        return []
    return [mean if end is None else end for end in (estimate.low, mean, estimate.high)]


def _strip(h: Hypothesis, intervals: list[list[float]], dots: list[float], target: float, room: float) -> Strip | None:
    if not (intervals := [ends for ends in intervals if ends]):
        return None
    margin = room if h.relation == "approx" else 0
    every = [target - margin, target + margin, *dots, *(end for ends in intervals for end in ends)]
    middle, width = min(every) / 2 + max(every) / 2, max(every) - min(every)

    def at(value: float) -> float:
        return round(50 + 80 * ((value - middle) / width), 1) if width else 50.0

    left = 0 if h.relation in ("less", "decreasing") else at(target - margin)
    right = 100 if h.relation in ("greater", "increasing") else at(target + margin)
    heights = [15.0] if dots else [round(4 + 28 * (i + 0.5) / len(intervals), 1) for i in range(len(intervals))]
    drawn = [(height, *map(at, ends)) for height, ends in zip(heights, intervals, strict=True)]
    ticks = {at(end): number(end) for end in (min(every), max(every))}
    return Strip((left, right), at(target), drawn, [at(dot) for dot in dots], ticks)
