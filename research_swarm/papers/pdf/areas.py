"""What an area of a page holds for a table: rows of phrases, and the rules between them."""

import re
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from operator import or_
from statistics import median

import numpy as np
from numpy.typing import NDArray

from research_swarm.papers.pdf.characters import SOFT_HYPHEN, Box, Characters
from research_swarm.papers.pdf.lines import Line
from research_swarm.papers.tables import is_numeric

_SPACE = 0.62
"""The widest space between words, which is that of a typewriter, in sizes of the type."""


@dataclass(eq=False)
class Phrase:
    """A word, or words that stand close enough to be in one cell."""

    text: str
    box: Box
    baseline: float
    words: list["Phrase"] = field(default_factory=list)

    @property
    def numeric(self) -> bool:
        return is_numeric(self.text)

    @classmethod
    def of(cls, words: list["Phrase"]) -> "Phrase":
        """The phrase that some words make."""
        box = reduce(or_, (word.box for word in words))
        return cls(" ".join(word.text for word in words), box, words[0].baseline, words)


@dataclass
class Area:
    """The content of a part of a page."""

    lines: list[list[Phrase]]
    """From the top, each from the left."""
    rules: list[Box]
    """The horizontal ones."""
    bars: list[Box]
    """The vertical rules."""
    size: float
    """The usual size of its type."""

    def rules_between(self, upper: float, lower: float, at: float) -> list[Box]:
        """The rules between two baselines that pass over the place `at`."""
        return [rule for rule in self.rules if upper < rule.middle < lower and rule.left <= at <= rule.right]

    def moved(self, right: float, down: float) -> "Area":
        """The same content in another place."""

        def box(old: Box) -> Box:
            return Box(old.left + right, old.top + down, old.right + right, old.bottom + down)

        def phrase(old: Phrase) -> Phrase:
            return Phrase(old.text, box(old.box), old.baseline + down, list(map(phrase, old.words)))

        lines = [list(map(phrase, line)) for line in self.lines]
        return Area(lines, list(map(box, self.rules)), list(map(box, self.bars)), self.size)


def read_area(
    characters: Characters, lines: list[Line], box: Box, shades: NDArray[np.uint8], scale: float, caption: Box | None
) -> Area | None:
    """The phrases of `lines` within `box`, and the rules in the page's image, which has `scale` pixels a point.

    Where rules say how wide the table by a caption is, what stands beside it is left out.
    """
    lines = [line for line in lines if box.top <= line.box.middle <= box.bottom and line.box.shares_columns(box)]
    if not lines:
        return None
    size = median(line.size for line in lines for _ in line.text.split())
    words = [word for line in lines for word in _words(characters, line) if box.holds(word.box)]
    left, top, right, bottom = (max(0, round(edge * scale)) for edge in box)
    top = max(0, top - 4)
    image = shades[top : bottom + 4, left:right].astype(np.int16)
    rules = [
        Box((left + start) / scale, (top + at) / scale, (left + end) / scale, (top + at) / scale)
        for at, start, end in _strokes(image, round(1.8 * size * scale))
    ]
    bars = [
        Box((left + at) / scale, (top + start) / scale, (left + at) / scale, (top + end) / scale)
        for at, start, end in _strokes(image.T, round(1.05 * size * scale))
    ]
    # The serifs and stems of letters are strokes too, and so is the line under a best result.
    rules = [rule for rule in rules if rule.width > 12 * size or not any(_is_of(word, rule, size) for word in words)]
    bars = [bar for bar in bars if not any(word.box.holds(bar) for word in words)]
    own = [rule for rule in rules if caption and rule.shares_columns(caption) and rule.width > 6 * size]
    if len(own) > 1:
        width = reduce(or_, own)
        words = [word for word in words if word.box.shares_columns(width)]
    return Area(_lines(words, bars, size), rules, bars, size) if words else None


def _is_of(word: Phrase, rule: Box, size: float) -> bool:
    if -0.75 * size < rule.top - word.baseline < 0.04 * size:
        return word.box.shares_columns(rule)
    as_wide = abs(rule.left - word.box.left) < 0.25 * size and abs(rule.right - word.box.right) < 0.25 * size
    return as_wide and 0 < rule.top - word.baseline < 0.35 * size


