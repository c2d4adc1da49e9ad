"""From the phrases and rules of an area to a table, with a doubt where its cells may be misplaced."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from research_swarm.papers.pdf.areas import Area, Phrase
from research_swarm.papers.pdf.characters import Box
from research_swarm.papers.pdf.columns import (
    find_columns,
    label_columns,
    nearest,
    split_tight,
    under,
    without_loose_words,
)
from research_swarm.papers.pdf.rows import SPREAD, TableRow, find_rows
from research_swarm.papers.tables import Table, is_numeric

MAX_COLUMNS = 60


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
        return _is_data(line) and (line[0].box.left <= left or (len(line) > 2 and not line[0].numeric))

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
    body = [split_tight(line, columns, area.size) if len(line) > 1 else line for line in body]
    columns = without_loose_words(find_columns(body), header, body)
    for line in header[-1:]:  # a column may be empty but for its label
        if len(line) > len(columns):
            columns = sorted(columns + [phrase.box for phrase in line if not under(phrase, columns)])
    if not 2 <= len(columns) <= MAX_COLUMNS:
        return None
    doubts: list[str] = []
    lines = [_placed(line, columns, doubts) for line in body]
    numeric = [c for c in range(len(columns)) if _mostly_numbers([line.cells.get(c, "") for line in lines])]
    if not numeric and len(columns) > 4 and not area.rules_between(0, body[0][0].baseline, columns[1].centre):
        return None  # the loose lines of a paragraph
    for row, phrases in zip(lines[:-1], body, strict=False):
        if numeric and _heads_rows(phrases, columns, numeric, area.size):
            row.cells = {0: phrases[0].text}
    rows, clear = find_rows(lines, numeric, columns, area)
    labels = label_columns(header, columns, area)
    doubts += ["its header does not fit its columns"] * (labels is None)
    doubts += ["it is unclear which rows a label stands for"] * (not clear)
    above = ([p.text for line in header for p in line if c in under(p, columns)] for c in range(len(columns)))
    cells = [[row.cells.get(c, "") for c in range(len(columns))] for row in rows]
    grid = _joined([labels or list(map(" ".join, above)), *cells])
    ruled = bool(area.rules_between(header[-1][0].baseline, body[0][0].baseline, columns[-1].centre))
    return Table(grid[0], grid[1:], next(chain(doubts, _doubts(grid, ruled)), "")).reviewed()


def _heads_rows(line: list[Phrase], columns: list[Box], numeric: list[int], size: float) -> bool:
    """Whether a line is the heading of a group of rows, set in the middle of the table or over its numbers."""
    phrase = line[0]
    centred = abs(phrase.box.centre - (columns[0] | columns[-1]).centre) < 1.5 * size and len(columns) > 2
    is_words = bool(re.search(r"[^\W\d_]{2}", phrase.text)) and not phrase.numeric and not SPREAD.match(phrase.text)
    return len(line) == 1 and is_words and (centred or nearest(phrase, columns) in numeric)


def _doubts(grid: list[list[str]], ruled: bool) -> Iterator[str]:
    """The signs that a grid is wrong. It is `ruled` if a rule stands under its header."""
    for c, (label, *cells) in enumerate(zip(*grid, strict=True)):
        if c > 1 and not label and _mostly_numbers(cells):
            yield "a column of numbers has no label"
        if c and any(re.search(r"^[-−]?\d*\.\d+%? [-−]?\d*\.\d+|^\d+ \d{1,2}$", cell) for cell in cells):
            yield "a cell holds the numbers of several"
    first, second = ([re.sub(r"\d", "0", cell) for cell in row[1:]] for row in grid[:2])
    if first and all(re.match(r"[-−]?0*\.0.*(?:±| 0*\.0)", shape) for shape in first):
        yield "it has no header"
    if not ruled and first == second and all("0.0" in shape for shape in first):
        yield "it has no header"


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_numeric, cells)) > sum(bool(re.search(r"\w", cell)) for cell in cells)


def _placed(line: list[Phrase], columns: list[Box], doubts: list[str]) -> TableRow:
    row = TableRow(line[0].baseline, {})
    for phrase in line:
        met = under(phrase, columns) or [nearest(phrase, columns)]
        if len(line) == 1 and (len(met) > 1 or not under(phrase, columns)):
            met = [0]
        for c in met if phrase.numeric and met[0] else met[:1]:
            if phrase.numeric and is_numeric(row.cells.get(c, "")) and not SPREAD.match(phrase.text):
                doubts.append("its numbers do not stand in columns")
            row.add(c, phrase.text)
    return row


def _joined(grid: list[list[str]]) -> list[list[str]]:
    """The grid with each column joined to the one before it, if it has no label of its own and only adds to it."""
    columns: list[list[str]] = []
    for column in map(list, zip(*grid, strict=True)):
        label, *cells = column
        adds = not any(is_numeric(cell) and not SPREAD.match(cell) for cell in cells)
        spreads = all(SPREAD.match(cell) for cell in cells if cell)
        if columns and ((label == columns[-1][0] != "" and adds) or (spreads and "" in (label, columns[-1][0]))):
            before = columns[-1]
            columns[-1] = [before[0] or label, *(f"{a} {b}".strip() for a, b in zip(before[1:], cells, strict=True))]
        else:
            columns.append(column)
    return list(map(list, zip(*columns, strict=True)))
