"""All of a measurement's values, in columns, and the series that a selector picks from them.

A value is a metric at some coordinates on one seed. A series is the values of one metric at one point, over seeds.
"""

from __future__ import annotations

import copy
import math
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.points import LAST, Point, Selector, describe, label, unlabel
from research_swarm.contracts.results import Metric, Receipt
from research_swarm.lab.outputs import rows_of
from research_swarm.lab.receipts import JobResult
from research_swarm.lab.statistics import summarize

Rows = NDArray[np.intp]
"""Places in the columns of a `Values`."""
_ABSENT = -1


@dataclass(frozen=True)
class Series:
    """One metric at one point, in the order of the seeds that have it."""

    rows: list[int]
    values: list[float | None]
    jobs: list[JobResult]
    places: list[int]
    """Those of its seeds, or of a supplied file's repeats, by which two series are paired."""
    supplied: bool

    @property
    def once(self) -> bool:
        """Whether its one value comes from a job that stands for all seeds."""
        return self.jobs[0].receipt.once and len(self.values) == 1

    @property
    def by_seed(self) -> bool:
        """Whether each of the run's seeds should have a value."""
        return not self.jobs[0].receipt.once

    @property
    def exploratory(self) -> bool:
        return self.jobs[0].receipt.exploratory

    @cached_property
    def metric(self) -> Metric:
        return summarize(self.values, [job.receipt.id for job in self.jobs], self.supplied)


