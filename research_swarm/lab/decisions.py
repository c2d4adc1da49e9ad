"""How one comparison is decided: which interval, at which level."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from research_swarm.contracts.handins import Hypothesis, Plan
from research_swarm.contracts.results import Metric, Results, Verdict
from research_swarm.lab.comparisons import Comparison, is_whole
from research_swarm.lab.intervals import Interval, Sample, rate, rate_difference
from research_swarm.lab.statistics import ALPHA, compare
from research_swarm.lab.values import Series, Values

ROUNDING = 1e-6
"""A bound this near to a value asks for that very value."""
_RELATIONS = {"decreasing": "less", "increasing": "greater"}


@dataclass(frozen=True)
class Rule:
    """What a verdict depends on beside the plan's hypothesis and the values. Results record it."""

    version: int = 2
    """In 1, every verdict rests on the t interval, and a metric that lacks a seed is not shown."""
    looks: Sequence[int] = ()
    """The numbers of seeds at which the verdicts may be looked at, if there is more than one."""

    @classmethod
    def of(cls, plan: Plan) -> "Rule":
        """The seeds double, up to `max_seeds`."""
        looks = [plan.seeds]
        while looks[-1] < (plan.max_seeds or 0):
            looks.append(min(2 * looks[-1], plan.max_seeds or 0))
        return cls(looks=looks if len(looks) > 1 else ())

    @classmethod
    def behind(cls, results: Results) -> "Rule":
        return cls(results.rule, results.looks)

    def alpha(self, seeds: int) -> float:
        """The last look gets half of it and the others share the rest, so together they err no more than one."""
        if not self.looks:
            return ALPHA
        return ALPHA / 2 / (1 if seeds >= self.looks[-1] else len(self.looks) - 1)


@dataclass(frozen=True)
class Decision:
    hypothesis: Hypothesis
    comparison: Comparison
    values: Values
    rule: Rule
    among: int
    """The number of the hypothesis's cells."""

    @property
    def is_whole(self) -> bool:
        return all(is_whole(side, self.values.seeds) for side in self.comparison.sides)

    @cached_property
    def decisive(self) -> Metric | None:
        """Our values, or the paired differences, unless one diverged or there is nothing to hold them against."""
        one = self.comparison
        found = one.difference if isinstance(one.target, Series) else one.ours and one.ours.metric
        return found if found and found.mean is not None and one.number is not None else None

    @cached_property
    def sample(self) -> Sample | None:
        values = [value for value in self.decisive.values if value is not None] if self.decisive else []
        return Sample(values) if len(values) > 1 else None

    @property
    def room(self) -> float:
        scale = abs(self.comparison.number or 0.0) if self.hypothesis.relative else 1
        return (self.hypothesis.tolerance or 0.0) * scale

    @cached_property
    def is_rate(self) -> bool:
        """Whether each seed is a trial that gives 0 or 1, and the hypothesis asks how often, not whether always."""
        h, goal, paired = self.hypothesis, self.comparison.goal, isinstance(self.comparison.target, Series)
        if self.rule.version < 2 or not self.sample or any(side.once for side in self.comparison.sides):
            return False
        if not all({*side.values} <= {0, 1} for side in self.comparison.sides):
            return False
        near = self.room <= ROUNDING if h.relation == "approx" else not paired
        always = near and abs(self.sample.mean - goal) <= ROUNDING
        if not self.sample.deviation and (h.deterministic or always or (paired and h.trials > 1)):
            return False
        return all(map(self.values.is_binary, h.metrics))

    @property
    def alpha(self) -> float:
        return self.rule.alpha(len(self.values.seeds))

    def interval(self, alpha: float) -> Interval | None:
        if not (sample := self.sample):
            mean = self.decisive.mean if self.decisive and self.hypothesis.deterministic else None
            return None if mean is None else (mean, mean)
        if self.is_rate and isinstance(self.comparison.target, Series):
            return rate_difference(sample.values, alpha)
        if self.is_rate:
            each = 1 if sample.deviation else self.hypothesis.trials
            return rate(sample.values.count(1) * each, len(sample.values) * each, alpha)
        return sample.allowing_for_skew(alpha) if self.rule.version > 1 else sample.t(alpha)

    def compare(self, interval: Interval) -> Verdict:
        relation = _RELATIONS.get(self.hypothesis.relation, self.hypothesis.relation)
        return compare(*interval, relation, self.comparison.goal, self.room)

    def on_the_seeds_that_ran(self, times: int = 1) -> Verdict:
        """With `times`, at a level that holds for so many verdicts together."""
        if not (interval := self.interval(alpha := self.alpha / times)):
            ours, number = self.comparison.ours, isinstance(self.comparison.target, float)
            # No seed gave a value that could meet the number.
            return "contradicted" if ours and number and {*ours.values} == {None} else "inconclusive"
        if (verdict := self.compare(interval)) != "contradicted":
            return verdict
        # Any one of many cells can contradict a hypothesis, so that takes a wider interval. Support needs all anyway.
        ends = [*(self.interval(alpha / self.among) or ())]
        if self.sample and self.hypothesis.one_run and self.rule.version > 1 and len(self.comparison.sides) == 1:
            ends += self.sample.prediction(alpha / self.among)
        return self.compare((min(ends), max(ends)))

    def corrected(self, times: int) -> Verdict:
        """A missing seed could have any value, and so overturn any verdict."""
        return self.on_the_seeds_that_ran(times) if self.is_whole else "inconclusive"

    @cached_property
    def verdict(self) -> Verdict:
        return self.corrected(1)


def surviving(stands: dict[int, Callable[[int], bool]], among: int) -> Iterator[int]:
    """Holm's method. Each function says whether a verdict stands at a level that holds for so many together."""
    left = dict(stands)
    while found := [place for place, holds in left.items() if holds(among)]:
        yield from found
        left, among = {place: left[place] for place in left.keys() - found}, among - len(found)