def _strokes(image: NDArray[np.int16], length: int) -> list[tuple[int, int, int]]:
    """The row, start and end of each long stroke that is darker than both its sides, as the edge of a shade is not."""
    if min(image.shape) < 8:
        return []
    sides = np.pad(image, ((3, 3), (0, 0)), constant_values=255)
    dark = image < np.minimum(sides[:-6], sides[6:]) - 25
    # Where a letter or another rule touches a stroke, its sides are as dark as it is.
    rows, places = np.nonzero(np.diff(dark | (image < 170), axis=1, prepend=False, append=False))
    found: list[tuple[int, int, int]] = []
    for n in np.flatnonzero(places[1::2] - places[::2] >= length):
        row, start, end = int(rows[2 * n]), int(places[2 * n]), int(places[2 * n + 1])
        if dark[row, start:end].mean() > 0.5:
            # A stroke is several rows of pixels, of which the faint ones come in pieces.
            parts = [part for part in found[-80:] if row - part[0] <= 2 and part[1] <= end and start <= part[2]]
            found[-80:] = [part for part in found[-80:] if part not in parts]
            found.append((row, min([start, *(part[1] for part in parts)]), max([end, *(part[2] for part in parts)])))
    return found


def _words(characters: Characters, line: Line) -> list[Phrase]:
    start, end = line.span
    if not line.upright:
        return [Phrase(line.text, line.box, line.box.middle + 0.3 * line.size)]
    levels, size = characters.levels(start, end, line.size), line.size
    spans: list[tuple[int, int, Box]] = []
    for index in (n for n in range(start, end) if not characters.text[n].isspace()):
        room = characters.room(index)
        if spans:
            first, after, box = spans[-1]
            gap = room.left - box.right
            spaced = after < index and index not in levels and (after - 1 not in levels or gap > 0.15 * size)
            if not spaced and -1.5 * size < gap < 0.3 * size:
                spans[-1] = (first, index + 1, box | room)
                continue
        spans.append((index, index + 1, room))
    words = []
    for first, after, box in spans:
        baseline = characters.setting(next((n for n in range(first, after) if n not in levels), first)).baseline
        if not box.top - size < baseline < box.bottom + size:  # in a picture that was drawn at another scale
            baseline = box.bottom - 0.2 * size
        box = box._replace(top=baseline - 0.75 * size, bottom=baseline + 0.2 * size)
        words.append(Phrase(characters.written(first, after, levels).replace(SOFT_HYPHEN, "-"), box, baseline))
    return words


def _lines(words: list[Phrase], bars: list[Box], size: float) -> list[list[Phrase]]:
    rows: list[list[Phrase]] = []
    for word in sorted(words, key=lambda word: word.baseline):
        if rows and word.baseline - rows[-1][0].baseline < 0.42 * size:
            rows[-1].append(word)
        else:
            rows.append([word])
    rows = [sorted(row, key=lambda word: word.box.left) for row in rows]
    lines, widest = [], _widest_space(rows, size)
    for row in rows:
        baseline, phrases = median(word.baseline for word in row), list[list[Phrase]]()
        for word in (replace(word, baseline=baseline) for word in row):
            if phrases and _one_cell(phrases[-1][-1], word, bars, size, widest):
                phrases[-1].append(word)
            else:
                phrases.append([word])
        lines.append(list(map(Phrase.of, phrases)))
    return lines


def _widest_space(rows: list[list[Phrase]], size: float) -> float:
    """The widest gap within a cell, in sizes of the type. Tables of numbers are set tightly, and are not justified."""
    pairs = [pair for row in rows for pair in pairwise(row)]
    if sum(right.numeric for _, right in pairs) < 0.4 * len(pairs):
        return _SPACE
    worded = ((b.box.left - a.box.right) / size for a, b in pairs if a.text[-1].isalpha() and b.text[0].isalpha())
    spaces = sorted(gap for gap in worded if 0.15 < gap < _SPACE) or [0.33]
    return min(_SPACE, max(0.37, 1.12 * spaces[len(spaces) // 4]))


def _one_cell(left: Phrase, right: Phrase, bars: list[Box], size: float, widest: float) -> bool:
    gap = (right.box.left - left.box.right) / size
    if any(left.box.right - 1 < b.left < right.box.left + 1 and b.top < left.box.middle < b.bottom for b in bars):
        return False
    if left.text.endswith("±") or (right.text.startswith("±") and left.numeric):
        return gap < 2.5
    if all(re.fullmatch(r"[-−]?[\d.]*\d[%*∗†‡]*", word.text) for word in (left, right)):
        return gap < 0.37 and "." not in left.text and bool(re.fullmatch(r"\d{3}(?:\.\d+)?", right.text))
    goes_on = (left.text[-1] in ".:" and not right.numeric) or right.text[0] in "([↑↓"
    return gap < (_SPACE if goes_on else widest)
