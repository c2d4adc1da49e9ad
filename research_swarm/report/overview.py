"""The metrics that have coordinates, in brief: for a gate, and for the agents that review and write."""

from contextlib import suppress
from dataclasses import dataclass
from math import prod

from research_swarm.contracts.errors import Refusal
from research_swarm.report.exhibits.layout import Layout
from research_swarm.report.exhibits.selecting import are_numbers
from research_swarm.report.exhibits.table import ResultTable, table_of
from research_swarm.report.run_values import RunValues

MAX_METRICS = 30
_MAX_CELLS, _MAX_LABELS, _MAX_ACROSS, _MAX_POINTS = 64, 10, 6, 6


@dataclass(frozen=True)
class MetricOverview:
    name: str
    coordinates: dict[str, list[str]]
    """Each with its values in order. `experiment` is one only if several write the metric."""
    table: ResultTable | None
    """Of all its values if they are few, or else of evenly spaced points of its curves, the last among them."""
    asked: str = ""
    """What gives that table in prose, between braces."""

    @property
    def spans(self) -> str:
        """`m = 16, 64; epoch = 1, 2, …, 50 (50 values)`"""
        return "; ".join(f"{name} = {_span(labels)}" for name, labels in self.coordinates.items())


def overview(found: RunValues) -> list[MetricOverview]:
    """Of the first `MAX_METRICS`, those of hypotheses first."""
    if not found.has_coordinates:
        return []
    judged = {text.partition("[")[0] for h in found.hypotheses for text in h.metrics}
    listed: list[MetricOverview] = []
    with suppress(Refusal):  # a damaged receipt is for `verify` to name
        for name in sorted(found.values.metrics, key=lambda name: name not in judged):
            every = found.values.coordinates(name)
            coordinates = {key: labels for key, labels in every.items() if key != "experiment" or len(labels) > 1}
            if coordinates and len(listed) < MAX_METRICS:
                listed.append(MetricOverview(name, coordinates, *_small_table(name, coordinates, found)))
    return listed


def _small_table(name: str, coordinates: dict[str, list[str]], found: RunValues) -> tuple[ResultTable | None, str]:
    names = [key for key in coordinates if key != "experiment"]
    longest = max(
        (key for key in names if are_numbers(coordinates[key])), key=lambda k: len(coordinates[k]), default=""
    )
    room = _MAX_CELLS // prod(len(coordinates[key]) for key in names if key != longest)
    selector, sizes = name, {key: len(coordinates[key]) for key in names}
    if longest and 0 < room < sizes[longest]:
        labels, sizes[longest] = coordinates[longest], min(room, _MAX_POINTS)
        steps = max(1, sizes[longest] - 1)
        spaced = [labels[-1 - (len(labels) - 1) * step // steps] for step in reversed(range(sizes[longest]))]
        selector = f"{name}[{longest}={'|'.join(spaced)}]"
    across = [key for key in names if sizes[key] <= _MAX_ACROSS][-1:] if len(names) > 1 else []
    rows = [key for key in names if key not in across]
    with suppress(Refusal):
        if rows and prod(sizes.values()) <= _MAX_CELLS:
            asked = f"table {selector} rows={','.join(rows)}" + "".join(f" columns={key}" for key in across)
            return table_of(Layout("table", (selector,), tuple(rows), tuple(across)), found), asked
    return None, ""


def _span(labels: list[str]) -> str:
    if len(labels) <= _MAX_LABELS:
        return ", ".join(labels)
    return f"{', '.join(labels[: 2 if are_numbers(labels) else _MAX_LABELS])}, …, {labels[-1]} ({len(labels):,} values)"
