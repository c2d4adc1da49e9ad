"""The pictures of a PDF's pages and of what is labelled on them, and the cells of its tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from research_swarm.papers.labels import Reading
from research_swarm.papers.passages import PrintedLine, save_lines
from research_swarm.papers.pdf import continuation, grid, images
from research_swarm.papers.pdf.areas import Area
from research_swarm.papers.pdf.characters import Box
from research_swarm.papers.pdf.extents import box_of
from research_swarm.papers.pdf.marks import Mark
from research_swarm.papers.pdf.views import Document, PageView
from research_swarm.papers.tables import Table, is_numeric


@dataclass
class Floats:
    """Saves the images of a document in `folder`, and adds them and its tables to its reading."""

    document: Document
    reading: Reading
    folder: Path
    _sides: set[bool] = field(default_factory=set)
    """Whether tables lie below their captions, for those that plainly lie on one side."""
    _between: dict[str, dict[bool, Table]] = field(default_factory=dict)
    """For a caption between two tables, those tables, by whether they lie below it."""

    def read(self) -> None:
        lines: list[PrintedLine] = []
        for page in self.document.pages:
            with self.document.view(page.number) as view:
                self.reading.page_images.append(images.save(view.image, self.folder, f"pages/page-{page.number}.png"))
                for line in (line for line in page.lines if line.prose or not line.margin):
                    lines.append(PrintedLine(page.number, line.text, *(round(x * view.sheet.scale) for x in line.box)))
                for mark in view.sheet.marks:
                    crops, name = self._sideways(mark) or self._crops(view, mark), f"crops/{mark.anchor.id}.png"
                    saved = crops and images.save(images.stacked(crops), self.folder, name)
                    mark.anchor.image = saved or self.reading.page_images[-1]
        save_lines(lines, self.folder)
        for name, tables in self._between.items():
            self.reading.tables[name] = tables[all(self._sides)]
            if len(self._sides) != 1:
                self.reading.tables[name].doubt = "its caption stands between two tables"

    def _sideways(self, mark: Mark) -> list[Image.Image]:
        """Like `_crops` for a table that lies sideways; nothing for any other mark."""
        turn = round(mark.lines[0].turn / 90) * 90 % 360
        if mark.kind != "table" or not turn:
            return []
        with self.document.view(mark.page.number, turn) as view:
            upright = next((other for other in view.sheet.marks if other.anchor.id == mark.anchor.id), None)
            return self._crops(view, upright) if upright else []

    def _crops(self, view: PageView, mark: Mark) -> list[Image.Image]:
        """The picture of each part of what a mark labels. If that is a table, it is added to the reading."""
        box = view.sheet.extent(mark)
        if min(box.width, box.bottom - box.top) < 4:  # a label that lies off the visible page
            return []
        crops = [images.crop(view.source, box, 2.0 if mark.kind == "sec" else 3.0)]
        if mark.kind == "table" and mark.lines[0].upright:
            crops += self._add_table(view, mark, box)
        elif mark.kind == "fig" and (table := _table_in_figure(view, mark, box)):
            self.reading.tables[mark.anchor.id] = table
        return crops

    def _add_table(self, view: PageView, mark: Mark, box: Box) -> list[Image.Image]:
        """Returns the pictures of the table's parts after the first."""
        name, found = mark.anchor.id, _tables_beside(view, mark, box)
        if len(found) > 1:
            self._between[name] = {below: table for below, (_, table) in found.items()}
        if len(found) != 1:
            return []
        ((below, (area, table)),) = found.items()
        self._sides.add(below)
        parts = list(continuation.further_parts(self.document, view, box, area)) if below else []
        if parts and parts[-1].page > mark.page.number:
            self.reading.notices.append(f"{name} goes on to page {parts[-1].page}. Its cells hold all of it.")
        table = (grid.as_table(parts[-1].area) if parts else None) or table
        if not below and continuation.may_begin_earlier(self.document, mark.page, area):
            table.doubt = "it may begin on the page before"
        self.reading.tables[name] = table
        return [part.picture for part in parts]


def _tables_beside(view: PageView, mark: Mark, box: Box) -> dict[bool, tuple[Area, Table]]:
    """The tables within a caption's extent, by whether they lie below it."""
    label = box_of(mark.lines)
    sides = {True: box._replace(top=label.bottom), False: box._replace(bottom=label.top)}
    areas = {below: grid.trimmed(area) for below, side in sides.items() if (area := view.area(side, mark.lines))}
    return {below: (area, table) for below, area in areas.items() if (table := grid.as_table(area))}


def _table_in_figure(view: PageView, mark: Mark, box: Box) -> Table | None:
    """What is captioned as a figure, if it is plainly a table of numbers and not the ticks of a plot."""
    rows = [line for line in view.sheet.page.lines if box.holds(line.box) and line.widest_gap > line.size]
    for area, table in _tables_beside(view, mark, box).values() if len(rows) > 2 and mark.lines[0].upright else ():
        cells = [cell for row in table.rows for cell in row[1:]]
        worded = all(re.search(r"[^\W\d_]", label) for label in table.columns[1:])
        full = sum(map(bool, cells)) > 0.8 * len(cells) and 2 * sum(map(is_numeric, cells)) > len(cells)
        others = (view.sheet.extent(other) for other in view.sheet.marks if other.kind == "table")
        if area.rules and worded and full and table.rows[1:] and not table.doubt:
            return None if any(extent.holds(area.lines[0][0].box) for extent in others) else table
    return None
