"""The authors in the lines under a PDF's title. They share one type, which their addresses usually do not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from research_swarm.papers import authors
from research_swarm.papers.pdf.characters import Characters
from research_swarm.papers.pdf.lines import Line
from research_swarm.papers.superscripts import SUPERSCRIPT

_ORGANISATION = re.compile(r"[A-Z]\w+-?AI|(?:[A-Z][\w-]* ){1,3}(?:Team|Collaboration|Consortium)")
_Style = tuple[float, bytes]


@dataclass
class Byline:
    """Reads names from the lines of a paper's first page."""

    characters: Characters
    common: frozenset[str]
    """The paper's ordinary words."""

    def names_in(self, line: Line) -> list[str]:
        """The names with which a line, or any separate stretch of it, starts."""
        return [name for _, text in self._stretches(line) for name in authors.leading_names(text, self.common)]

    def authors(self, lines: list[Line]) -> list[str]:
        """The authors in the lines between a title and the abstract; none if their list cannot be read whole."""
        rows = _rows(lines)
        stretches = [[stretch for line in row for stretch in self._stretches(line)] for row in rows]
        openings = ((r, style) for r, row in enumerate(stretches[:5]) for style, text in row if self._opens(text))
        first, style = next(openings, (0, None))
        if style is None:
            return [line.text for line in lines[:1] if _ORGANISATION.fullmatch(line.text)]
        texts = [[text for own, text in row if own == style] for row in stretches]
        names: list[str] = []
        closed = False  # whether the rows right below are an address, since the list has ended or one has begun
        for r in range(first, len(rows)):
            if r > first and re.match(rf"{SUPERSCRIPT}|[∗*†‡\d]", rows[r][0].written):
                break  # the numbered institutions
            carried = _carry_over(texts[r], texts[r + 1]) if texts[r] and any(texts[r + 1 : r + 2]) else False
            found = [name for text in texts[r] for name in authors.leading_names(text, self.common)]
            rest = [piece for text in texts[r] for piece in authors.pieces(text) if piece not in found]
            apart = rows[r][0].box.middle - rows[r - 1][0].box.middle > 1.65 * style[0]
            if texts[r] and closed and not apart and not (found and any(map(authors.is_institution, rest))):
                continue
            if not found and sum(authors.is_name(piece, self.common) for piece in rest) > 2:
                return []
            names += found
            last = texts[r][-1] if texts[r] else "@"
            ends_list = bool(re.search(r"(?i)\band\s+\w[^,]*$", last)) and not carried and not rest
            closed = ends_list if found else "@" not in last
        # Blocks of authors stand side by side, and are drawn in their order.
        drawn = authors.letters("".join(line.text for line in sorted(lines, key=lambda line: line.span)))
        places = [drawn.find(authors.letters(name)) for name in names]
        return names if -1 in places else [name for _, name in sorted(zip(places, names, strict=True))]

    def _opens(self, text: str) -> bool:
        return any(authors.is_name(piece, self.common) for piece in authors.pieces(text)[:1])

    def _stretches(self, line: Line) -> Iterator[tuple[_Style, str]]:
        """A line's stretches of one type, parted at wide spaces too."""
        characters, text, (start, end) = self.characters, self.characters.text, line.span
        levels = characters.levels(start, end, line.size)
        letters = {n for n in range(start, end) if text[n].isalpha() and n not in levels}
        found: list[tuple[int, _Style]] = []
        for index in sorted(n for n in letters if n - 1 not in letters):
            style = round(characters.setting(index).size or line.size, 1), characters.font(index)
            before = start + max(0, len(text[start:index].rstrip()) - 1)
            wide = characters.box(index).left - characters.box(before).right > 0.9 * style[0]
            opens_word = text[index - 1].isspace() and not text[index].islower() and text[index : index + 4] != "AND "
            if not found or wide or (opens_word and style != found[-1][1]):
                found.append((index - (text[index - 1] == "("), style))
        for (first, style), (after, _) in pairwise([*found, (end, (0.0, b""))]):
            yield style, characters.written(first, after, levels).strip()


def _rows(lines: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for line in lines:
        if rows and abs(line.box.middle - rows[-1][0].box.middle) < 0.5 * line.size:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.box.left) for row in rows]


def _carry_over(row: list[str], following: list[str]) -> bool:
    """Move the start of a name that is broken at the end of a row to the next row. False if there is none."""
    *names, last = authors.pieces(row[-1]) or [""]
    is_cut = re.fullmatch(r"[^\W\d_][\w'’-]*\.?(?: ?[A-Z]\.)*", last) and row[-1].endswith(last)
    if not (is_cut and names and all(map(authors.is_name, names))) or authors.is_name(last):
        return False
    row[-1], following[0] = row[-1].removesuffix(last), f"{last} {following[0]}"
    return True
