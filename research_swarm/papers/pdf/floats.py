"""The pictures and cells of what a PDF labels. A table may lie sideways, or go on in the next column or page."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from research_swarm.papers.labels import Reading
from research_swarm.papers.passages import PrintedLine, save_lines
from research_swarm.papers.pdf import grid, images
from research_swarm.papers.pdf.cells import Area, Phrase, read_area
from research_swarm.papers.pdf.characters import Box, Characters
from research_swarm.papers.pdf.columns import find_columns, under
from research_swarm.papers.pdf.extents import Sheet, box_of
from research_swarm.papers.pdf.layout import Layout, analyse
from research_swarm.papers.pdf.lines import Line, Page, characters_of, read_page
from research_swarm.papers.pdf.marks import CONTINUED, Mark, find_marks
from research_swarm.papers.tables import Table, is_numeric


@dataclass
class _View:
    """A pdfium page that is open, and what is known of it."""

    source: Any
    sheet: Sheet
    characters: Characters

    def area(self, box: Box, caption: list[Line]) -> Area | None:
        lines = [line for line in self.sheet.page.lines if line not in caption and not line.margin]
        return read_area(
            self.characters, lines, box, self.sheet.shades, self.sheet.scale, box_of(caption) if caption else None
        )


@dataclass
class Floats:
    """Saves the images of a document in `folder`, and adds them and its tables to a reading."""

    document: Any
    pages: list[Page]
    layout: Layout
    marks: list[Mark]
    folder: Path

    def add_to(self, reading: Reading) -> None:
        lines: list[PrintedLine] = []
        for page in self.pages:
            with ExitStack() as stack:
                view, image = self._view(stack, page, 0)
                reading.page_images.append(images.save(image, self.folder, f"pages/page-{page.number}.png"))
                lines += (
                    PrintedLine(page.number, line.text, *(round(edge * view.sheet.scale) for edge in line.box))
                    for line in page.lines
                    if line.prose or not line.margin
                )
                for mark in (mark for mark in self.marks if mark.page is page):
                    turn = 0 if mark.kind != "table" else round(mark.lines[0].turn / 90) * 90 % 360
                    own = self._view(stack, page, turn)[0] if turn else view
                    same = next((other for other in own.sheet.marks if other.anchor.id == mark.anchor.id), None)
                    crops = self._read(own if same else view, same or mark, turn, reading)
                    name = f"crops/{mark.anchor.id}.png"
                    mark.anchor.image = images.save(images.stacked(crops), self.folder, name) if crops else None
                    mark.anchor.image = mark.anchor.image or reading.page_images[-1]
        save_lines(lines, self.folder)

    def _view(self, stack: ExitStack, page: Page, turn: int) -> tuple[_View, Image.Image]:
        """A page as it is shown, or turned clockwise until `stack` closes."""
        source = stack.enter_context(closing(self.document[page.number - 1]))
        layout, marks = self.layout, [mark for mark in self.marks if mark.page is page]
        if turn:
            stack.callback(source.set_rotation, source.get_rotation())
            source.set_rotation((source.get_rotation() + turn) % 360)
            page = read_page(source, page.number, [])
            page.lines = [line for line in page.lines if line.upright]
            layout = replace(analyse([page]), size=layout.size, font=layout.font)
            layout.columns[page.number] = [(0, page.width)]
            marks = find_marks([page], layout, whole=False)[0]
        image, scale = images.page_image(source)
        characters = characters_of(source, stack.enter_context(closing(source.get_textpage())), page)
        return _View(source, Sheet.of(page, layout, marks, image, scale), characters), image

    def _read(self, view: _View, mark: Mark, turn: int, reading: Reading) -> list[Image.Image]:
        """Add a mark's table to the reading, if it has one, and return the pictures of its parts."""
        box = view.sheet.extent(mark)
        if min(box.width, box.bottom - box.top) < 4:  # a label that lies off the visible page
            return []
        zoom = 2.0 if mark.kind == "sec" else 3.0
        crops = [images.crop(view.source, box, zoom)]
        if mark.kind not in ("table", "fig") or not mark.lines[0].upright:
            return crops
        rows = [line for line in view.sheet.page.lines if box.holds(line.box) and line.widest_gap > line.size]
        if mark.kind == "fig" and len(rows) < 3:
            return crops
        label = box_of(mark.lines)
        sides = [box._replace(top=label.bottom), box._replace(bottom=label.top)]
        areas = [grid.trimmed(area) for side in sides if (area := view.area(side, mark.lines))]
        found = [(area, table) for area in areas if (table := grid.as_table(area))]
        if not found:
            return crops
        area, table = found[0]
        if mark.kind == "fig":
            tables = (view.sheet.extent(other) for other in view.sheet.marks if other.kind == "table")
            if _is_table(area, table) and not any(extent.holds(area.lines[0][0].box) for extent in tables):
                reading.tables[mark.anchor.id] = table
            return crops
        if len(found) > 1:
            table.doubt = "its caption stands between two tables"
        elif area.lines[0][0].baseline > label.top:
            last = mark.page.number
            for last, picture, longer in self._further_parts(view, box, area, turn):  # noqa: B007
                crops.append(picture)
                table = grid.as_table(longer) or table
            if last > mark.page.number:
                reading.notices.append(f"{mark.anchor.id} goes on to page {last}. Its cells hold all of it.")
        reading.tables[mark.anchor.id] = table
        return crops

    def _further_parts(self, view: _View, box: Box, area: Area, turn: int) -> Iterator[tuple[int, Image.Image, Area]]:
        """For each further column or page of a table: its page, its picture, and the table up to its end."""
        header = area.lines[: grid.header_lines(area)]
        with ExitStack() as stack:
            while view.sheet.ends_column(box, area.lines[-1][0].baseline if box.top else box.bottom):
                columns = view.sheet.column_after(box)
                if columns is None:
                    if (number := view.sheet.page.number) == len(self.pages):
                        return
                    stack.close()
                    view = self._view(stack, self.pages[number], turn)[0]
                    columns = view.sheet.first_column(area.lines[0][-1].box.right - area.lines[0][0].box.left)
                box, caption = view.sheet.top_of(columns)
                part = view.area(box, caption)
                rest = part and _continuation(area, header, part, bool(caption))
                if not part or not rest:
                    return
                box = box._replace(bottom=min(box.bottom, grid.trimmed(part).lines[-1][0].baseline + part.size))
                area = Area(area.lines + rest.lines, area.rules + rest.rules, area.bars + rest.bars, area.size)
                yield view.sheet.page.number, images.crop(view.source, view.sheet.inked(box), 3.0), area
                box = box._replace(top=0)


