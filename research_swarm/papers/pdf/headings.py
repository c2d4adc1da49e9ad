"""The title, and the numbered headings: lines that stand out from the body and whose numbers follow one another."""

import re
from collections.abc import Iterator

from research_swarm.contracts.paper import Anchor
from research_swarm.papers import labels
from research_swarm.papers.pdf.characters import SOFT_HYPHEN
from research_swarm.papers.pdf.layout import Layout, follows
from research_swarm.papers.pdf.lines import Line, Page
from research_swarm.papers.pdf.marks import LEADERS, Mark

_HEADING = re.compile(
    r"(?:(?i:appendix|section|§)\s*)?(\d{1,2}(?:\.\d{1,2}){0,3}|[IVX]{1,5}(?=\.\s)|[A-Z](?:\.\d{1,2}){0,3})"
    r"(?:[.:|、]?\s+(?:[|.]\s)?|\.?(?=[\u4e00-\u9fff]))(\S.*)"
)
_WORD = re.compile(r"[^\W\d_]{3}|[\u4e00-\u9fff] ?[\u4e00-\u9fff]|[A-Z]{2}")
_NO_HEADING = re.compile(r"[=@]|\d\.\d+ \d|, [A-Z]\.|^\W{3}")
"""The signs of a formula, an address, a row of a table or a list of authors."""
_APPENDIX = 100
"""Appendix A counts as section 101."""


def find_headings(pages: list[Page], layout: Layout) -> list[Mark]:
    """The longest run of candidates in which each number can follow the one before."""
    candidates = list(_candidates(pages, layout))
    best: dict[tuple[int, ...], tuple[float, list[Mark]]] = {(): (0, [])}
    for number, mark in candidates:
        options = [(score + step, marks) for last, (score, marks) in best.items() if (step := _step(last, number))]
        if options:
            score, marks = max(options, key=lambda option: option[0])
            score += mark.certainty / 10
            # Of two equal runs the later wins, since a table of contents comes first.
            if number not in best or score >= best[number][0]:
                best[number] = (score, [*marks, mark])
    return max(best.values(), key=lambda option: option[0])[1]


def _step(last: tuple[int, ...], number: tuple[int, ...]) -> float:
    """1 if `number` comes right after `last`, less if a heading between them was missed, and 0 if it cannot follow."""
    if not last:
        return 0.5 if number == (0,) else _step((0,), number)
    if number[0] > _APPENDIX > last[0] > 0:
        last = (_APPENDIX,)
    padded = (*last, 0, 0, 0, 0)
    depth = next((n for n, part in enumerate(number) if part != padded[n]), None)
    if depth is None or number[depth] < padded[depth]:
        return 0
    missed = number[depth] - padded[depth] - 1 + sum(number[depth + 1 :])
    return {0: 1.0, 1: 0.4, 2: 0.1}.get(missed, 0)


def _candidates(pages: list[Page], layout: Layout) -> Iterator[tuple[tuple[int, ...], Mark]]:
    roman = 0
    for page in pages:
        for before, line in zip([None, *page.lines], page.lines, strict=False):
            match = _HEADING.fullmatch(line.text)
            if not match or not _stands_out(page, before, line, layout):
                continue
            printed = match[1]
            dotted = line.text.startswith(f"{printed}. ")
            if dotted and re.fullmatch("[IVX]+", printed) and 0 < int(labels.arabic(printed)) - roman <= 2:
                roman = int(labels.arabic(printed))
                anchor, parts = labels.anchor_for("sec", printed, line.text), [roman]
            elif dotted and roman and printed.isalpha():  # subsection B of section II is sec-2.B
                anchor, parts = Anchor(id=f"sec-{roman}.{printed}", text=line.text), [roman, ord(printed[0]) - 64]
            else:
                anchor = Anchor(id=f"sec-{printed}", text=line.text)
                parts = [int(part) if part.isdigit() else _APPENDIX + ord(part[0]) - 64 for part in printed.split(".")]
            yield tuple(parts), Mark(anchor, page, [line], int(line.size > 1.05 * layout.size))


def _stands_out(page: Page, before: Line | None, line: Line, layout: Layout) -> bool:
    match = _HEADING.fullmatch(line.text)
    assert match
    number, words = match.groups()
    if not line.upright or line.margin or line.size < 0.88 * layout.size or line.widest_gap > 3 * line.size:
        return False
    if LEADERS.search(words) or not _WORD.search(words) or (number.isalpha() and words[0].islower()):
        return False
    if before and before.prose and before.font == line.font and follows(before, line):
        return False
    if line.size > 1.05 * layout.size:
        return "@" not in words
    if _NO_HEADING.search(words):
        return False
    # At the size of the body, a list item with a bold first word must not pass.
    left, right = layout.margins(page, line)
    centred = abs((line.box.left - left) - (right - line.box.right)) < layout.size < line.box.left - left
    starts_apart, ends_apart = line.font != layout.font, line.last_font != layout.font and not line.prose
    if layout.typewritten and words[0].isupper() and len(words) < 50 and not words.endswith((".", ",", ";", ":")):
        return not line.prose or not (before and follows(before, line))
    if starts_apart:
        return line.last_font != layout.font or "." in number or not line.prose
    return words.isupper() or (ends_apart and (centred or "." in number))


def find_title(pages: list[Page], stated: str) -> str:
    """The title in the file's properties if the first pages print it, since it is often a file name or stale.

    Otherwise the largest type in the upper part of the first page.
    """
    opening = _letters("".join(line.text for page in pages[:2] for line in page.lines[:40]))
    page = next((page for page in pages[:2] if page.lines), None)
    if page is None:
        return "" if re.search(r"(?i)\.\w{2,4}$|untitled", stated) else " ".join(stated.split())
    lines = [
        line
        for line in page.lines
        if line.upright
        and line.box.top < 0.6 * page.height
        and len(_letters(line.text)) > 3
        and "arXiv:" not in line.text
    ]
    printed = []
    if lines:
        largest = max(line.size for line in lines)
        printed = [min((line for line in lines if line.size > 0.97 * largest), key=lambda line: line.box.top)]
        for line in page.lines[page.lines.index(printed[0]) + 1 :][:3]:
            same = abs(line.size - printed[0].size) < 0.3 and line.font == printed[0].font and not line.prose
            # A line is continued only if it had to be broken, or ends on its own at a colon.
            broken = printed[-1].box.width > 0.3 * page.width or printed[-1].text.endswith(":")
            if not same or not broken or not 0 < line.box.middle - printed[-1].box.middle < 2 * largest:
                break
            printed.append(line)
    title = " ".join(line.text for line in printed).replace(f"{SOFT_HYPHEN} ", "-").rstrip("∗*†‡ ")
    if len(_letters(stated)) > max(3, len(_letters(title)) / 3) and _letters(stated) in opening:
        return " ".join(stated.split())
    return title


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
