"""From the phrases and rules of an area to a table: where its header ends, and which lines make one row."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from research_swarm.papers.pdf.cells import Area, Phrase
from research_swarm.papers.pdf.characters import Box
from research_swarm.papers.pdf.columns import find_columns, label_columns, nearest, split_tight, under
from research_swarm.papers.tables import Table, is_numeric

MAX_COLUMNS = 60
_SPREAD = re.compile(r"[(\[±]")


@dataclass(eq=False)
class _Row:
    baseline: float
    cells: dict[int, str]
    """By column."""

    def take(self, other: "_Row", above: bool = False) -> None:
        """Add the text of a line that belongs to this row."""
        for c, text in other.cells.items():
            first, second = (text, self.cells.get(c, "")) if above else (self.cells.get(c, ""), text)
            self.cells[c] = first + second if re.search(r"\w-$", first) else f"{first} {second}".strip()


def trimmed(area: Area) -> Area:
    """The area without the text above and below its table: the end of a caption, a note, a paragraph."""
    lines = area.lines
    full = [n for n, line in enumerate(lines) if len(line) > 1]
    if not full:
        return Area([], area.rules, area.bars, area.size)
    first, last = full[0], full[-1]
    width = max(line[-1].box.right - line[0].box.left for line in map(lines.__getitem__, full))
    heights = [rule.top for rule in area.rules if rule.width > 0.8 * width]
    top, bottom = min(heights, default=0), max(heights, default=0)
    inside = [n for n, line in enumerate(lines) if top < line[0].baseline < bottom]
    if inside and top < lines[first][0].baseline:
        first = inside[0]
    while first and not (heights and top < lines[first][0].baseline) and _heads_columns(lines[first - 1], lines[first]):
        first -= 1
    if len(inside) > 1 and not any(_is_data(line) for line in lines[inside[-1] + 1 :][:2]):
        last = inside[-1]
    return Area(lines[first : last + 1], area.rules, area.bars, area.size)


def _heads_columns(line: list[Phrase], below: list[Phrase]) -> bool:
    return len(line[0].words) < 6 and line[0].box.left > below[0].box.right


def _is_data(line: list[Phrase]) -> bool:
    return len(line) > 1 and 2 * sum(phrase.numeric for phrase in line[1:]) >= len(line) - 1


def header_lines(area: Area) -> int:
    """How many of a trimmed area's lines make its header."""
    lines = area.lines
    left, right = min(line[0].box.centre for line in lines), max(line[-1].box.centre for line in lines)
    ruled = [
        n
        for n, (upper, lower) in enumerate(pairwise(lines[:7]), 1)
        if any(rule.right >= right for rule in area.rules_between(upper[0].baseline, lower[0].baseline, left))
    ]

    def labelled_data(line: list[Phrase]) -> bool:
        return _is_data(line) and line[0].box.left <= left

    if not ruled or sum(map(labelled_data, lines[1 : ruled[0]])) > 1:
        count = next((n for n, line in enumerate(lines[1:5], 1) if labelled_data(line)), 1)
        # The label of a first group of rows stands between the header and the data.
        while count > 1 and len(lines[count - 1]) == 1 and lines[count - 1][0].box.left <= left:
            count -= 1
        return count
    count = ruled[0]
    for further in ruled[1:3]:
        more = lines[count:further]
        known, new = ([c for c in find_columns(part) if c.left > left] for part in (lines[:count], more))
        finer = len(new) > len(known) and len(more) < 4
        if not finer or any(labelled_data(line) and any("." in p.text for p in line) for line in more):
            break
        if sum(map(labelled_data, more)) > 1:
            break
        count = further
    return count


def as_table(area: Area) -> Table | None:
    """The table in a trimmed area; None if it has fewer than two columns or no row under its header."""
    if len(area.lines) < 2:
        return None
    count = header_lines(area)
    header, body = area.lines[:count], area.lines[count:]
    columns = find_columns(body)
    for line in header[-1:]:  # a column may be empty but for its label
        if len(line) > len(columns):
            columns = sorted(columns + [phrase.box for phrase in line if not under(phrase, columns)])
    if not 2 <= len(columns) <= MAX_COLUMNS:
        return None
    doubts: list[str] = []
    lines = [_placed(split_tight(line, columns, area.size), columns, doubts) for line in body]
    labels = label_columns(header, columns, area)
    if labels is None:
        labels = [
            " ".join(p.text for line in header for p in line if c in under(p, columns)) for c in range(len(columns))
        ]
        doubts.append("its header does not fit its columns")
    numeric = [c for c in range(len(columns)) if _mostly_numbers([line.cells.get(c, "") for line in lines])]
    rows = _rows(lines, numeric, columns, area, doubts)
    grid = _joined([labels, *([row.cells.get(c, "") for c in range(len(columns))] for row in rows)])
    for c, (label, *cells) in enumerate(zip(*grid, strict=True)):
        if c > 1 and not label and _mostly_numbers(cells):
            doubts.append("a column of numbers has no label")
        if any(re.search(r"^[-−]?\d*\.\d+%? [-−]?\d*\.\d+|^\d+ \d{1,2}$", cell) for cell in cells) and c:
            doubts.append("a cell holds the numbers of several")
    if count == 1 and not area.rules_between(header[0][0].baseline, body[0][0].baseline, columns[-1].centre):
        shapes = [[re.sub(r"\d", "0", cell) for cell in row[1:]] for row in grid[:2]]
        doubts += ["it has no header"] * (shapes[0] == shapes[1] and all("0.0" in shape for shape in shapes[0]))
    return Table(grid[0], grid[1:], doubts[0] if doubts else "").reviewed()


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_numeric, cells)) > sum(bool(re.search(r"\w", cell)) for cell in cells)


