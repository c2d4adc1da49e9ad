"""The picture of a quoted passage as the paper prints it, for text from a PDF garbles its mathematics."""

import io
import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from research_swarm.contracts.paper import Paper
from research_swarm.papers.authors import letters

LINES = "lines.json"
_MOST_LINES = 40
_BORDER = 5


class PrintedLine(NamedTuple):
    """A line of a PDF, and its place in pixels on the image of its page."""

    page: int
    text: str
    left: int
    top: int
    right: int
    bottom: int


def save_lines(lines: Sequence[PrintedLine], folder: Path) -> None:
    """Store a paper's lines, in reading order."""
    (folder / LINES).write_text(json.dumps(lines, ensure_ascii=False, separators=(",", ":")), "utf-8")


class Passages:
    """Finds quotes on the pages of the paper in `folder`."""

    def __init__(self, paper: Paper, folder: Path) -> None:
        self._paper, self._folder = paper, folder

    @cached_property
    def _lines(self) -> list[PrintedLine]:
        path = self._folder / LINES
        return [PrintedLine(*line) for line in json.loads(path.read_bytes())] if path.is_file() else []

    @cached_property
    def _text(self) -> tuple[str, list[PrintedLine]]:
        """The paper's letters and digits, and the line of each."""
        texts = [letters(line.text) for line in self._lines]
        return "".join(texts), [line for line, text in zip(self._lines, texts, strict=True) for _ in text]

    def picture(self, quote: str, page: int | None = None) -> bytes | None:
        """A PNG of the lines that hold a quote, on `page` if it stands on several; None if no page prints it."""
        from PIL import Image

        (text, owners), wanted = self._text, letters(quote)
        starts = [match.start() for match in re.finditer(re.escape(wanted), text)] if wanted else []
        if not starts:
            return None
        start = next((start for start in starts if owners[start].page == page), starts[0])
        parts: list[PrintedLine] = []
        for line in list(dict.fromkeys(owners[start : start + len(wanted)]))[:_MOST_LINES]:
            if parts and _adjoins(parts[-1], line):
                edges = zip((min, min, max, max), parts.pop()[2:], line[2:], strict=True)
                line = PrintedLine(line.page, "", *(outer(one, other) for outer, one, other in edges))
            parts.append(line)
        crops = []
        for part in parts:
            with Image.open(self._folder / self._paper.page_images[part.page - 1]) as image:
                left, top = max(0, part.left - _BORDER), max(0, part.top - 2)
                right, bottom = min(image.width, part.right + _BORDER), min(image.height, part.bottom + 3)
                crops += [image.crop((left, top, right, bottom))] if left < right and top < bottom else []
        if not crops:
            return None
        from research_swarm.papers.pdf.images import stacked

        stacked(crops).quantize(32).save(buffer := io.BytesIO(), "PNG")
        return buffer.getvalue()


def _adjoins(part: PrintedLine, line: PrintedLine) -> bool:
    """Whether a line is on the same page as a part of a passage, and beside it or close under it."""
    beside = line.top < part.bottom and part.top < line.bottom
    under = -30 < line.top - part.bottom < 60 and line.left < part.right and part.left < line.right
    return part.page == line.page and (beside or under)