class Values:
    """A million values take some 50 MB. `experiment` can be selected by like any coordinate.

    Planned and explored stay apart. A selector gives exploratory values only if it names their experiment or admits
    no planned one, and an alternative's only if it names the choice.
    """

    def __init__(self, jobs: Sequence[JobResult], seeds: Sequence[int]) -> None:
        self.jobs, self.seeds = list(jobs), list(seeds)
        self._codes: dict[str, dict[str, int]] = {"experiment": {}}
        """For each coordinate, the number that stands for each of its labels, in the order of first appearance."""
        self._metrics: dict[str, int] = {}
        self._binary: dict[str, bool] = {}
        for job in jobs:
            self._codes |= {name: {} for name in (*job.receipt.point, *job.receipt.by) if name not in self._codes}
        points, metrics, owners, numbers = array("i"), array("i"), array("i"), array("d")
        place, places = {seed: index for index, seed in enumerate(seeds)}, array("i")
        for index, job in enumerate(jobs):
            own = place.get(job.receipt.seed, 0)
            for point, found in rows_of(job):
                places.extend([int(point["seed"]) - 1 if "seed" in point else own] * len(found))
                at = {**point, "experiment": label(job.receipt.experiment)}
                codes = [c.setdefault(at[n], len(c)) if n in at else _ABSENT for n, c in self._codes.items()]
                points.extend(codes * len(found))
                metrics.extend([self._metrics.setdefault(name, len(self._metrics)) for name in found])
                owners.extend([index] * len(found))
                numbers.extend([math.nan if value is None else value for value in found.values()])
        self._columns = dict(zip(self._codes, np.asarray(points).reshape(-1, len(self._codes)).T, strict=True))
        self._labels = {name: list(codes) for name, codes in self._codes.items()}
        self._metric, self.job, self.number = np.asarray(metrics), np.asarray(owners), np.asarray(numbers)
        self.seed_place = np.asarray(places)
        """For each value, its seed's place in `seeds`, or its repeat's in a supplied file. A `once` job's is 0."""
        self._shown = np.ones(len(self.jobs), dtype=bool)
        self._explored = np.array([job.receipt.exploratory for job in jobs], dtype=bool)
        self._varied = np.array([job.receipt.varied for job in jobs], dtype=str)
        self._choices = {name for job in jobs for name in job.receipt.choices}
        self._choices -= {name for job in jobs for name in (*job.receipt.params, *job.receipt.by)}

    def only(self, wanted: Callable[[Receipt], bool]) -> Values:
        """The same columns, in which selectors find only the values of some jobs."""
        part = copy.copy(self)
        part._shown = np.array([wanted(job.receipt) for job in self.jobs], dtype=bool)
        part._varied = np.full(len(self.jobs), "") if (self._varied[part._shown] != "").all() else self._varied
        return part

    def __len__(self) -> int:
        return len(self.number)

    @property
    def metrics(self) -> list[str]:
        return list(self._metrics)

    @cached_property
    def has_failures(self) -> bool:
        return any(job.receipt.error for job in self.jobs)

    def is_binary(self, text: str) -> bool:
        """Whether the selector's metric is 0 or 1 at every point of every planned job."""
        if (metric := self.parse(text).metric) not in self._binary:
            own = self.number[(self._metric == self._metrics.get(metric)) & ~self._explored[self.job]]
            self._binary[metric] = bool(np.isin(own[~np.isnan(own)], (0, 1)).all())
        return self._binary[metric]

    def parse(self, text: str) -> Selector:
        """A metric's own name wins, whatever it looks like."""
        return Selector(text) if text in self._metrics else Selector.parse(text)

    def coordinates(self, text: str) -> dict[str, list[str]]:
        """Each coordinate that the selected values have, `experiment` first, with its labels in order."""
        rows = self._matching(self.parse(text))
        found = {name: np.unique(column[rows]) for name, column in self._columns.items() if name not in self._choices}
        return {
            name: [self._labels[name][code] for code in codes[np.argsort(self._ranks(name)[codes])] if code != _ABSENT]
            for name, codes in found.items()
            if codes.max(initial=_ABSENT) != _ABSENT
        }

    def is_supplied(self, row: int) -> bool:
        supplied = self.jobs[self.job[row]].receipt.supplied
        return bool(supplied) and self.metrics[self._metric[row]] in supplied

    def point(self, row: int) -> dict[str, str]:
        """The coordinates of one value, `experiment` aside."""
        codes = ((name, column[row]) for name, column in self._columns.items() if name != "experiment")
        return {name: self._labels[name][code] for name, code in codes if code != _ABSENT}

    def select(self, text: str, by: Sequence[str] = ()) -> Selection:
        """A series for each combination of the coordinates `by`, among the values that the selector admits.

        Nothing is averaged but over seeds, so this raises `Refusal` if a further coordinate varies within a series.
        Values that have no further coordinate win over those that do, as a final loss does over its curve.
        """
        selector, by = self.parse(text), tuple(dict.fromkeys(by))
        rows = self._matching(selector, by)
        if not len(rows):
            return Selection(self, by, [], np.empty((0, len(self.seeds)), dtype=np.intp))
        group, count = _groups(len(rows), [self._ranks(name)[self._columns[name][rows]] for name in by])
        free = [name for name in self._columns if name not in (*by, *selector.where, *self._choices, "experiment")]
        exact = np.all([np.ones(len(rows), bool), *(self._columns[name][rows] == _ABSENT for name in free)], axis=0)
        kept = exact | (np.bincount(group, exact, count) == 0)[group]
        rows, group = rows[kept], group[kept]
        table = np.full((count, max(len(self.seeds), self.seed_place[rows].max() + 1)), _ABSENT, dtype=np.intp)
        table[group, self.seed_place[rows]] = rows
        first = table.max(axis=1)
        experiment = self._columns["experiment"]
        clash = (table[group, self.seed_place[rows]] != rows) | (experiment[rows] != experiment[first[group]])
        if clash.any():
            raise Refusal(self._ambiguous(text, rows[group == group[clash][0]]))
        columns = [[self._labels[name][code] for code in self._columns[name][first].tolist()] for name in by]
        return Selection(self, by, list(zip(*columns, strict=True)) if by else [()], table)

    def one(self, text: str) -> Series | None:
        """The series that a selector names in full, or None if it has no value. Raises `Refusal` as `select` does."""
        return self.select(text).get({})

    def why_none(self, text: str, point: Mapping[str, object]) -> str:
        """What there is, for a selector that has no value at a point."""
        metric = self.parse(text).metric
        if metric not in self._metrics:
            return f"There is no metric {metric}. There are: {listing(self._metrics)}."
        have = self.coordinates(metric)
        wanted = {**self.parse(text).where, **{name: (label(value),) for name, value in point.items()}}
        for name, values in wanted.items():
            if name in self._choices:
                continue
            if name not in have:
                return f"{metric} has no coordinate {name}. It has: {listing(list(have)[1:])}."
            if not {*have[name], LAST} & set(values):
                return f"{metric} has no value at {name}={'|'.join(values)}. Its {name} is: {listing(have[name], 12)}."
        return f"{metric} has no value at {describe({name: values[0] for name, values in wanted.items()})}."

    def _matching(self, selector: Selector, by: Sequence[str] = ()) -> Rows:
        if selector.metric not in self._metrics or not {*selector.where, *by} <= self._codes.keys():
            return np.empty(0, dtype=np.intp)
        shown = self._shown & np.isin(self._varied, ["", *selector.where, *by])
        rows = np.flatnonzero((self._metric == self._metrics[selector.metric]) & shown[self.job])
        last = [name for name, values in selector.where.items() if values == (LAST,) and LAST not in self._codes[name]]
        for name in (*by, *selector.where):
            column, codes = self._columns[name][rows], self._codes[name]
            if name in selector.where and name not in last:
                rows = rows[np.isin(column, [codes[value] for value in selector.where[name] if value in codes])]
            else:
                rows = rows[column != _ABSENT]
        if "experiment" not in (*by, *selector.where) and not self._explored[self.job[rows]].all():
            rows = rows[(~self._explored | (self._varied != ""))[self.job[rows]]]
        for name in last if len(rows) else ():
            others = [self.job[rows], *(column[rows] for other, column in self._columns.items() if other != name)]
            (group, count), rank = _groups(len(rows), others), self._ranks(name)[self._columns[name][rows]]
            greatest = np.zeros(count, dtype=np.intp)
            np.maximum.at(greatest, group, rank)
            rows = rows[rank == greatest[group]]
        return rows

    def _ranks(self, name: str) -> Rows:
        """Each label's place in order: by size if all are numbers, and otherwise as the grid or the rows had them."""
        values = [unlabel(text) for text in self._labels[name]]
        if any(isinstance(value, str) for value in values):
            return np.arange(len(values) + 1)
        return np.append(np.argsort(np.argsort(np.array(values, dtype=float))), len(values))

    def _ambiguous(self, text: str, rows: Rows) -> str:
        varying = {name: codes for name, column in self._columns.items() if len(codes := np.unique(column[rows])) > 1}
        found = {n: [self._labels[n][code] for code in codes if code != _ABSENT] for n, codes in varying.items()}
        if not found:
            return f"{text} is written twice by one job, in metrics.json and in rows.jsonl. Rename one."
        if list(found) == ["experiment"]:
            return f"{text} is written twice, by {listing(found['experiment'])}. Rename one, or select by experiment."
        spread = "; ".join(f"{name} ({listing(values, 6)})" for name, values in found.items())
        name = next(name for name in found if name != "experiment")
        example = f"{name}={found[name][-1]}"
        return f"{text} has several values on a seed, which differ in {spread}. Select one, as by {example}."


