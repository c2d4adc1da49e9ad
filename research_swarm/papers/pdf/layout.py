"""What the whole document tells of its lines: the body type, the columns, the paragraphs and the reading order."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from research_swarm.papers.pdf.characters import SOFT_HYPHEN, Box
from research_swarm.papers.pdf.lines import Line, Page
from research_swarm.papers.pdf.margins import mark_margins

CJK = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORDS = re.compile(rf"[{CJK}]|[^\W\d_\U0001d400-\U0001d7ff]{{2,}}(?=[\s,.;:{SOFT_HYPHEN}-]|$)")


@dataclass(frozen=True)
class PageLayout:
    size: float
    font: bytes
    columns: dict[int, list[tuple[float, float]]]
    """The edges of each column, by page number."""
    typewritten: bool
    """Whether all but the title is in one type, so that no label can stand out by its own."""

    def margins(self, page: Page, line: Line) -> tuple[float, float]:
        """The edges of the columns that a line lies in."""
        columns = self.columns[page.number]
        inside = [(a, b) for a, b in columns if a < line.box.right and line.box.left < b]
        inside = inside or [min(columns, key=lambda c: min(abs(c[0] - line.box.left), abs(c[1] - line.box.right)))]
        return inside[0][0], inside[-1][1]

    def gutters(self, page: Page) -> list[float]:
        """The middle of each space between columns."""
        return [(left[1] + right[0]) / 2 for left, right in pairwise(self.columns[page.number])]


def wordy(line: Line) -> bool:
    """Whether a line is mostly words, and not a formula or a row of numbers."""
    words = _WORDS.findall(line.text)
    return len(words) >= 4 and sum(map(len, words)) > 0.5 * len(line.text)


def analyse(pages: list[Page]) -> PageLayout:
    """Find the layout, mark the lines of paragraphs, and put each page's lines into reading order."""
    text = {
        page: [line for line in page.lines if line.upright and line.widest_gap < 1.5 * line.size and wordy(line)]
        for page in pages
    }
    styles = Counter((line.size, line.font) for lines in text.values() for line in lines)
    size, font = styles.most_common(1)[0][0] if styles else (10.0, b"")
    body = {
        page: [line for line in lines if abs(line.size - size) < 0.12 * size and line.box.width > 11 * size]
        for page, lines in text.items()
    }
    # Facing pages may have different margins, and a turned page its own.
    alike: dict[tuple[int, int], list[Box]] = {}
    for page, lines in body.items():
        alike.setdefault((page.number % 2, round(page.width)), []).extend(line.box for line in lines)
    usual = {key: _columns(boxes) for key, boxes in alike.items()}
    columns = {
        page.number: _page_columns(page, body[page], usual[page.number % 2, round(page.width)]) for page in pages
    }
    types = ((line.size, line.font) for page in pages for line in page.lines)
    layout = PageLayout(size, font, columns, sum(each != (size, font) for each in types) <= 2)
    mark_margins(pages, body)
    for page in pages:
        _mark_prose(page, body[page], layout)
        page.lines = _reading_order(page, layout)
    return layout


def _columns(boxes: list[Box]) -> list[tuple[float, float]]:
    if not boxes:
        return []
    steps = sorted([(box.left, 1) for box in boxes] + [(box.right, -1) for box in boxes])
    depth, depths = 0, []
    for x, step in steps:
        depth += step
        depths.append((x, depth))
    floor = 0.3 * max(depth for _, depth in depths)
    edges = [x for (_, before), (x, after) in pairwise([(0.0, 0), *depths]) if (before > floor) != (after > floor)]
    return [(left, right) for left, right in zip(edges[::2], edges[1::2], strict=True) if right - left > 60]


def _page_columns(page: Page, body: list[Line], usual: list[tuple[float, float]]) -> list[tuple[float, float]]:
    own = _columns([line.box for line in body]) if len(body) >= 10 else []
    if len(own) > len(usual):
        return own
    if len(usual) > 1 and body:
        gutter = (usual[0][1] + usual[1][0]) / 2
        if sum(line.box.left < gutter < line.box.right for line in body) > 0.8 * len(body):
            return own or [(usual[0][0], usual[-1][1])]
    if usual:
        return usual
    return [
        (min((n.box.left for n in page.lines), default=0), max((n.box.right for n in page.lines), default=page.width))
    ]


