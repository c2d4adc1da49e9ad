"""Reads a CSV file as spreadsheets save it: with any separator, decimal commas, a title, empty rows and totals."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from research_swarm.contracts.errors import Refusal, UserError, listing
from research_swarm.contracts.points import RESERVED
from research_swarm.papers.files import read_text

MAX_MB = 10
Line = tuple[int, list[str]]
"""A row's cells, after its line number."""
_NUMBER = re.compile(r"([-+]?)(\d[\d.,]*|[.,]\d+)([eE][-+]?\d{1,3})?(%?)")
_EMPTY = re.compile(r"[-–—]?|#?n/?a|none|null", re.IGNORECASE)
_DIVERGED = re.compile(r"[-+]?(nan|inf|infinity|∞)|#(div/0|num)!", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|mean|average|avg|median|std|stdev|sd|min|max|count):?", re.IGNORECASE)


@dataclass(frozen=True)
class Spreadsheet:
    columns: list[str]
    """As `column_name` spells them."""
    lines: list[Line]
    passed_over: list[int]
    """The numbers of the lines that hold a title, a note, a total or the header again."""
    separator: str

    def cells(self, column: str) -> dict[int, str]:
        """By line."""
        if self.columns.count(name := column_name(column)) != 1:
            raise Refusal(f"It needs exactly one column named {name}, and has: {listing(self.columns)}.")
        return {number: cells[self.columns.index(name)] for number, cells in self.lines}

    def is_numeric(self, column: str) -> bool:
        return all(_parts(cell) or _EMPTY.fullmatch(cell) for cell in self.cells(column).values())

    def numbers(self, column: str, decimal: str | None = None) -> dict[int, float]:
        """By line, without the empty cells. `6.5%` is 0.065."""
        cells = {line: cell for line, cell in self.cells(column).items() if not _EMPTY.fullmatch(cell)}
        mark = decimal or _mark(cells.values()) or _mark(cell for _, row in self.lines for cell in row)
        found = {}
        for line, cell in cells.items():
            # Where commas part the cells, a point is a decimal one.
            usual = "." if self.separator == "," and "," not in cell else None
            try:
                found[line] = math.nan if _DIVERGED.fullmatch(cell) else _number(cell, mark or usual)
            except Refusal as refusal:
                raise Refusal(f"Line {line} has {cell[:40]!r} for {column}, {refusal}") from None
        return found


def column_name(header: str) -> str:
    """A name that a selector can hold: `FP rate (%)` is `fp_rate`."""
    name = re.sub(r"\W+", "_", header.lower()).strip("_")
    return f"{name}_" if name in RESERVED else name


def read_spreadsheet(path: Path) -> Spreadsheet:
    """Raises `Refusal` with what is wrong."""
    if path.stat().st_size > MAX_MB * 2**20:
        raise Refusal(f"It is over {MAX_MB} MB, which is data and not a table of results.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise Refusal("It is a workbook. Save its sheet as CSV.")
    try:
        text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", read_text(path))
        tried = {separator: _lines(text, separator) for separator in ";\t,|"}
    except (UserError, csv.Error) as error:
        raise Refusal(str(error).replace(str(path), "It")) from None
    separator = max(tried, key=lambda one: _evenness(tried[one]))
    if not _evenness(tried[separator]) or re.fullmatch(r"([^,\n]*\n)+(-?\d+(,\d+)?(\n+|\Z))+", text[:100_000]):
        separator = ";" if any("," in cells[0] for _, cells in tried[";"][-1:]) else ","  # it has one column
    return _table(tried[separator], separator)


def _lines(text: str, separator: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(number, cells) for number, cells in rows if any(cells) and not cells[0].startswith("# ")]


def _evenness(lines: list[Line]) -> int:
    """How many lines have the commonest number of cells, if that is more than one."""
    width, count = next(iter(Counter(len(cells) for _, cells in lines[::-1]).most_common(1)), (0, 0))
    return count if width > 1 else 0


def _table(lines: list[Line], separator: str) -> Spreadsheet:
    data = [place for place, (_, cells) in enumerate(lines) if any(map(_parts, cells))]
    if not data:
        raise Refusal("It has no row with a number.")
    usual = Counter(sum(map(bool, lines[place][1])) for place in data[::-1]).most_common(1)[0][0]
    first = next(place for place in data if sum(map(bool, lines[place][1])) >= usual)
    if not (named := {lines[place][0]: place for place in range(first) if _is_header(lines[place][1], usual)}):
        raise Refusal("No row names all its columns in words. Add one, and quote a cell that holds the separator.")
    start = named[max(number for number in named if number - 1 not in named)]  # a row of units may follow it
    header, body = lines[start][1], lines[start + 1 :]
    for number, cells in body:
        if any(cells[len(header) :]) and any(map(_parts, cells)):
            raise Refusal(f"Line {number} has more cells than the header. Quote a cell that holds the separator.")
    rows = [(number, (cells + [""] * len(header))[: len(header)]) for number, cells in body]
    kept = {number: cells for number, cells in rows if cells != header and _has_values(cells)}
    kept = _without_totals(kept)
    others = [number for number, _ in lines if number not in kept and number != lines[start][0]]
    names = [column_name(name) or f"column_{place}" for place, name in enumerate(header, 1)]
    return Spreadsheet(names, list(kept.items()), others, separator)


def _is_header(cells: list[str], usual: int) -> bool:
    return sum(map(bool, cells)) >= usual - (not cells[0]) and not _has_values(cells)


def _has_values(cells: list[str]) -> bool:
    return any(_parts(cell) or _DIVERGED.fullmatch(cell) for cell in cells)


def _without_totals(rows: Mapping[int, list[str]]) -> dict[int, list[str]]:
    """A method may be called `mean`, so such a row is a summary only if it lacks what the other rows have."""
    named = {number for number, cells in rows.items() if _SUMMARY.fullmatch(next(filter(None, cells)))}
    shapes = {_shape(cells) for number, cells in rows.items() if number not in named}
    totals = {n for n in named if shapes and (_shape(rows[n]) not in shapes or "total" in "".join(rows[n]).lower())}
    return {number: cells for number, cells in rows.items() if number not in totals}


def _shape(cells: list[str]) -> tuple[tuple[bool, bool], ...]:
    return tuple((bool(cell), _has_values([cell])) for cell in cells)


def _parts(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d)|%)", "", cell).replace("−", "-").removeprefix("'"))


def _mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some cell can be read only with one of the two, and none only with the other."""
    digits = {parts[2] for parts in map(_parts, cells) if parts}
    needed = {mark for mark, other in (".,", ",.") if any(_fits(d, mark) and not _fits(d, other) for d in digits)}
    return needed.pop() if len(needed) == 1 else None


def _fits(digits: str, mark: str) -> bool:
    thousands = re.escape("," if mark == "." else ".")
    return bool(re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}({thousands}\d{{3}})+)({re.escape(mark)}\d*)?", digits))


def _number(cell: str, mark: str | None) -> float:
    parts = _parts(cell)
    marks = [one for one in mark or ".," if parts and _fits(parts[2], one)]
    if not (parts and marks):
        raise Refusal(f"which is no number{f' with the decimal mark {mark!r}' * bool(parts)}.")
    plain = {parts[2].replace("," if one == "." else ".", "").replace(",", ".") for one in marks}
    if len(plain) > 1:
        raise Refusal('whose mark may be a decimal one or part thousands. Say which is decimal, as "decimal": ",".')
    return float(f"{parts[1]}{plain.pop()}e{int((parts[3] or 'e0')[1:]) - 2 * bool(parts[4])}")
