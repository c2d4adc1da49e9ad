"""A run's values as a report looks them up, with the paper's value and the verdicts that belong to each series."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import PLAN, Claim, Hypothesis, Plan
from research_swarm.contracts.points import RESERVED, Selector, describe, labels, named
from research_swarm.contracts.results import JudgedCell, Metric, Results, Verdict
from research_swarm.lab.results import VALUES_CSV, values_of
from research_swarm.report.placeholders import PARTS, Quantity, parts_of
from research_swarm.store import files, handins
from research_swarm.store.run import Run

if TYPE_CHECKING:
    from research_swarm.lab.comparisons import Comparison
    from research_swarm.lab.values import Series, Values

SeriesKey = tuple[int, ...]
"""A series's places among the values, which are the same by whatever selector it was found."""


@dataclass(frozen=True)
class PaperValue:
    claim: str
    value: float


class RunValues:
    """The values are loaded on first use, so a report that names only flat metrics never loads them."""

    def __init__(self, run: Run, claims: Mapping[str, Claim]) -> None:
        self.run, self.claims = run, claims
        self.results = run.state.results or Results(experiments_executed=False, exit_code=0)
        self.plan = handins.load_if_valid(run.workspace, PLAN, Plan)
        self.hypotheses = self.plan.hypotheses if self.plan else []
        self.judged = {judged.id: judged for judged in self.results.hypotheses}
        self.shown: dict[str, Metric] = {}
        """Each series that was printed so far, by name. The page ends with their receipts."""

    @cached_property
    def values(self) -> Values:
        return values_of(self.run)

    @cached_property
    def has_coordinates(self) -> bool:
        with suppress(Refusal), files.regular_file(self.run.workspace, VALUES_CSV).open(errors="replace") as file:
            return bool(self.results.values_sha256) and file.readline().count(",") >= len(RESERVED)
        return False

    @cached_property
    def _exploratory(self) -> set[str]:
        explored = self.results.exploratory or any(judged.alternatives for judged in self.results.hypotheses)
        with suppress(Refusal):  # a damaged receipt is for `verify` to name
            return {job.receipt.id for job in self.values.jobs if job.receipt.exploratory} if explored else set()
        return set()

    def is_exploratory(self, receipt: str) -> bool:
        return receipt in self._exploratory

    def explored(self, name: str) -> bool:
        """Whether a flat metric, or a series that was shown, is exploratory."""
        metric = self.shown.get(name) or self.results.metrics.get(name)
        return bool(metric and metric.receipts and self.is_exploratory(metric.receipts[0]))

    def supplied(self, placeholder: str, metrics: Iterable[str]) -> bool:
        """Whether a placeholder, with these flat metrics or shown series, rests on a value of the user's."""
        found = (self.shown.get(name) or self.results.metrics.get(name) for name in metrics)
        judged = (self.judged.get(word) for word in re.findall(r"[\w-]+(?![\w-]|\.t)", placeholder))  # not its target
        return any(one and one.supplied for one in found) or any(one and "supplied" in one.caveats for one in judged)

    def origin_note(self, places: Iterable[int]) -> str:
        """What the note under a table or a plot says of the values at those places."""
        places = list(places)
        theirs = [place for place in places if self.values.is_supplied(place)] if self.results.supplied else []
        names = dict.fromkeys(self.values.jobs[self.values.job[place]].receipt.experiment for place in theirs)
        which = "These values" if len(theirs) == len(places) else f"The values of {listing(names)}"
        supplied = f" {which} were supplied by the user, and not measured here; their repeats count as seeds."
        return supplied * bool(theirs) + self._exploratory_note(places)

    def _exploratory_note(self, places: list[int]) -> str:
        jobs = set(self.values.job[places].tolist()) if self._exploratory else set()
        kinds = {self.values.jobs[job].receipt.exploratory for job in jobs}
        return "" if True not in kinds else " Exploratory in part." if False in kinds else " Exploratory."

    def seeds_behind(self, series: Iterable[Series]) -> int:
        """The number of seeds that a table's note names. For supplied values alone, it is that of their repeats."""
        counts = [(one.by_seed, len(self.results.seeds) if one.by_seed else len(one.values)) for one in series]
        return max(counts, default=(True, 0))[1]

    def show(self, selector: str, at: Mapping[str, object], series: Series) -> str:
        """Keeps a series for the page's receipts, and returns its name there."""
        parsed = self.values.parse(selector)
        point = {name: "|".join(admitted) for name, admitted in parsed.where.items()} | labels(at)
        self.shown[name := named(parsed.metric, dict(sorted(point.items())))] = series.metric
        return name

    def names(self) -> list[str]:
        """The metrics and the claims that a selector can start with."""
        metrics = self.values.metrics if self.results.has_values else []
        return [*metrics, *(key for key, claim in self.claims.items() if claim.cells)]

    def quantity(self, word: str) -> Quantity:
        """What `error[m=64].low` or `paper#C1[m=64]` stands for. Raises `Refusal` with what to write instead."""
        if word.partition("[")[0] in self.claims:
            return self._paper_cell(Selector.parse(word))
        text, _, part = word.rpartition(".")
        if word in self.values.metrics or not (text.endswith("]") or text in self.values.metrics):
            text, part = word, "mean"
        if part not in PARTS:
            raise Refusal(f"{text} has no .{part}. It has: {', '.join(f'.{name}' for name in PARTS)}.")
        if not (series := self.values.one(text)):
            raise Refusal(self.values.why_none(text, {}))
        if series.by_seed and not self.results.failures and len(series.values) < len(self.results.seeds):
            count = f"{len(series.values)} of {len(self.results.seeds)} seeds"
            raise Refusal(f"Only {count} have {text}. Select a point that all have, as by epoch=last.")
        if part not in (parts := parts_of(series.metric)):
            raise Refusal(f"{text} is one value, so it has no .{part}.")
        return Quantity(parts[part], self.show(text, {}, series))

    def compared(self, hypothesis: Hypothesis) -> list[tuple[Comparison, JudgedCell]]:
        """Each cell of a hypothesis, or each step of a trend, with its verdict."""
        cells = judged.cells if (judged := self.judged.get(hypothesis.id)) else []
        at = {describe(one.at): one for cell in cells for one in cell.steps or [cell]}
        found = self._comparisons(hypothesis) if cells else []
        return [(one, at[describe(one.at)]) for one in found if describe(one.at) in at]

    @cached_property
    def verdicts(self) -> dict[SeriesKey, dict[str, Verdict]]:
        """By hypothesis. A trend is a verdict on a line, and so on no one series."""
        found: dict[SeriesKey, dict[str, Verdict]] = defaultdict(dict)
        for h in (h for h in self.hypotheses if h.id in self.judged and not h.is_trend):
            verdicts = {describe(cell.at): cell.verdict for cell in self.judged[h.id].cells}
            for one in self._comparisons(h):
                if one.ours:
                    found[tuple(one.ours.rows)][h.id] = verdicts.get(describe(one.at), self.judged[h.id].verdict)
        return dict(found)

    @cached_property
    def paper_values(self) -> dict[SeriesKey, PaperValue]:
        """A hypothesis that has a claim as its target wins over one that only cites it."""
        found = {}
        for h in sorted(self.hypotheses, key=lambda h: bool(h.target_claim)):
            for one in self.against_claim(h):
                if one.ours and isinstance(one.target, float):
                    found[tuple(one.ours.rows)] = PaperValue(h.cited or "", one.target)
        return found

    def against_claim(self, h: Hypothesis) -> Iterator[Comparison]:
        """The hypothesis's metric at every cell of the claim that it cites, also at those that it does not judge."""
        claim = self.claims.get(h.cited or "")
        if not claim or not (
            claim.cells or (claim.value is not None and not (h.target_metric or h.is_trend or h.formula))
        ):
            return
        with suppress(Refusal):
            selector, shared = self.values.parse(h.metric), {name for cell in claim.cells for name in cell.at}
            where = {name: "|".join(admitted) for name, admitted in selector.where.items() if name not in shared}
            each = [*h.each, *filter(None, [h.along])]
            changes = {"metric": named(selector.metric, where), "each": each, "target": h.cited, "relation": "approx"}
            changes |= {"formula": None}
            yield from self._comparisons(h.model_copy(update=changes))

    def _comparisons(self, hypothesis: Hypothesis) -> list[Comparison]:
        from research_swarm.lab.comparisons import comparisons

        with suppress(Refusal):  # the verdict's notes give the reason
            return comparisons(hypothesis, self.values, self.claims)
        return []

    def _paper_cell(self, selector: Selector) -> Quantity:
        key = selector.metric
        if not (cells := self.claims[key].cells if key in self.claims else []):
            raise Refusal(f"{key} is not a claim with cells. Write it without brackets.")
        found = [cell for cell in cells if selector.where.keys() <= cell.at.keys() and selector.admits(cell.at)]
        if len(found) != 1:
            usable = listing((named(key, cell.at) for cell in found or cells), 8)
            raise Refusal(f"It selects {len(found) or 'none'} of the cells of {key}. Name one: {usable}.")
        return Quantity(found[0].value, claim=key)
