"""A page that is open with its image, as it is shown or turned so that a sideways table stands upright."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

from research_swarm.papers.pdf import images
from research_swarm.papers.pdf.areas import Area, read_area
from research_swarm.papers.pdf.characters import Box, Characters
from research_swarm.papers.pdf.extents import Sheet, box_of
from research_swarm.papers.pdf.layout import PageLayout, analyse
from research_swarm.papers.pdf.lines import Line, Page, characters_of, read_page
from research_swarm.papers.pdf.marks import Mark, find_marks


@dataclass
class PageView:
    source: Any
    """The pdfium page."""
    image: Image.Image
    sheet: Sheet
    characters: Characters
    turn: int

    def area(self, box: Box, caption: list[Line]) -> Area | None:
        """What a part of the page holds, without the lines of a caption; None if that is no text."""
        lines = [line for line in self.sheet.page.lines if line not in caption and not line.margin]
        label = box_of(caption) if caption else None
        return read_area(self.characters, lines, box, self.sheet.shades, self.sheet.scale, label)


@dataclass
class Document:
    """A pdfium document, and what has been read of it."""

    source: Any
    pages: list[Page]
    layout: PageLayout
    marks: list[Mark]

    @contextmanager
    def view(self, number: int, turn: int = 0) -> Iterator[PageView]:
        """A page, turned clockwise by `turn` degrees."""
        page, layout = self.pages[number - 1], self.layout
        marks = [mark for mark in self.marks if mark.page is page]
        with closing(self.source[number - 1]) as source:
            rotation = source.get_rotation()
            try:
                if turn:
                    source.set_rotation((rotation + turn) % 360)
                    page = read_page(source, number, [])
                    page.lines = [line for line in page.lines if line.upright]
                    layout = replace(analyse([page]), size=layout.size, columns={number: [(0, page.width)]})
                    marks = find_marks([page], layout, whole=False)[0]
                image, scale = images.page_image(source)
                sheet = Sheet.of(page, layout, marks, image, scale)
                with closing(source.get_textpage()) as textpage:
                    yield PageView(source, image, sheet, characters_of(source, textpage, page), turn)
            finally:
                source.set_rotation(rotation)
