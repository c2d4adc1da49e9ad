"""The verdict table: each hypothesis, the paper's value, ours, and a small plot of the two."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from research_swarm.contracts.handins import Claim, Hypothesis, Plan
from research_swarm.contracts.results import Judged, Metric
from research_swarm.report.placeholders import exact, number
from research_swarm.report.sources import Sources
from research_swarm.store.state import RunState

_MAX_DOTS = 50


@dataclass(frozen=True)
class Plot:
    """Positions on an axis from 0 to 100."""

    region: tuple[float, float]
    """Where the hypothesis holds."""
    target: float
    mean: float
    interval: tuple[float, float]
    seeds: list[float]
    ticks: dict[float, str]
    """The least and the greatest value that is drawn, by position."""


@dataclass(frozen=True)
class Row:
    hypothesis: Hypothesis
    claim: Claim | None
    judged: Judged | None
    ours: Metric | None
    other: Metric | None
    """The metric that is the target, if one is."""
    claim_unchecked: bool = False

    @property
    def verdict(self) -> str:
        return self.judged.verdict if self.judged else "not measured"

    @property
    def on_our_setting(self) -> bool:
        return bool(self.judged and self.hypothesis.deviation)

    @property
    def criterion(self) -> str:
        return criterion(self.hypothesis)

    @property
    def printed(self) -> str:
        """What the paper gives."""
        if not self.claim:
            return "none cited"
        return "no number" if self.claim.value is None else exact(self.claim.value)

    @property
    def notes(self) -> list[str]:
        doubt = ["The paper's value could not be checked against its text."] if self.claim_unchecked else []
        return [*(self.judged.notes if self.judged else ()), *doubt]

    @property
    def paired(self) -> Metric | None:
        """The differences seed by seed, on whose interval a verdict against another metric rests."""
        return self.judged.difference if self.judged else None

    @property
    def difference(self) -> str:
        if not (paired := self.paired):
            return ""
        return number(paired.mean) if paired.low == paired.high else with_interval(paired)

    @property
    def measured(self) -> str:
        """In one phrase, the mean and the interval that decide the verdict."""
        if self.paired:
            return f"difference {with_interval(self.paired)}"
        return with_interval(self.ours) if self.ours else ""

    @property
    def plot(self) -> Plot | None:
        """Against another metric, it shows the paired differences against zero, as the verdict does."""
        h = self.hypothesis
        metric, target = (self.paired, 0.0) if isinstance(h.target, str) else (self.ours, h.target)
        if not metric or metric.mean is None or target is None:
            return None
        margin = (h.tolerance or 0) if h.relation == "approx" else 0
        low, high = (metric.mean if end is None else end for end in (metric.low, metric.high))
        dots = [value for value in metric.values[:_MAX_DOTS] if value is not None]
        ends = [target - margin, target + margin, low, high, *dots]
        middle, width = min(ends) / 2 + max(ends) / 2, max(ends) - min(ends)

        def at(value: float) -> float:
            return round(50 + 80 * ((value - middle) / width), 1) if width else 50.0

        left = 0 if h.relation == "less" else at(target - margin)
        right = 100 if h.relation == "greater" else at(target + margin)
        ticks = {at(end): number(end) for end in (min(ends), max(ends))}
        return Plot((left, right), at(target), at(metric.mean), (at(low), at(high)), [at(dot) for dot in dots], ticks)


def criterion(h: Hypothesis) -> str:
    """What the plan asked of the metric."""
    if h.target is None:
        return f"{h.metric} is {h.relation} along {h.along}"
    target = h.target if isinstance(h.target, str) else exact(h.target)
    if h.relation == "approx":
        return f"{h.metric} = {target} ± {exact(h.tolerance or 0)}"
    return f"{h.metric} {'<' if h.relation == 'less' else '>'} {target}"


def rows(plan: Plan | None, state: RunState, sources: Sources) -> list[Row]:
    """One for each hypothesis of the plan, measured or not."""
    results, unchecked = state.results, {o.subject for o in state.outcomes if o.status == "not checked"}
    metrics = results.metrics if results else {}
    judged = {verdict.id: verdict for verdict in results.hypotheses} if results else {}
    return [
        Row(
            hypothesis=h,
            claim=sources.claims.get(h.claim or ""),
            judged=judged.get(h.id),
            ours=metrics.get(h.metric),
            other=metrics.get(h.target) if isinstance(h.target, str) else None,
            claim_unchecked=h.claim in unchecked,
        )
        for h in (plan.hypotheses if plan else ())
    ]


def answer(table: Sequence[Row]) -> str:
    """The verdicts in a sentence. It is the engine's, so that no model's summary stands above the evidence."""
    counts = Counter(row.verdict for row in table)
    if len(counts) == 1:
        subject = {1: "The hypothesis is", 2: "Both hypotheses are"}.get(len(table), f"All {len(table)} hypotheses are")
        sentence = f"{subject} {table[0].verdict}"
    else:
        order = ("supported", "contradicted", "inconclusive", "not measured")
        *first, last = (f"{counts[v]} {'is' if counts[v] == 1 else 'are'} {v}" for v in order if counts[v])
        sentence = f"Of {len(table)} hypotheses, {', '.join(first)} and {last}"
    ours = [row.hypothesis.id for row in table if row.on_our_setting]
    if len(ours) == len(table):
        return f"{sentence} on our setting, which differs from the paper's."
    some = f" For {', '.join(ours)}, that is on our setting, which differs from the paper's."
    return f"{sentence}.{some if ours else ''}"


def with_interval(metric: Metric) -> str:
    return f"{number(metric.mean)} ({interval(metric)})"


def interval(metric: Metric) -> str:
    """The 95% interval, with as many digits as it takes to tell its ends apart."""
    if metric.low is None or metric.high is None:
        return "no interval"
    if metric.low == metric.high:
        return "no spread" if len(metric.values) > 1 else "one seed"
    ends = number(metric.low), number(metric.high)
    for digits in range(5, 18):
        if ends[0] == ends[1]:
            ends = f"{metric.low:.{digits}g}", f"{metric.high:.{digits}g}"
    return " to ".join(ends)
