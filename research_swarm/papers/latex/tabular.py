"""A `tabular` as lines of text and as cells. The reader marks its structure with characters that no paper uses."""

import re

from research_swarm.papers.latex.plain import as_plain
from research_swarm.papers.tables import SourceCell, Table

BREAK, ROW, CELL, RULE = "\ue003", "\ue004", "\ue005", "\ue006"
"""`\\\\`; the end of a finished row, which an outer table takes for a space; `&`; a rule across the table."""
_SPAN = re.compile("\ue007([cr])(-?[0-9]+)\ue007")


def span(kind: str, count: str) -> str:
    """The mark for a cell that spans `count` columns (`c`) or rows (`r`)."""
    number = re.fullmatch(r"\s*(-?[0-9]{1,2})(?:\.[0-9]*)?\s*", count)
    return f"\ue007{kind}{number[1]}\ue007" if number else ""


def unmarked(text: str) -> str:
    """The text with ` | ` between its cells, and without the other marks within a row."""
    return _SPAN.sub("", text).replace(CELL, " | ").replace(RULE, "")


def as_lines(text: str) -> str:
    """One line a row. A small table inside a cell, which only breaks its line, stays in the cell."""
    rows = [
        " | ".join(cell + " | " * (_spanned(cell, "c") - 1) for cell in row.split(CELL)) for row in text.split(BREAK)
    ]
    lines = [" ".join(unmarked(row).split()).replace(ROW, " ") for row in rows]
    return ROW + ROW.join(filter(None, lines)) + ROW


def as_table(text: str) -> Table | None:
    """The cells, with the rows above the first inner rule as their header."""
    rows: list[list[SourceCell]] = []
    header = 0
    for line in (line for line in text.split(BREAK) if unmarked(line).strip()):
        if RULE in line and not header:
            header = len(rows)
        rows.append(list(map(_cell, line.split(CELL))))
    starts = [{sum(cell.columns for cell in row[:n]): n for n in range(len(row))} for row in rows]
    # A \multirow lies over the empty cells below it, or above it if its count is negative.
    for r, row in enumerate(rows):
        for column, n in starts[r].items():
            cell, step = row[n], 1 if row[n].rows > 0 else -1
            row[n] = cell._replace(rows=1)
            for other in range(r + step, r + cell.rows, step):
                place = starts[other].get(column) if 0 <= other < len(rows) else None
                if place is None or rows[other][place].text or other == header:
                    break
                rows[other][place] = rows[other][place]._replace(text=cell.text)
    data = sum(any(re.fullmatch(r"\d*\.\d+", cell.text) for cell in row) for row in rows[1:header])
    return Table.from_source(rows, header if header <= 4 and data < 2 else 0)


def _cell(text: str) -> SourceCell:
    shown = re.sub(r"\$([^$]*)\$|\\\((.*?)\\\)", lambda match: as_plain(match[0]), unmarked(text).replace(ROW, " "))
    return SourceCell(
        " ".join(re.sub(r"\(Footnote: .*\)", "", shown).split()), _spanned(text, "c"), _spanned(text, "r")
    )


def _spanned(text: str, kind: str) -> int:
    count = next((int(count) for found, count in _SPAN.findall(text) if found == kind), 1)
    return max(1, count) if kind == "c" else count or 1