@dataclass(frozen=True)
class Selection:
    """The series of one selector, by some coordinates."""

    values: Values
    by: tuple[str, ...]
    points: list[tuple[str, ...]]
    """Each series's labels of `by`, in order."""
    rows: Rows
    """A line a point and a column a seed: the value's place, or -1."""

    def __iter__(self) -> Iterator[tuple[Point, Series]]:
        for index, point in enumerate(self.points):
            yield dict(zip(self.by, map(unlabel, point), strict=True)), self._series(index)

    def get(self, point: Mapping[str, object]) -> Series | None:
        """The series at a point, which may have further coordinates."""
        index = self._places.get(tuple(label(point[name]) for name in self.by))
        return None if index is None else self._series(index)

    @property
    def numbers(self) -> NDArray[np.float64]:
        """As `rows`, the values themselves. NaN is one that diverged or is not there."""
        return np.where(self.rows == _ABSENT, np.nan, self.values.number[self.rows])

    @cached_property
    def _places(self) -> dict[tuple[str, ...], int]:
        return {point: index for index, point in enumerate(self.points)}

    def _series(self, index: int) -> Series:
        rows = [row for row in self.rows[index].tolist() if row != _ABSENT]
        numbers = [None if math.isnan(number) else number for number in self.values.number[rows].tolist()]
        jobs, places = [self.values.jobs[job] for job in self.values.job[rows]], self.values.seed_place[rows].tolist()
        return Series(rows, numbers, jobs, places, self.values.is_supplied(rows[0]))


def _groups(size: int, keys: Sequence[Rows]) -> tuple[Rows, int]:
    """Numbers the distinct combinations of the keys in their order. Returns each place's number, and their count."""
    group = np.zeros(size, dtype=np.intp)
    for key in keys:
        _, group = np.unique(group * (int(key.max()) + 2) + key + 1, return_inverse=True)
    return group, int(group.max()) + 1