def _mark_prose(page: Page, body: list[Line], layout: PageLayout) -> None:
    for line in body:
        left, right = layout.margins(page, line)
        line.prose = line.box.left < left + 2.6 * layout.size and line.box.width > 0.7 * (right - left)
    # A paragraph's short last line, and its lines that are heavy with symbols, follow a full line closely.
    for before, line in pairwise(page.lines):
        if before.prose and not line.prose and follows(before, line) and line.widest_gap < 1.5 * line.size:
            left, right = layout.margins(page, before)
            line.prose = left - layout.size < line.box.left < before.box.left + 2 and before.box.right > left + 0.8 * (
                right - left
            )


def follows(before: Line, line: Line) -> bool:
    """Whether `line` is set right under `before`, as in one paragraph."""
    step = line.box.middle - before.box.middle
    return 0.5 * before.size < step < 1.75 * before.size and line.box.shares_columns(before.box)


def _reading_order(page: Page, layout: PageLayout) -> list[Line]:
    """The order of drawing, which typesetters get right, unless it goes to and fro between columns."""
    gutters = layout.gutters(page)

    def column(line: Line) -> int | None:
        crosses = any(line.box.left < gutter < line.box.right for gutter in gutters)
        return None if crosses else sum(gutter < line.box.left for gutter in gutters)

    prose = [(line, n) for line in page.lines if line.prose and (n := column(line)) is not None]
    spanning = sorted(line.box.middle for line in page.lines if column(line) is None)

    def band(line: Line) -> int:
        return sum(middle <= line.box.middle for middle in spanning)

    backwards = sum(b < a and band(x) == band(y) for (x, a), (y, b) in pairwise(prose))
    lines = page.lines
    if backwards >= 3 or (backwards and prose[0][1] > prose[-1][1]):
        lines = sorted(lines, key=lambda n: (band(n), -1 if (c := column(n)) is None else c, n.box.middle))
    return _asides_last(lines, layout)


def _asides_last(lines: list[Line], layout: PageLayout) -> list[Line]:
    """Footnotes and floats that fall inside a sentence, where it changes column, go to the end of the page."""
    runs = [list(run) for _, run in groupby(lines, key=lambda line: line.prose and line.size > 0.95 * layout.size)]
    flow, asides = runs[:1], []
    for n, run in enumerate(runs[1:], 1):
        before, after = runs[n - 1][-1], runs[n + 1][0] if n + 1 < len(runs) else None
        unfinished = before.prose and not before.text.endswith((".", ":", "?", "。"))
        small = bool(after) and median(line.size for line in run) < 0.95 * layout.size
        if unfinished and small and after and after.box.left > before.box.right:
            asides += run
        else:
            flow.append(run)
    return [line for run in flow for line in run] + asides


def page_texts(pages: list[Page], margins: bool) -> list[str]:
    """Each page's text, with or without running heads and page numbers.

    A word broken at a line's end is joined, keeping a hyphen that it has elsewhere.
    """
    kept = ([line.written for line in page.lines if margins or line.prose or not line.margin] for page in pages)
    texts = ["\n".join(lines) for lines in kept]
    compounds = {word.lower() for text in texts for word in re.findall(r"\b(?=(\w+-\w+))", text)}

    def join(match: re.Match[str]) -> str:
        first, second = match[1], match[2]
        keep = f"{first}-{second}".lower() in compounds or not (first[-1].isalpha() and second[0].isalpha())
        keep = keep or (second[0].isupper() and not first.isupper())
        return f"{first}{'-' * keep}{second}{match[3]}\n"

    broken = re.compile(rf"\b(\w+){SOFT_HYPHEN}\s*(\w+)([^\s{SOFT_HYPHEN}]*)\s?")
    return [broken.sub(join, text).replace(SOFT_HYPHEN, "-") for text in texts]
