"""A page's text as printed lines."""

import math
import re
from bisect import bisect_left
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from research_swarm.papers.pdf import line_numbers
from research_swarm.papers.pdf.characters import SOFT_HYPHEN, Box, Characters, clean

_FRAGMENT = re.compile(rf"[^\s{SOFT_HYPHEN}](?:[^\r\n{SOFT_HYPHEN}]*[^\s{SOFT_HYPHEN}])?{SOFT_HYPHEN}?")
_BRACKETED_END = re.compile(r"[(（ð\[][^()（）ðÞ\[]{1,12}[)）Þ\]]$")
_BRACKETED_START = re.compile(r"\([^()]{1,10}\)\s*(?=\S)")
_Stretch = tuple[int, int, list[Box]]


@dataclass(slots=True, eq=False)
class Line:
    text: str
    """The characters on one level, in which labels are looked for."""
    written: str
    """The characters as a reader is given them, with superscripts and subscripts."""
    span: tuple[int, int]
    """Where the line stands among the page's `Characters`."""
    box: Box
    size: float
    font: bytes
    last_font: bytes
    turn: float
    """In degrees, anticlockwise from upright."""
    gap_at_start: float = 0
    """The space after a bracket that opens the line."""
    gap_at_end: float = 0
    """The space before a bracket that closes the line; infinite if the line holds nothing else."""
    widest_gap: float = 0
    prose: bool = False
    """Whether the line is part of a paragraph, which only the whole document can tell."""
    margin: bool = False
    """Whether the line is a running head or a page number."""

    @property
    def upright(self) -> bool:
        return -10 < self.turn < 10


@dataclass(slots=True, eq=False)
class Page:
    number: int
    width: float
    height: float
    lines: list[Line]
    strips: list[Box] = field(default_factory=list)
    """The columns from which line numbers were taken out."""


def read_page(page: Any, number: int, strips: list[Box] | None = None) -> Page:
    """The lines of a pdfium page, in the order in which they are drawn.

    Numbers in `strips` are left out. Without any, so are those that look like line numbers on this page alone.
    """
    with closing(page.get_textpage()) as textpage:
        characters = Characters(page, textpage)
        whole, guessed = characters.text, strips is None
        strips = line_numbers.find_strips(characters) if strips is None else strips
        line_numbers.erase(characters, strips)
        lines = _lines(characters, strips)
        if guessed and (clear := [strip for strip in strips if _stands_clear(strip, lines)]) != strips:
            characters.text, strips = whole, clear
            line_numbers.erase(characters, strips)
            lines = _lines(characters, strips)
        return Page(number, page.get_width(), page.get_height(), lines, strips)


def characters_of(source: Any, textpage: Any, page: Page) -> Characters:
    """The characters from which a page's lines were read."""
    characters = Characters(source, textpage)
    line_numbers.erase(characters, page.strips)
    return characters


def _stands_clear(strip: Box, lines: list[Line]) -> bool:
    """Whether a column of numbers lies outside the text, as those of a table, a list or an algorithm do not."""
    upright = [line.box for line in lines if line.upright]
    return sum(box.shares_columns(strip) for box in upright) <= 4 + 0.05 * len(upright)


def _lines(characters: Characters, strips: list[Box]) -> list[Line]:
    rows: list[_Stretch] = []
    for fragment in _FRAGMENT.finditer(characters.text):
        start, end = fragment.span()
        boxes = characters.boxes(start, end)
        if strips:
            boxes = [
                b for b in boxes if not any(b.shares_columns(s) and b.width < s.width + 12 for s in strips)
            ] or boxes
        # pdfium starts a new line at every subscript, where a reader sees the same line go on.
        if rows and _goes_on(rows[-1][2], boxes[0]):
            rows[-1] = (rows[-1][0], end, rows[-1][2] + boxes)
        else:
            rows.append((start, end, boxes))
    return [_line(characters, *piece) for row in rows for piece in _split_at_gutter(characters, *row)]


def _goes_on(row: list[Box], box: Box) -> bool:
    last = row[-1]
    return (
        last.left - 2 < box.left < last.right + 9 and abs(box.middle - last.middle) < 9 and box.left > row[0].left + 2
    )


def _split_at_gutter(characters: Characters, start: int, end: int, boxes: list[Box]) -> list[_Stretch]:
    """Two columns that are drawn row by row reach us as one line."""
    gaps = [n for n in range(1, len(boxes)) if boxes[n].left - boxes[n - 1].right > 9]
    if len(gaps) == 1 and end - start > 40:
        left, right = boxes[: gaps[0]], boxes[gaps[0] :]
        if min(left[-1].right - left[0].left, right[-1].right - right[0].left) > 100:
            solid = [n for n in range(start, end) if not characters.text[n].isspace()]
            cut = bisect_left(solid, right[0].left - 1, key=lambda n: characters.box(n).left)
            if 0 < cut < len(solid):
                return [(start, solid[cut - 1] + 1, left), (solid[cut], end, right)]
    return [(start, end, boxes)]


def _line(characters: Characters, start: int, end: int, boxes: list[Box]) -> Line:
    def gap(before: int, after: int) -> float:
        return characters.box(start + after).left - characters.box(start + before).right

    raw = characters.text[start:end]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    box, text = Box(min(lefts), min(tops), max(rights), max(bottoms)), clean(raw)
    size, _, turn = characters.setting(start)
    levels = (
        characters.levels(start, end, size or max(4, boxes[0].bottom - boxes[0].top), len(boxes))
        if abs(turn) < 10
        else {}
    )
    if start in levels:  # the line's type is not that of the mark which opens it
        size = characters.setting(
            next((n for n in range(start, end) if n not in levels and raw[n - start].strip()), start)
        ).size
    size = round(size or boxes[0].bottom - boxes[0].top, 1)
    font = characters.font(start)
    line = Line(text, text, (start, end), box, size, font, characters.font(end - 1) if boxes[1:] else font, turn)
    if levels:
        line.written = characters.written(start, end, levels)
    line.widest_gap = max((left - right for left, right in zip(lefts[1:], rights, strict=False)), default=0)
    if closing_bracket := _BRACKETED_END.search(raw, max(0, len(raw) - 14)):
        before = len(raw[: closing_bracket.start()].rstrip())
        line.gap_at_end = gap(before - 1, closing_bracket.start()) if before else math.inf
    if opening := _BRACKETED_START.match(raw):
        line.gap_at_start = gap(len(opening[0].rstrip()) - 1, opening.end())
    return line
