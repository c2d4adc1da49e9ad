"""Running heads and page numbers: the outermost lines of a page, which come back on others."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from research_swarm.papers.pdf.lines import Line, Page


def mark_margins(pages: list[Page], body: dict[Page, list[Line]]) -> None:
    """Set `margin` on those lines. `body` holds each page's lines of words in the usual type."""
    top, bottom = _text_height(body)
    _mark_repeats(pages, lambda page, line: not top < line.box.middle < bottom and re.sub(r"\d+", "#", line.text))
    for _ in range(2):  # a preprint server's notice has several lines
        _mark_repeats(
            pages, lambda page, line: any(n.margin and _beside(n, line, 1.6) for n in page.lines) and line.text
        )


def _text_height(body: dict[Page, list[Line]]) -> tuple[float, float]:
    """From where to where paragraphs reach. A table's header may come back too, but only within that."""

    def place(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "", line.text), round(line.box.middle / 4)

    seen = Counter(place(line) for lines in body.values() for line in lines)
    heights = [own for lines in body.values() if (own := [n.box.middle for n in lines if seen[place(n)] == 1])]
    tops, bottoms = sorted(map(min, heights)), sorted(map(max, heights), reverse=True)
    return (tops[len(tops) // 4] - 5, bottoms[len(tops) // 4] + 5) if len(tops) > 3 else (0, 0)


def _mark_repeats(pages: list[Page], wording: Callable[[Page, Line], str | bool]) -> None:
    """Mark each outermost line that has a wording, and shares it and its height with those of other pages."""
    places: dict[tuple[str | bool, int], list[tuple[Page, Line]]] = {}
    for page in pages:
        for line in _outermost(page):
            if (words := wording(page, line)) and not _is_row(line, page):
                places.setdefault((words, round(line.box.middle / 4)), []).append((page, line))
    for repeats in places.values():
        # Where pages hold next to nothing else, the repeated line is their content.
        if len(repeats) >= max(2, min(4, len(pages) // 4)) and any(len(page.lines) > 8 for page, _ in repeats):
            for _, line in repeats:
                line.margin = True


def _outermost(page: Page) -> Iterator[Line]:
    lines = [line for line in page.lines if not line.margin]
    heights = [line.box.middle for line in lines if line.upright] or [0]
    top, bottom = min(min(heights) + 4, 0.15 * page.height), max(max(heights) - 4, 0.8 * page.height)
    return (line for line in lines if not top < line.box.middle < bottom)


def _is_row(line: Line, page: Page) -> bool:
    """Whether a line has cells, like the one next to it."""
    spaced = (other for other in page.lines if other.widest_gap > 0.7 * other.size)
    return line.widest_gap > 0.7 * line.size and any(_beside(line, other, 2.6) for other in spaced)


def _beside(line: Line, other: Line, ems: float) -> bool:
    return 4 < abs(line.box.middle - other.box.middle) < ems * line.size
