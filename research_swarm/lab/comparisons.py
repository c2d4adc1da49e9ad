"""What a hypothesis compares: at each of its cells, our series and the number or the series that it is held against."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, groupby, pairwise
from math import isnan

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.formulas import evaluate
from research_swarm.contracts.handins import Claim, Hypothesis
from research_swarm.contracts.points import Point, describe, label
from research_swarm.contracts.results import Metric
from research_swarm.lab.statistics import summarize
from research_swarm.lab.values import Selection, Series, Values

MAX_COMPARISONS = 5000
"""In one hypothesis: its cells, or the steps of its trends."""


@dataclass(frozen=True)
class Comparison:
    at: Point
    ours: Series | None
    target: float | Series | None
    """In a trend, the series at the step before."""
    missing: str = ""
    """If `ours` or `target` was not measured, what there is instead."""

    @property
    def sides(self) -> list[Series]:
        return [side for side in (self.ours, self.target) if isinstance(side, Series)]

    @property
    def number(self) -> float | None:
        """The target, or its mean."""
        return self.target.metric.mean if isinstance(self.target, Series) else self.target

    @property
    def goal(self) -> float:
        """What our values, or the paired differences, are held against."""
        return 0.0 if isinstance(self.target, Series) else self.target or 0.0

    @cached_property
    def difference(self) -> Metric | None:
        """Paired by seed. The value of a `once` job is a constant, which is paired with every seed."""
        ours, other = self.ours, self.target
        if not (ours and isinstance(other, Series)):
            return None
        longer = other if ours.once and not other.once else ours
        a, b = (dict(zip(longer.places if s.once else s.places, cycle(s.values))) for s in (ours, other))
        pairs = [(a[place], b[place], job) for place, job in zip(longer.places, longer.jobs, strict=True) if place in b]
        found = [None if x is None or y is None else x - y for x, y, _ in pairs]
        return (
            summarize(found, [job.receipt.id for *_, job in pairs], ours.supplied or other.supplied) if pairs else None
        )

    @property
    def is_tie(self) -> bool:
        """Whether the target is another series with the very same values."""
        return bool(self.ours and isinstance(self.target, Series) and self.ours.values == self.target.values)


def is_whole(series: Series, seeds: Sequence[int]) -> bool:
    """Whether no seed is missing, so that a failed one cannot be left out."""
    return not series.by_seed or len(series.values) == len(seeds)


def has_cells(hypothesis: Hypothesis, claims: Mapping[str, Claim]) -> bool:
    claim = claims.get(hypothesis.target_claim or "")
    return bool(hypothesis.each or hypothesis.is_trend or (claim and claim.cells))


def comparisons(hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim]) -> list[Comparison]:
    """There is at least one. Raises `Refusal` if a selector is ambiguous, or there are too many."""
    claim = claims.get(hypothesis.target_claim or "")
    if hypothesis.is_trend:
        found = _steps(hypothesis, values)
    else:
        found = _table_cells(hypothesis, values, claim) if claim and claim.cells else _cells(hypothesis, values, claim)
    if listed := list(found):
        return listed
    along = [hypothesis.along] if hypothesis.along else []
    lacking = [name for name in (*hypothesis.each, *along) if name not in values.coordinates(hypothesis.metric)]
    point = dict.fromkeys(lacking[:1], "last")
    return [Comparison({}, None, None, values.why_none(hypothesis.metric, point))]


def compared(hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim]) -> list[Comparison]:
    """As `comparisons`, but none if the hypothesis cannot be judged."""
    try:
        return comparisons(hypothesis, values, claims)
    except Refusal:
        return []


def compared_series(
    hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim], *, targets: bool = False
) -> list[Series]:
    """The series of the hypothesis's own metric, and with `targets` of the other."""
    both = targets or hypothesis.is_trend
    return [side for one in compared(hypothesis, values, claims) for side in one.sides if both or side is one.ours]