def _placed(line: list[Phrase], columns: list[Box], doubts: list[str]) -> _Row:
    row = _Row(line[0].baseline, {})
    for phrase in line:
        met = under(phrase, columns) or [nearest(phrase, columns)]
        if len(line) == 1 and (len(met) > 1 or not under(phrase, columns)):
            met = [0]
        for c in met if phrase.numeric and met[0] else met[:1]:
            if phrase.numeric and is_numeric(row.cells.get(c, "")) and not _SPREAD.match(phrase.text):
                doubts.append("its numbers do not stand in columns")
            row.take(_Row(0, {c: phrase.text}))
    return row


def _rows(lines: list[_Row], numeric: list[int], columns: list[Box], area: Area, doubts: list[str]) -> list[_Row]:
    """Each line with values makes a row. The others are wrapped text, or name a group of rows."""
    values = [c for c in numeric if c]

    def has_values(line: _Row) -> bool:
        if not values:
            return 0 in line.cells and len(line.cells) > 1
        own = [text for c, text in line.cells.items() if c in values]
        return bool(own) and (not all(map(_SPREAD.match, own)) or line.cells.get(0, "")[:1].isupper())

    def band(line: _Row, c: int) -> int:
        return len(area.rules_between(0, line.baseline, columns[c].centre))

    full = list(filter(has_values, lines)) or lines
    sparse = [sum(c in line.cells for line in full) < 0.6 * len(full) for c in range(len(columns))]
    # Labels of groups stand left of a column that names each row.
    grouping = range(sparse.index(False)) if False in sparse[:-1] and _names_rows(sparse.index(False), full) else ()
    groups = {c: [_Row(line.baseline, {c: line.cells.pop(c)}) for line in lines if c in line.cells] for c in grouping}
    lines = [line for line in lines if line.cells]
    last = len(columns) - 1
    bands = [list(found) for _, found in groupby(lines, key=lambda line: band(line, last))]
    all_ruled = len(bands) > 2 and all(sum(line in full for line in found) < 2 for found in bands)
    rows = []
    for found in bands:
        if all_ruled:
            for line in found[1:]:
                found[0].take(line)
            found[0].baseline = (found[0].baseline + found[-1].baseline) / 2
        rows += found[:1] if all_ruled else _unwrapped(found, full, area.size)
    for c, labels in groups.items():
        members = [row for row in rows if len(row.cells) > 1 or any(v in row.cells for v in values)]
        for key, among in groupby(members, key=lambda row: band(row, c)):
            own = [label for label in labels if band(label, c) == key]
            if not _spread(own, list(among), c, area.size):
                doubts.append("it is unclear which rows a label stands for")
    return rows


def _names_rows(c: int, rows: list[_Row]) -> bool:
    """Whether a column holds names or settings, and not results with decimals."""
    return 2 * sum(bool(re.match(r"[-−]?\d*\.\d{2}", row.cells.get(c, ""))) for row in rows) < len(rows)


def _unwrapped(lines: list[_Row], full: list[_Row], size: float) -> list[_Row]:
    """The rows of some lines with no rule between them."""
    rows = [line for line in lines if line in full]
    if not rows:
        return lines
    owners: dict[_Row, _Row] = {row: row for row in rows}
    steps = [after.baseline - line.baseline for line, after in pairwise(lines) if line in rows and after in rows]
    pitch = median(steps) if steps else 0
    for n, line in enumerate(lines):
        if line in rows:
            continue
        closest = min(rows, key=lambda row: abs(row.baseline - line.baseline))
        previous, following = lines[n - 1] if n else None, next((row for row in lines[n:] if row in rows), None)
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
    kept = []
    for owner, own in groupby(lines, key=lambda line: owners.get(line, line)):
        kept.append(_Row(owner.baseline, {}))
        for line in own:
            kept[-1].take(line)
    return kept


def _spread(labels: list[_Row], rows: list[_Row], c: int, size: float) -> bool:
    """Give each row the label of its group, which stands at its top or in its middle. False if neither fits."""
    merged: list[list[_Row]] = []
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
        min(rows, key=lambda row: abs(row.baseline - label.baseline)).take(label)
    return not labels


def _group_ends(labels: list[list[_Row]], rows: list[_Row], size: float) -> list[int]:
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


def _joined(grid: list[list[str]]) -> list[list[str]]:
    """The grid with each column joined to the one before it, if it has no label of its own and only adds to it."""
    columns: list[list[str]] = []
    for column in map(list, zip(*grid, strict=True)):
        label, *cells = column
        adds = not any(is_numeric(cell) and not _SPREAD.match(cell) for cell in cells)
        spreads = all(_SPREAD.match(cell) for cell in cells if cell)
        if columns and ((label == columns[-1][0] != "" and adds) or (spreads and "" in (label, columns[-1][0]))):
            before = columns[-1]
            columns[-1] = [before[0] or label, *(f"{a} {b}".strip() for a, b in zip(before[1:], cells, strict=True))]
        else:
            columns.append(column)
    return list(map(list, zip(*columns, strict=True)))
