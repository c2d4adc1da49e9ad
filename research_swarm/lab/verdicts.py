"""The verdict on a hypothesis, with what a reader should know beside it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import Claim, Hypothesis
from research_swarm.contracts.points import describe
from research_swarm.contracts.results import Estimate, Judged, JudgedCell, Metric, Verdict
from research_swarm.lab.comparisons import Comparison, comparisons, has_cells
from research_swarm.lab.statistics import ENOUGH_TO_SEE_A_SPREAD, compare, dominance, interval, summarize
from research_swarm.lab.values import Series, Values

_RELATIONS = {"decreasing": "less", "increasing": "greater"}


def judge(hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim]) -> Judged:
    """With cells, a hypothesis is supported when all of them are, and contradicted when one is."""
    try:
        found = comparisons(hypothesis, values, claims)
    except Refusal as refusal:
        return Judged(id=hypothesis.id, verdict="inconclusive", notes=[str(refusal)])
    cells = [_judge_cell(hypothesis, one, values.seeds, len(found)) for one in found]
    verdict, notes = _together(cells), list(_gaps(found, cells, values.seeds))
    if not has_cells(hypothesis, claims):
        difference = _difference(found[0], values.seeds)
        notes += _notes(hypothesis, found[0], cells[0]) if not notes else ()
        return Judged(id=hypothesis.id, verdict=verdict, difference=difference, notes=notes)
    notes += _table_notes(hypothesis, found)
    cells = list(_trends(hypothesis, cells)) if hypothesis.is_trend else cells
    return Judged(id=hypothesis.id, verdict=verdict, cells=cells, notes=notes)


def is_whole(series: Series, seeds: Sequence[int]) -> bool:
    """Whether no seed is missing, so that a failed one cannot be left out."""
    return series.once or len(series.values) == len(seeds)


def _together(cells: Iterable[JudgedCell]) -> Verdict:
    verdicts = {cell.verdict for cell in cells}
    return (
        "contradicted" if "contradicted" in verdicts else "supported" if verdicts == {"supported"} else "inconclusive"
    )


def _judge_cell(hypothesis: Hypothesis, comparison: Comparison, seeds: Sequence[int], among: int) -> JudgedCell:
    ours, target, difference = comparison.ours, comparison.target, _difference(comparison, seeds)
    number = target.metric.mean if isinstance(target, Series) else target
    whole = ours.metric if ours and is_whole(ours, seeds) else None
    decisive = difference if isinstance(target, Series) else whole
    verdict: Verdict = "inconclusive"
    if decisive and decisive.mean is not None and number is not None:
        room = (hypothesis.tolerance or 0.0) * (abs(number) if hypothesis.relative else 1)
        verdict = _verdict(hypothesis, decisive, 0.0 if difference else number, room, among)
    elif whole and isinstance(target, float) and set(whole.values) == {None}:
        verdict = "contradicted"  # no seed gave a value that could meet the number
    return JudgedCell(
        at=comparison.at,
        verdict=verdict,
        **whole.model_dump(include={"mean", "low", "high"}) if whole else {"mean": None},
        diverged=sum(series.values.count(None) for series in (ours, target) if isinstance(series, Series)),
        target=number,
        difference=difference and Estimate(mean=difference.mean, low=difference.low, high=difference.high),
    )


def _verdict(hypothesis: Hypothesis, metric: Metric, target: float, room: float, among: int) -> Verdict:
    """Any one of many cells can contradict a hypothesis, so that takes a wider interval. Support needs all anyway."""
    relation, values = _RELATIONS.get(hypothesis.relation, hypothesis.relation), _finite(metric.values)
    if metric.low is None or metric.high is None:
        return compare(values[0], values[0], relation, target, room) if hypothesis.deterministic else "inconclusive"
    verdict = compare(metric.low, metric.high, relation, target, room)
    return compare(*interval(values, among), relation, target, room) if verdict == "contradicted" else verdict


def _difference(comparison: Comparison, seeds: Sequence[int]) -> Metric | None:
    """Paired by seed. The value of a `once` job is a constant, which is paired with every seed."""
    ours, other = comparison.ours, comparison.target
    if not (ours and isinstance(other, Series) and is_whole(ours, seeds) and is_whole(other, seeds)):
        return None
    longer = max(ours, other, key=lambda series: len(series.values))
    pairs = zip(*(series.values * (len(longer.values) // len(series.values)) for series in (ours, other)), strict=True)
    return summarize([None if a is None or b is None else a - b for a, b in pairs], longer.metric.receipts)


def _trends(hypothesis: Hypothesis, steps: Sequence[JudgedCell]) -> Iterator[JudgedCell]:
    """A cell for each line, with the estimate at its end, and the mean at its start as the target."""
    for at, group in groupby(steps, key=lambda step: {n: v for n, v in step.at.items() if n != hypothesis.along}):
        own = list(group)
        fields = {"at": at, "verdict": _together(own), "target": own[0].target, "difference": None, "steps": own}
        yield own[-1].model_copy(update=fields | {"diverged": max(step.diverged for step in own)})


def _gaps(found: Sequence[Comparison], cells: Sequence[JudgedCell], seeds: Sequence[int]) -> Iterator[str]:
    """What was not measured, what diverged, and what has no interval."""

    def where(points: list[Mapping[str, object]]) -> str:
        return f" at {listing((f'[{describe(point)}]' for point in points), 6)}" if any(points) else ""

    def series(one: Comparison) -> list[Series]:
        return [series for series in (one.ours, one.target) if isinstance(series, Series)]

    if lacking := [one.at for one in found if one.missing or not all(is_whole(s, seeds) for s in series(one))]:
        why = next((one.missing for one in found if one.missing), "Some seeds have no value.")
        yield f"Not measured{where([*lacking])}. {why}"
    if diverged := [cell.at for cell in cells if cell.diverged]:
        count = sum(cell.diverged for cell in cells)
        yield f"{count} of the values compared diverged{where([*diverged])}, so there is no mean to support it."


def _table_notes(hypothesis: Hypothesis, found: Sequence[Comparison]) -> Iterator[str]:
    lengths = {len(one.ours.values) for one in found if one.ours}
    if lengths == {1} and not hypothesis.deterministic:
        yield "One seed gives no interval."
    constant = [one.at for one in found if one.ours and _never_varies(one.ours.values)]
    if constant and not hypothesis.deterministic:
        yield f"It is the same on every seed at {listing((f'[{describe(at)}]' for at in constant), 6)}."


def _notes(hypothesis: Hypothesis, comparison: Comparison, cell: JudgedCell) -> Iterator[str]:
    assert comparison.ours and cell.mean is not None and cell.target is not None
    values, target = _finite(comparison.ours.values), cell.target
    room = (hypothesis.tolerance or 0.0) * (abs(target) if hypothesis.relative else 1)
    if len(values) == 1 and not hypothesis.deterministic:
        yield "One seed gives no interval."
    if hypothesis.deterministic and len(set(values)) > 1:
        yield f"{hypothesis.metric} was planned as deterministic, but varies with the seed."
    for name, series in zip(hypothesis.metrics, (comparison.ours, comparison.target), strict=False):
        if isinstance(series, Series) and _never_varies(series.values):
            yield f"{name} never varies: it is the same on all {len(series.values)} seeds."
    if isinstance(comparison.target, Series):
        return
    smaller, larger = sorted((abs(cell.mean), abs(target)))
    missed = compare(cell.mean, cell.mean, hypothesis.relation, target, room) != "supported"
    if cell.verdict != "supported" and missed and smaller and larger > 10 * smaller:
        cause = "the deviation explains it, or the two" if hypothesis.deviation else "the two"
        yield f"It misses the target by more than ten times: perhaps {cause} are in another unit."
    if cell.verdict == "inconclusive":
        yield from _spread(values, target, hypothesis)


def _spread(values: list[float], target: float, hypothesis: Hypothesis) -> Iterator[str]:
    """Why a mean may be inconclusive: one seed dominates it, or the target is one draw among those like ours."""
    if len(values) < ENOUGH_TO_SEE_A_SPREAD:
        return
    if note := dominance(values):
        yield note
    elif hypothesis.relation == "approx" and min(values) <= target <= max(values):
        yield f"The target lies among the seeds' own values, which run from {min(values):.6g} to {max(values):.6g}."


def _never_varies(values: Sequence[float | None]) -> bool:
    return len(values) > 1 and len(set(values)) == 1 and values[0] is not None


def _finite(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]
