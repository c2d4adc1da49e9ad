"""Which lines of a printed table make one row, and which rows a label at their side stands for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from statistics import median

from research_swarm.papers.pdf.areas import Area
from research_swarm.papers.pdf.characters import Box

SPREAD = re.compile(r"[(\[±]")
"""How the spread of a number starts."""


@dataclass(eq=False)
class TableRow:
    """A row of a table, or one line of it."""

    baseline: float
    cells: dict[int, str]
    """By column."""

    @classmethod
    def of(cls, lines: Iterable["TableRow"], baseline: float) -> "TableRow":
        """The row that some lines make together."""
        row = cls(baseline, {})
        for c, text in (cell for line in lines for cell in line.cells.items()):
            row.add(c, text)
        return row

    def add(self, c: int, text: str) -> None:
        """Put text at the end of a cell."""
        before = self.cells.get(c, "")
        self.cells[c] = before + text if re.search(r"\w-$", before) else f"{before} {text}".strip()


def find_rows(lines: list[TableRow], numeric: list[int], columns: list[Box], area: Area) -> tuple[list[TableRow], bool]:
    """The rows that some lines make, and whether it is clear which of them each label of a group stands for.

    Each line with values makes a row. The others are wrapped text, or name a group.
    """
    values = [c for c in numeric if c]

    def band(line: TableRow, c: int) -> int:
        return len(area.rules_between(0, line.baseline, columns[c].centre))

    full = {line for line in lines if _has_values(line, values)} or set(lines)
    groups = {
        c: [TableRow(line.baseline, {c: line.cells.pop(c)}) for line in lines if c in line.cells]
        for c in _grouping_columns(full, len(columns))
    }
    bands = [list(own) for _, own in groupby((n for n in lines if n.cells), key=lambda line: band(line, -1))]
    if len(bands) > 2 and all(len(full.intersection(own)) < 2 for own in bands):  # a rule under each row
        rows = [TableRow.of(own, (own[0].baseline + own[-1].baseline) / 2) for own in bands]
    else:
        rows = [row for own in bands for row in _unwrapped(own, full, area.size)]
    clear = True
    for c, labels in groups.items():
        members = [row for row in rows if len(row.cells) > 1 or any(v in row.cells for v in values)]
        for key, among in groupby(members, key=partial(band, c=c)):
            clear &= _label_groups([label for label in labels if band(label, c) == key], list(among), c, area.size)
    return rows, clear


def _has_values(line: TableRow, values: list[int]) -> bool:
    if not values:
        return 0 in line.cells and len(line.cells) > 1
    own = [text for c, text in line.cells.items() if c in values]
    return bool(own) and (not all(map(SPREAD.match, own)) or line.cells.get(0, "")[:1].isupper())


def _grouping_columns(rows: set[TableRow], width: int) -> range:
    """The sparse columns left of one that names each row, and does not hold results with decimals."""
    c = next((c for c in range(width - 1) if sum(c in row.cells for row in rows) >= 0.6 * len(rows)), 0)
    results = sum(bool(re.match(r"[-−]?\d*\.\d{2}", row.cells.get(c, ""))) for row in rows)
    return range(c if 2 * results < len(rows) else 0)


def _unwrapped(lines: list[TableRow], full: set[TableRow], size: float) -> list[TableRow]:
    """The rows of some lines with no rule between them."""
    rows = [line for line in lines if line in full]
    if not rows:
        return lines
    owners: dict[TableRow, TableRow] = {row: row for row in rows}
    steps = [after.baseline - line.baseline for line, after in pairwise(lines) if line in full and after in full]
    pitch = median(steps) if steps else 0
    for n, line in enumerate(lines):
        if line in full:
            continue
        closest = min(rows, key=lambda row: abs(row.baseline - line.baseline))
        previous, following = lines[n - 1] if n else None, next((row for row in lines[n:] if row in full), None)
        first = next(iter(line.cells))
        up = line.baseline - previous.baseline if previous else 99
        down = lines[n + 1].baseline - line.baseline if lines[n + 1 :] else 0
        goes_on = first > 0 or len(line.cells) > 1 or re.match(r"[a-z(\[]", line.cells[first]) or not following
        if abs(closest.baseline - line.baseline) < 0.85 * size:
            owner = closest
        elif following and first not in following.cells and first == 0:
            owner = following
        elif previous in owners and previous and (goes_on or up < min(down, pitch or down) - 0.12 * size):
            owner = owners[previous]
        elif first > 0 and following:
            owner = following
        else:
            continue
        owners[line] = owner
    return [TableRow.of(own, owner.baseline) for owner, own in groupby(lines, key=lambda line: owners.get(line, line))]


def _label_groups(labels: list[TableRow], rows: list[TableRow], c: int, size: float) -> bool:
    """Give each row the label of its group, which stands at its top or in its middle. False if neither fits."""
    merged: list[list[TableRow]] = []
    for label in labels:  # a label may have several lines
        if merged and label.baseline - merged[-1][-1].baseline < 1.3 * size and len(rows) > len(labels):
            merged[-1].append(label)
        else:
            merged.append([label])
    for choice in ([[label] for label in labels], merged):
        if ends := _group_ends(choice, rows, size):
            for lines, (start, end) in zip(choice, pairwise([0, *ends]), strict=True):
                for row in rows[start:end]:
                    row.cells[c] = " ".join(line.cells[c] for line in lines)
            return True
    for label in labels:
        min(rows, key=lambda row: abs(row.baseline - label.baseline)).add(c, label.cells[c])
    return not labels


def _group_ends(labels: list[list[TableRow]], rows: list[TableRow], size: float) -> list[int]:
    """The index of the row after each label's group; nothing if the labels are neither centred nor at the top."""
    if len(labels) < 2:
        return [len(rows)] * len(labels)
    starts = [min(range(len(rows)), key=lambda r: abs(rows[r].baseline - lines[0].baseline)) for lines in labels]
    ends = [0]
    for lines in labels:
        middle, top = (lines[0].baseline + lines[-1].baseline) / 2, rows[min(ends[-1], len(rows) - 1)].baseline
        off = {r + 1: abs((top + rows[r].baseline) / 2 - middle) for r in range(ends[-1], len(rows))}
        ends.append(min(off, key=off.__getitem__) if off and min(off.values()) < 0.45 * size else len(rows) + 1)
    if ends[-1] == len(rows):
        return ends[1:]
    level = all(abs(rows[r].baseline - ls[0].baseline) < 0.3 * size for r, ls in zip(starts, labels, strict=True))
    wrapped = any(after[0].baseline - lines[0].baseline < 1.3 * size for lines, after in pairwise(labels))
    wrapped = wrapped and any(re.match("[a-z(]", text) for lines in labels for text in lines[0].cells.values())
    return [*starts[1:], len(rows)] if starts[0] == 0 and level and not wrapped else []