def _cells(hypothesis: Hypothesis, values: Values, claim: Claim | None) -> Iterator[Comparison]:
    other = hypothesis.target if isinstance(hypothesis.target, str) and not claim else None
    if hypothesis.formula:
        for at, ours in _select(hypothesis, values, hypothesis.each):
            value = evaluate(hypothesis.formula, {**values.parse(hypothesis.metric).fixed, **at})
            yield (
                Comparison(at, ours, None, "The formula has no value.") if isnan(value) else Comparison(at, ours, value)
            )
        return
    if other is None:
        number = claim.value if claim else hypothesis.target
        assert not isinstance(number, str)
        missing = "There is no number to compare it with." if number is None else ""
        yield from (Comparison(at, ours, number, missing) for at, ours in _select(hypothesis, values, hypothesis.each))
        return
    # The other metric may lack a coordinate, or fix it, as a baseline that has no width does.
    shared = values.coordinates(other).keys() - values.parse(other).fixed.keys()
    theirs = values.select(other, [name for name in hypothesis.each if name in shared])
    for at, ours in _select(hypothesis, values, hypothesis.each):
        target = theirs.get(at)
        yield Comparison(at, ours, target, "" if target else values.why_none(other, {n: at[n] for n in theirs.by}))


def _table_cells(hypothesis: Hypothesis, values: Values, claim: Claim) -> Iterator[Comparison]:
    """One for each cell of the claim that the selector admits, and each value of a further coordinate in `each`."""
    selector = values.parse(hypothesis.metric)
    selections: dict[tuple[str, ...], dict[tuple[str, ...], list[tuple[Point, Series]]]] = {}
    for cell in (cell for cell in claim.cells if selector.admits(cell.at)):
        names = tuple(name for name in cell.at if name not in selector.fixed or name in hypothesis.each)
        if names not in selections:
            selections[names] = {}
            for at, series in _select(hypothesis, values, [*hypothesis.each, *names]):
                selections[names].setdefault(tuple(label(at[name]) for name in names), []).append((at, series))
        if found := selections[names].get(tuple(label(cell.at[name]) for name in names)):
            yield from (Comparison(at, series, cell.value) for at, series in found)
        else:
            at = {name: cell.at[name] for name in names}
            yield Comparison(at, None, cell.value, values.why_none(hypothesis.metric, at))


def _steps(hypothesis: Hypothesis, values: Values) -> Iterator[Comparison]:
    along = hypothesis.along or ""
    each = [name for name in hypothesis.each if name != along]
    order = values.parse(hypothesis.metric).where.get(along, ())
    selection = _select(hypothesis, values, [*each, along])
    for _, group in groupby(selection, key=lambda pair: [pair[0][name] for name in each]):
        points = list(group)
        if order and any(isinstance(at[along], str) for at, _ in points):  # names come in the order of the selector
            points.sort(key=lambda pair: order.index(label(pair[0][along])) if len(order) > 1 else 0)
        if absent := [value for value in order if value not in {label(at[along]) for at, _ in points}]:
            at = {**points[0][0], along: absent[0]}
            yield Comparison(at, None, None, values.why_none(hypothesis.metric, at))
        elif len(points) == 1:
            at, ours = points[0]
            yield Comparison(at, ours, None, f"A trend needs two points, and there is only {describe(at)}.")
        else:
            yield from (Comparison(at, ours, before) for (_, before), (at, ours) in pairwise(points))


def _select(hypothesis: Hypothesis, values: Values, by: list[str]) -> Selection:
    selection = values.select(hypothesis.metric, by)
    if len(selection.points) > MAX_COMPARISONS:
        count = f"{len(selection.points):,} points, and a hypothesis can be judged at {MAX_COMPARISONS:,}"
        raise Refusal(f"{hypothesis.metric} has {count}. Write it at fewer, and the rest under another name.")
    return selection
