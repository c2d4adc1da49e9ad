"""How far a labelled thing reaches. Ink decides, since figures and rules are not text; paragraphs bound it."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from research_swarm.contracts.paper import Anchor
from research_swarm.papers.pdf.characters import Box
from research_swarm.papers.pdf.layout import PageLayout
from research_swarm.papers.pdf.lines import Line, Page
from research_swarm.papers.pdf.marks import Mark

_Span = tuple[float, float]


@dataclass
class Sheet:
    """A rendered page with the labels on it."""

    page: Page
    layout: PageLayout
    marks: list[Mark]
    shades: NDArray[np.uint8]
    ink: NDArray[np.bool_]
    scale: float
    """Pixels a point."""

    @classmethod
    def of(cls, page: Page, layout: PageLayout, marks: list[Mark], image: Image.Image, scale: float) -> Self:
        """The sheet of a page's image, without its line numbers."""
        shades = np.array(image.convert("L"))
        for strip in page.strips:
            shades[:, max(0, round((strip.left - 6) * scale)) : round((strip.right + 2) * scale)] = 255
        return cls(page, layout, marks, shades, shades < 240, scale)

    def extent(self, mark: Mark) -> Box:
        """The area to show for a mark, which errs towards too much."""
        label = box_of(mark.lines)
        if not mark.lines[0].upright:
            return Box(0, 0, self.page.width, self.page.height)
        gutters = self.layout.gutters(self.page)
        left = max([0, *(gutter for gutter in gutters if gutter < label.left)])
        right = min([self.page.width, *(gutter for gutter in gutters if gutter > label.right)])
        size = self.layout.size
        # Where the thing is set like a paragraph, only its label says where it is.
        around = max(0, label.top - 20 * size), min(self.page.height, label.bottom + 20 * size)
        rows = self._rows(mark, (left, right)) or around
        if any(self._crosses(gutter, rows) for gutter in gutters if gutter in (left, right)):
            left, right = 0, self.page.width
            wide = self._rows(mark, (left, right)) or rows
            rows = min(rows[0], wide[0]), max(rows[1], wide[1])
        return self.inked(Box(left, rows[0], right, rows[1]))

    def inked(self, box: Box) -> Box:
        """The box narrowed to its ink, with a small border."""
        left, top, right, bottom = box
        inked = np.flatnonzero(self._area((left, right), (top, bottom)).any(axis=0)) / self.scale
        if inked.size:
            left, right = left + inked[0], left + inked[-1]
        return Box(
            max(0, left - 4), max(0, top - 2), min(self.page.width, right + 4), min(self.page.height, bottom + 2)
        )

    def reach_below(self, line: Line, columns: _Span) -> float:
        """How far down a table goes that starts with a line and has no caption."""
        start = Mark(Anchor(id="table-"), self.page, [line])
        return _reach(line.box, self._bands(columns), self._walls(start, columns), False, 3 * self.layout.size)

    def _rows(self, mark: Mark, columns: _Span) -> _Span | None:
        label, size = box_of(mark.lines), self.layout.size
        bands = self._bands(columns)
        if mark.kind == "sec":
            opening = [band[1] for band in bands if label.top < band[1] and band[0] < label.bottom + 6 * size]
            return label.top, min(max([label.bottom, *opening]), label.bottom + 9 * size)
        if mark.kind == "eq":
            walls = self._walls(mark, columns)
            return _reach(label, bands, walls, True, 2.2 * size), _reach(label, bands, walls, False, 2.2 * size)
        if mark.kind == "alg" and (ruled := self._between_rules(mark, columns)):
            return ruled
        above, below = self._sides(mark, columns)
        if above is not None and below is not None:
            above, below = self._own_side(mark, columns, above, below)
        if above is None and below is None:
            return None
        return label.top if above is None else above, label.bottom if below is None else below

    def _sides(self, mark: Mark, columns: _Span) -> tuple[float | None, float | None]:
        """How far a float could reach above and below its caption; None for a side on which it cannot lie."""
        label, size = box_of(mark.lines), self.layout.size
        bands, walls = self._bands(columns), self._walls(mark, columns)
        above, below = (_reach(label, bands, walls, up, 6 * size) for up in (True, False))
        over, under = label.top - above > 1.5 * size, below - label.bottom > 1.5 * size
        if over and under and mark.kind == "fig":
            under = False
        elif over and under:
            ruled = [self._has_rule(columns, rows) for rows in ((above, label.top), (label.bottom, below))]
            over, under = ruled if any(ruled) else (True, True)
        return above if over else None, below if under else None

    def _own_side(self, mark: Mark, columns: _Span, above: float, below: float) -> tuple[float | None, float | None]:
        """In a stack of floats, a side goes to the caption that has no other. In doubt, both sides are shown."""
        label, near, column = box_of(mark.lines), 3 * self.layout.size, Box(columns[0], 0, columns[1], 0)
        floats = [(box_of(other.lines), other) for other in self.marks if other.kind not in ("eq", "sec")]
        reach = below
        for box, other in sorted(floats, key=lambda pair: pair[0].top):
            if other is mark or not box.shares_columns(column):
                continue
            if -2 < above - box.bottom < near and (rows := self._rows(other, columns)):
                if rows[0] >= box.top:
                    return None, below
                if rows[1] <= box.bottom and other.kind == mark.kind:
                    return above, None
            if -2 < box.top - reach < near:
                if (further := self._sides(other, columns)[1]) is None:
                    return above, None
                reach = further
        bands = self._bands(columns)
        gap_over = label.top - max((band[1] for band in bands if band[1] < label.top + 1), default=0)
        gap_under = min((band[0] for band in bands if band[0] > label.bottom - 1), default=0) - label.bottom
        return None if gap_over > 2 * gap_under + 2 else above, None if gap_under > 2 * gap_over + 2 else below

    def _has_rule(self, columns: _Span, rows: _Span) -> bool:
        length = round(4 * self.layout.size * self.scale)
        sums = self._area(columns, rows).cumsum(axis=1)
        return bool((sums[:, length:] - sums[:, :-length] == length).any())

    def _walls(self, mark: Mark, columns: _Span) -> list[Box]:
        """What cannot be part of the thing: paragraphs, headings, running heads and other captions."""
        label, size = box_of(mark.lines), self.layout.size
        labelled = {line: other for other in self.marks for line in other.lines}
        # A wordy row of a table stands alone, where a line of a paragraph has a neighbour.
        paired = {line for pair in pairwise(self.page.lines) if pair[0].prose and pair[1].prose for line in pair}
        walls = []
        for line in self.page.lines:
            box = line.box
            if line in labelled:
                other = box_of(labelled[line].lines)
                is_wall = labelled[line].kind != "eq" and not (
                    other.top < label.bottom - 2 and label.top < other.bottom - 2
                )
            elif line.margin:  # with the rule beside it
                is_wall, box = True, Box(0, box.top - size, self.page.width, box.bottom + size)
            elif mark.kind == "eq":
                flush = abs(box.left - self.layout.margins(self.page, line)[0]) < 0.3 * size
                is_wall = line.prose or (flush and bool(re.match(r"[^\W\d_]{2}[^=]{0,8}$", line.text[:10])))
            else:
                is_wall = line in paired and not self._has_cells(line)
            if is_wall and box.left < columns[1] and box.right > columns[0]:
                walls.append(box)
        return [box for box in walls if not label.top < box.middle < label.bottom]

    def _between_rules(self, mark: Mark, columns: _Span) -> _Span | None:
        """An algorithm's steps look like prose, and are nearly always ruled off or framed."""
        label, size = box_of(mark.lines), self.layout.size
        left, right = self.layout.margins(self.page, mark.lines[0])
        middle = self._area(
            (max(columns[0], left + 2 * size), min(columns[1], right - 2 * size)), (0, self.page.height)
        )
        rules = np.flatnonzero(middle.sum(axis=1) > 0.9 * middle.shape[1]) / self.scale
        over, under = rules[rules < label.top + 1], rules[rules > label.middle]
        if under.size and under[0] < label.bottom + 1.2 * size:
            closing = under[under > max(under[0], label.bottom) + size]
            opening = over[-1] if over.size and over[-1] > label.top - size else label.top
            return opening, closing[0] + 1 if closing.size else self.page.height
        if over.size and over[-1] > label.top - 2 * size:
            opening = over[over < over[-1] - size]
            framed = opening.size and self._area(columns, (opening[-1], over[-1])).all(axis=0).any()
            if framed or (opening.size and not under.size):
                return opening[-1] - 1, label.bottom
            return (over[-1], under[0] + 1) if under.size else None
        return None

    def _area(self, columns: _Span, rows: _Span) -> NDArray[np.bool_]:
        left, right, top, bottom = (max(0, round(value * self.scale)) for value in (*columns, *rows))
        return self.ink[top:bottom, left:right]

    def _bands(self, columns: _Span) -> list[_Span]:
        """The runs of rows with ink. The margins are left out, where stamps and line numbers stand."""
        edges = self.layout.columns[self.page.number]
        columns = max(columns[0], min(edges[0][0] - 4, 0.12 * self.page.width)), columns[1]
        inked = self._area(columns, (0, self.page.height)).any(axis=1)
        changes = (np.flatnonzero(np.diff(inked, prepend=False, append=False)) / self.scale).tolist()
        return list(zip(changes[::2], changes[1::2], strict=True))

    def _crosses(self, gutter: float, rows: _Span) -> bool:
        left, right = (self._area((x, x + 2), rows).any(axis=1) for x in (gutter - 3, gutter + 1))
        return bool((left & right).any())

    def _has_cells(self, line: Line) -> bool:
        """Whether a wordy line has a wide space in it, as a row of a table does."""
        inked = np.flatnonzero(self._area((line.box.left, line.box.right), (line.box.top, line.box.bottom)).any(axis=0))
        return bool(inked.size > 1 and np.diff(inked).max() > 1.4 * line.size * self.scale)


def _reach(label: Box, bands: list[_Span], walls: list[Box], up: bool, widest_gap: float) -> float:
    """How far ink goes on from a label in one direction, before a wall or a wide space."""
    sign = -1 if up else 1
    edge = -label.top if up else label.bottom
    ahead = [(-w.bottom if up else w.top, sign * w.middle) for w in walls if sign * w.middle > sign * label.middle]
    wall_edge, wall_middle = min(ahead, default=(np.inf, np.inf))
    start = edge
    for near, far in sorted((-bottom, -top) if up else (top, bottom) for top, bottom in bands):
        if far <= edge:
            continue
        if far > wall_middle or (near > max(start, wall_edge) and far - near < 3):
            # Ink that runs into the wall is cut there, if it is more than the wall's own line.
            return sign * (max(edge, wall_edge - 2) if near < max(start, wall_edge - 6) else edge)
        if near - edge > widest_gap:
            break
        edge = far
    return sign * edge


def box_of(lines: list[Line]) -> Box:
    """The box around some lines."""
    box = lines[0].box
    for line in lines[1:]:
        box |= line.box
    return box
