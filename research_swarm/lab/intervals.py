"""The intervals on which verdicts rest. `alpha` is the chance of a miss, on both sides together."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from research_swarm.lab.statistics import ENOUGH_TO_SEE_A_SPREAD, t_quantile

Interval = tuple[float, float]
MOST_WIDENING = 4
"""Allowing for skew moves an end at most so many times as far from the mean as the t interval has it."""


@dataclass(frozen=True)
class Sample:
    """Two or more finite values, one a seed."""

    values: Sequence[float]

    @cached_property
    def mean(self) -> float:
        return statistics.mean(self.values)

    @cached_property
    def deviation(self) -> float:
        return statistics.stdev(self.values)

    @cached_property
    def skewness(self) -> float:
        """Zero where there are too few values to see any."""
        if (n := len(self.values)) < ENOUGH_TO_SEE_A_SPREAD or self.deviation <= 1e-12 * abs(self.mean):
            return 0.0
        scale = self.deviation * math.sqrt((n - 1) / n)
        return statistics.fmean(((value - self.mean) / scale) ** 3 for value in self.values)

    @property
    def skew_score(self) -> float:
        """The size of the skewness, in its standard errors for normal values."""
        n = len(self.values)
        return abs(self.skewness) and abs(self.skewness) / math.sqrt(6 * (n - 2) / (n + 1) / (n + 3))

    def t(self, alpha: float, times: float = 1) -> Interval:
        half = times * t_quantile(len(self.values), alpha) * self.deviation / math.sqrt(len(self.values))
        return self.mean - half, self.mean + half

    def prediction(self, alpha: float) -> Interval:
        """For one further value, not for the mean."""
        return self.t(alpha, math.sqrt(len(self.values) + 1))

    def allowing_for_skew(self, alpha: float) -> Interval:
        """The t interval, lengthened toward a tail, whose rare values a few seeds mostly miss."""
        if not self.skewness:
            return self.t(alpha)
        quantile, (least, most) = t_quantile(len(self.values), alpha), self.t(alpha, MOST_WIDENING)
        ends = list(self.t(alpha))
        if all(value * self.skewness > 0 for value in self.values):
            ends.append(self._cox(quantile))
        if self.skew_score > 1.645:
            ends.append(self._hall(quantile))
        return max(least, min(ends)), min(most, max(ends))

    def _cox(self, quantile: float) -> float:
        """The far end of the modified Cox interval for the mean of lognormal values (Olsson, 2005)."""
        logs, n = [math.log(abs(value)) for value in self.values], len(self.values)
        variance = statistics.variance(logs)
        end = statistics.fmean(logs) + variance / 2 + quantile * math.sqrt(variance / n + variance**2 / (2 * n - 2))
        return math.copysign(math.exp(min(end, 700)), self.skewness)

    def _hall(self, quantile: float) -> float:
        """The far end by Hall's transformation (1992), which needs no values of one sign."""
        size, n = abs(self.skewness), len(self.values)
        step = 3 / size * (1 - math.cbrt(1 - size * (quantile / math.sqrt(n) + size / (6 * n))))
        return self.mean + math.copysign(step * self.deviation, self.skewness)


def rate(successes: int, trials: int, alpha: float) -> Interval:
    """The exact interval of Clopper and Pearson."""
    from scipy.special import betaincinv

    failures = trials - successes
    low = float(betaincinv(successes, failures + 1, alpha / 2)) if successes else 0.0
    return low, float(betaincinv(successes + 1, failures, 1 - alpha / 2)) if failures else 1.0


def rate_difference(differences: Sequence[float], alpha: float) -> Interval:
    """Of two rates, from paired outcomes. It excludes zero just when the exact test of McNemar does."""
    wins, losses = differences.count(1), differences.count(-1)
    shares, unequal = rate(wins, wins + losses, alpha), rate(wins + losses, len(differences), alpha)
    ends = [(2 * share - 1) * often for share in shares for often in unequal]
    return min(ends), max(ends)


def unseen_rate(seeds: int) -> float:
    """The greatest rate of failure that all of so many seeds escape one time in twenty."""
    return rate(0, seeds, 0.1)[1]