def _continuation(area: Area, header: list[list[Phrase]], part: Area, captioned: bool) -> Area | None:
    """The rows with which `part` goes on from `area`, placed under it; None if it is something else."""

    def texts(lines: list[list[Phrase]]) -> str:
        return re.sub(r"\s", "", "".join(phrase.text for line in lines for phrase in line))

    whole, part = part, grid.trimmed(part)
    if not part.lines or part.lines[0][0].baseline - whole.lines[0][0].baseline > 3 * area.size:
        return None
    repeats = texts(part.lines[: len(header)]) == texts(header)
    rows = [line for line in part.lines[len(header) * repeats :] if not CONTINUED.search(texts([line]))]
    if not rows:
        return None
    known = find_columns(area.lines[len(header) :])
    columns = find_columns(rows)
    if not repeats and (len(columns) != len(known) or not (captioned or any(p.numeric for p in rows[0][1:]))):
        return None
    right = header[0][0].box.left - part.lines[0][0].box.left if repeats else known[-1].centre - columns[-1].centre
    top = rows[0][0].baseline - 1.5 * area.size
    rules = [rule for rule in part.rules if rule.top > top]
    moved = Area(rows, rules, part.bars, area.size).moved(right, area.lines[-1][0].baseline + 0.5 * area.size - top)
    fits = all(under(Phrase("", column, 0), known) == [c] for c, column in enumerate(find_columns(moved.lines)))
    return moved if repeats or fits else None


def _is_table(area: Area, table: Table) -> bool:
    """Whether what is captioned as a figure is plainly a table of numbers, and not the ticks of a plot."""
    cells = [cell for row in table.rows for cell in row[1:]]
    worded = all(re.search(r"[^\W\d_]", label) for label in table.columns[1:])
    full = sum(map(bool, cells)) > 0.8 * len(cells) and 2 * sum(map(is_numeric, cells)) > len(cells)
    return bool(area.rules) and not table.doubt and worded and full and len(table.rows) > 1
