"""Sets a table of results for a page, which cannot scroll."""

from collections.abc import Iterator

from research_swarm.report.exhibits.table import ResultTable

_LETTERS = 92
"""That fit across the page."""
_Column = tuple[list[str], str]
"""Its texts from the heading down, and their alignment."""


def page_wide(table: ResultTable) -> Iterator[tuple[list[list[str]], list[str]]]:
    """Parts that each fit the page and repeat the rows' labels: the texts by row, and the columns' alignments."""
    labels = [([name, *(row[at] for row, _ in table.rows)], "left") for at, name in enumerate(table.corner)]
    parts: list[list[_Column]] = []
    for at, heading in enumerate(table.columns):
        cells = [row[at] for _, row in table.rows]
        own = [
            ([heading, *(f"{cell.mean} {cell.spread}".strip() for cell in cells)], "right"),
            (["", *(" ".join(mark for mark, _ in cell.marks) for cell in cells)], "left"),
            (["paper", *(cell.paper for cell in cells)], "right"),
        ]
        own = [column for column in own if any(column[0][1:])]
        if not parts or sum(max(map(len, texts)) + 3 for texts, _ in (*parts[-1], *own)) > _LETTERS:
            parts.append([*labels])
        parts[-1] += own
    for part in parts:
        yield [list(row) for row in zip(*(texts for texts, _ in part), strict=True)], [aligned for _, aligned in part]
