"""The parts with which a table goes on in the next column, or on the next page."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from PIL import Image

from research_swarm.papers.labels import CAPTION
from research_swarm.papers.pdf import grid, images
from research_swarm.papers.pdf.areas import Area, Phrase
from research_swarm.papers.pdf.characters import Box
from research_swarm.papers.pdf.columns import find_columns, under
from research_swarm.papers.pdf.extents import Sheet
from research_swarm.papers.pdf.lines import Line, Page
from research_swarm.papers.pdf.marks import CONTINUED
from research_swarm.papers.pdf.views import Document, PageView


class TablePart(NamedTuple):
    page: int
    picture: Image.Image
    area: Area
    """The table from its start to the end of this part."""


def further_parts(document: Document, view: PageView, box: Box, area: Area) -> Iterator[TablePart]:
    """The parts after the first, which is `area` and lies in `box`."""
    header, last = area.lines[: grid.header_lines(area)], area.lines[-1][0].baseline
    with ExitStack() as stack:
        while _ends_column(view.sheet, box, last):
            gutters, number = view.sheet.layout.gutters(view.sheet.page), view.sheet.page.number
            edges = [gutter for gutter in gutters if gutter > box.right - 5]
            if not edges:
                if number == len(document.pages):
                    return
                stack.close()
                view = stack.enter_context(document.view(number + 1, view.turn))
                in_column = gutters and box.left > gutters[0] - 5
                edges = [0, *(view.sheet.layout.gutters(view.sheet.page) if in_column else ())]
            left, right, *_ = [*edges, view.sheet.page.width]
            box, caption = _top_of(view.sheet, left, right)
            whole = view.area(box, caption)
            part = whole and grid.trimmed(whole)
            # Text above the rows means that they belong to something else.
            if not whole or not part or not part.lines or part.lines[0][0].baseline > whole.lines[0][0].baseline + 30:
                return
            if not (rest := _placed_under(area, header, part, bool(caption))):
                return
            last = part.lines[-1][0].baseline
            area = Area(area.lines + rest.lines, area.rules + rest.rules, area.bars + rest.bars, area.size)
            shown = view.sheet.inked(box._replace(bottom=min(box.bottom, last + part.size)))
            yield TablePart(view.sheet.page.number, images.crop(view.source, shown, 3.0), area)


def may_begin_earlier(document: Document, page: Page, area: Area) -> bool:
    """Whether a table opens its page, and the page before ends in a row of numbers."""
    top = min((line.box.top for line in page.lines if line.upright and not line.margin), default=0)
    before = [line for line in document.pages[page.number - 2].lines if line.upright and not line.margin]
    if page.number == 1 or not before or area.lines[0][0].box.top > top + area.size:
        return False
    last = max(before, key=lambda line: line.box.top)
    captioned = any(mark.page.number == page.number - 1 and mark.kind == "table" for mark in document.marks)
    return last.widest_gap > last.size and last.text[-1].isdigit() and not captioned


def _ends_column(sheet: Sheet, box: Box, last: float) -> bool:
    """Whether nothing but small print follows, in the columns of `box`, the line whose baseline is `last`."""
    below = [line for line in sheet.page.lines if line.box.top > last and line.box.shares_columns(box)]
    text = [line.text for line in below if line.upright and not line.margin and line.size > 0.95 * sheet.layout.size]
    return last > 0.6 * sheet.page.height and all(CONTINUED.search(line) or len(line) < 8 for line in text)


def _top_of(sheet: Sheet, left: float, right: float) -> tuple[Box, list[Line]]:
    """The area that opens a column, which is empty if a label has it, and the lines that say `continued` there."""
    column = Box(left, 0, right, 0)
    lines = [line for line in sheet.page.lines if line.upright and line.box.shares_columns(column)]
    lines = sorted((line for line in lines if not line.margin or CONTINUED.search(line.text)), key=lambda n: n.box.top)
    taken = (sheet.extent(mark) for mark in sheet.marks if mark.kind != "eq")
    if not lines or any(extent.holds(lines[0].box) for extent in taken):
        return column, []
    box = Box(left, max(0, lines[0].box.top - sheet.layout.size), right, sheet.reach_below(lines[0], (left, right)) + 2)
    return box, [line for line in lines[:3] if CONTINUED.search(line.text) or CAPTION.match(line.text)]


def _placed_under(area: Area, header: list[list[Phrase]], part: Area, captioned: bool) -> Area | None:
    """The rows of `part`, moved under those of `area`; None if they have neither its header nor its columns."""

    def texts(lines: list[list[Phrase]]) -> str:
        return re.sub(r"\s", "", "".join(phrase.text for line in lines for phrase in line))

    repeats = texts(part.lines[: len(header)]) == texts(header)
    rows = [line for line in part.lines[len(header) * repeats :] if not CONTINUED.search(texts([line]))]
    if not rows:
        return None
    known, columns = find_columns(area.lines[len(header) :]), find_columns(rows)
    if not repeats and (len(columns) != len(known) or not (captioned or any(p.numeric for p in rows[0][1:]))):
        return None
    right = header[0][0].box.left - part.lines[0][0].box.left if repeats else known[-1].centre - columns[-1].centre
    top = rows[0][0].baseline - 1.5 * area.size
    rules = [rule for rule in part.rules if rule.top > top]
    moved = Area(rows, rules, part.bars, area.size).moved(right, area.lines[-1][0].baseline + 0.5 * area.size - top)
    fits = all(under(Phrase("", column, 0), known) == [c] for c, column in enumerate(find_columns(moved.lines)))
    return moved if repeats or fits else None
