"""A table as cells, whatever format it came in: one row of column labels, and the rows under it."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

LEVELS = " / "
"""Stands between the levels of a column's label, as in `Test / Error`."""
MAX_SPAN = 100
_NUMERIC = re.compile(
    r"[<>≤≥≈~∼$€£+−–(\[\ufffd-]{0,2} ?\.?\d[\d.,]*(?:[eE][-−+]?\d+)?"
    r"(?:[^\w-].*|[^\W\d]{1,3}\b.*|[⁰¹²³⁴-⁹₀-₉_].*|-[\d.]+)?"
)


def is_numeric(cell: str) -> bool:
    """Whether a cell holds a number, with or without a unit, a spread or a mark, and not a name such as `5-shot`."""
    return bool(_NUMERIC.fullmatch(cell)) and not re.search(r"[^\W\d_]{5}", cell)


class SourceCell(NamedTuple):
    """A cell as a source format declares it."""

    text: str
    columns: int = 1
    rows: int = 1


@dataclass
class Table:
    columns: list[str]
    rows: list[list[str]]
    doubt: str = ""
    """Why the cells may not be in the rows and columns in which they are printed."""

    @classmethod
    def from_source(cls, declared: Sequence[Sequence[SourceCell]], header_rows: int = 0) -> Self | None:
        """The table of a format that declares its cells; None if it has no row under its header.

        A cell that spans several is repeated in each. The header goes on under any label that spans columns.
        """
        grid: dict[tuple[int, int], str] = {}
        spanning = set()
        for r, row in enumerate(declared):
            c = 0
            for cell in row:
                while (r, c) in grid:
                    c += 1
                text, columns = " ".join(cell.text.split()), min(cell.columns, MAX_SPAN)
                heads_a_group = len(row) == 1 and r > 0
                for down in range(r, min(r + cell.rows, len(declared))):
                    grid |= {(down, c + n): "" if n and heads_a_group else text for n in range(columns)}
                if text and not heads_a_group and (cell.rows > 1 or (columns > 1 and (c or len(row) == 1))):
                    spanning.add(r)
                c += columns
        width = 1 + max((c for _, c in grid), default=0)
        rows = [[grid.get((r, c), "") for c in range(width)] for r in range(len(declared))]
        count = max(1, header_rows)
        while count - 1 in spanning and count < min(4, len(rows) - 1) and not _is_data(rows[count], rows[0]):
            count += 1
        labels = ([label for label, _ in groupby(filter(None, levels))] for levels in zip(*rows[:count], strict=True))
        body = [row for row in rows[count:] if any(row)]
        return cls([LEVELS.join(levels) for levels in labels], body).reviewed() if body else None

    def reviewed(self) -> Self:
        """The table without empty columns and repeats of its header, and with a doubt if it has a second header."""
        kept = [c for c, label in enumerate(self.columns) if label or any(row[c] for row in self.rows)]
        self.columns = [self.columns[c] for c in kept]
        last = [label.rpartition(LEVELS)[2] for label in self.columns]
        self.rows = [row for row in ([row[c] for c in kept] for row in self.rows) if row != last]
        data = [r for r, row in enumerate(self.rows) if any(map(is_numeric, row[1:]))]
        numeric = [c for c in range(1, len(kept)) if sum(is_numeric(row[c]) for row in self.rows) > 0.6 * len(data) > 0]
        for row in self.rows[data[0] : data[-1]] if len(numeric) > 1 else ():
            words = {row[c] for c in numeric if re.search(r"[^\W\d_]", row[c]) and not is_numeric(row[c])}
            if (
                len(words) > 1
                and len(words) > 0.7 * len(numeric)
                and (row[0] in ("", last[0]) or all(is_numeric(self.rows[r][0]) for r in data))
            ):
                self.doubt = self.doubt or "it has a second header among its rows"
        return self

    def save(self, path: Path) -> None:
        """Write the table as CSV."""
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([self.columns, *self.rows])

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a table that `save` wrote."""
        with path.open(encoding="utf-8", newline="") as file:
            columns, *rows = csv.reader(file)
        return cls(columns, rows)


def _is_data(row: list[str], top: list[str]) -> bool:
    """Whether a row has a label of its own and mostly numbers."""
    return row[0] not in ("", top[0]) and 2 * sum(bool(re.search(r"\d\.\d", cell)) for cell in row) >= len(row)
