"""A PDF's title, authors and year, from its first page and its properties. What is unsure is left unknown."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from research_swarm.papers import authors
from research_swarm.papers.authors import letters
from research_swarm.papers.labels import Reading
from research_swarm.papers.pdf.byline import Byline
from research_swarm.papers.pdf.characters import SOFT_HYPHEN
from research_swarm.papers.pdf.layout import PageLayout
from research_swarm.papers.pdf.lines import Line, Page
from research_swarm.papers.superscripts import SUPERSCRIPT
from research_swarm.papers.years import find_year

_ABSTRACT = re.compile(
    r"(?i:a ?b ?s ?t ?r ?a ?c ?t|summary|key ?words)(?! ?[^\W\d])|Abstract [A-Z][a-z]* [a-z]{4}"
    r"|(?i:(?:\w{1,2}\.? )?introduction)$|摘 ?要"
)
_BANNER = re.compile(
    r"(?i)arXiv:|https?:|www\.|\bdoi\b|\bissn\b|\bvol\. ?\d|\(\d{4}\)|©|^proc(?:eedings|\.) of|^journal of|^published "
    r"|^(?:(?:research|original|regular|review|short) )?(?:article|paper|research|report|letter)s?$|^open access$"
)
_NO_TITLE = re.compile(r"(?i)\.\w{2,4}$|untitled|no title|^microsoft word")


@dataclass
class FrontMatter:
    """The page that opens a paper, with the `properties` of its file."""

    page: Page
    byline: Byline
    layout: PageLayout
    properties: Mapping[str, str]

    def add_to(self, reading: Reading, heads: list[str]) -> None:
        """Give a reading its title, authors and year. `heads` are the running heads of the next pages."""
        lines = sorted((line for line in self.page.lines if line.upright), key=lambda line: line.box.top)
        title = self._title_lines(lines)
        front = _up_to_abstract(lines, title)
        reading.title = self._best_title(title)
        reading.authors = authors.tidy(self._best_authors(self.byline.authors(front)))
        reading.year = find_year([*self._about_publication(front), *heads, self.properties.get("Subject", "")])

    def _title_lines(self, lines: list[Line]) -> list[Line]:
        """The block that is most like a title: large, high on the page, named in the properties, over authors."""
        stated = letters(stated_title(self.properties))
        upper = [line for line in lines if line.box.top < 0.6 * self.page.height and len(letters(line.text)) > 1]
        end = next((line.box.top for line in upper[1:] if _ABSTRACT.match(line.text)), self.page.height)
        blocks = _blocks([line for line in upper if line.box.top < end and line.size > 0.95 * self.layout.size])

        def merit(block: list[Line]) -> float:
            text, size = " ".join(line.text for line in block), block[0].size / self.layout.size
            signs = [
                (2.0, stated and letters(text).startswith(stated) and len(stated) > len(text) / 4),
                (0.5, any(map(self.byline.names_in, _up_to_abstract(lines, block)[:2]))),
                (-0.6, len(self.byline.names_in(block[0])) > 1),
                (-0.7, not re.search(r" |[\u3400-\u9fff]", text)),
                (-3.0, _BANNER.search(text) or (block[0].margin and size < 1.1)),
            ]
            weight = sum(weight for weight, holds in signs if holds)
            return min(size, 1.6) + 0.05 * size - block[0].box.top / self.page.height + weight

        paragraphs = [block for block in blocks if len(block) > 5 or (len(block) > 1 and block[0].prose)]
        return max([block for block in blocks if block not in paragraphs][:14], key=merit, default=[])

    def _best_title(self, lines: list[Line]) -> str:
        """The properties know a title's case and spacing, where the page has capitals and breaks."""
        printed = re.sub(rf"(?:{SUPERSCRIPT}|[∗*†‡⋆ ])+$", "", " ".join(line.written for line in lines))
        printed = re.sub(r"[_^]\{(.*?)\}|\^", r"\1", authors.with_accents(printed)).replace(f"{SOFT_HYPHEN} ", "-")
        stated = stated_title(self.properties)
        if stated.lower() == printed.lower() and not printed.isupper():
            return printed
        starts = letters(printed).startswith(letters(stated)) and len(stated) > len(printed) / 3
        return stated if starts or (letters(printed) in letters(stated) and self._prints(stated)) else printed

    def _best_authors(self, printed: list[str]) -> list[str]:
        """The properties spell names better, but may name only the first author or the computer's owner."""
        stated = authors.pieces(self.properties.get("Author", ""))
        whole = len(stated) >= (len(printed) or 2)
        return stated if whole and all(authors.is_name(name) and self._prints(name) for name in stated) else printed

    def _prints(self, text: str) -> bool:
        return letters(text) in letters("".join(line.text for line in self.page.lines))

    def _about_publication(self, front: list[Line]) -> Iterator[str]:
        """Each paragraph outside the page's text: its heads, feet, margins, small print and title lines."""
        paragraphs: list[list[Line]] = []
        for line in self.page.lines:
            last = paragraphs[-1][-1] if paragraphs else line
            close = 0 < line.box.middle - last.box.middle < 1.5 * line.size and line.box.shares_columns(last.box)
            if close and abs(line.size - last.size) < 0.5 and line not in front:
                paragraphs[-1].append(line)
            else:
                paragraphs.append([line])
        for first, *rest in paragraphs:
            height, small = first.box.middle / self.page.height, first.size < 0.93 * self.layout.size
            is_text = len(rest) > (5 if small else 1) and (first.prose or rest[0].prose or not small)
            at_edge = not 0.12 < height < 0.8 or not first.upright or first in front
            if (small and height > 0.7) or (not is_text and (small or at_edge)):
                yield " ".join(line.text for line in (first, *rest)).replace(f"{SOFT_HYPHEN} ", "")


def stated_title(properties: Mapping[str, str]) -> str:
    """The title in a file's properties, unless it is the file's name."""
    title = " ".join(properties.get("Title", "").split())
    return "" if _NO_TITLE.search(title) else title


def _up_to_abstract(lines: list[Line], title: list[Line]) -> list[Line]:
    """The lines between a title and the abstract, or the first sentence."""
    below = [line for line in lines if title and line.box.middle > title[-1].box.bottom and letters(line.text)][:70]
    for n, line in enumerate(below):
        words = line.text.split()
        sentence = len(words) > 7 and sum(word.islower() and "@" not in word for word in words) > 0.6 * len(words)
        if _ABSTRACT.match(line.text) or sentence:
            return [other for other in below[:n] if other.box.middle < line.box.top]
    return below


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """The runs of lines that could each be one broken line."""
    blocks: list[list[Line]] = []
    for line in lines:
        if block := next((block for block in blocks[-3:] if _continues(block[-1], line)), None):
            block.append(line)
        else:
            blocks.append([line])
    return blocks


def _continues(last: Line, line: Line) -> bool:
    same = abs(line.size - last.size) < 0.3 and line.font in (last.font, last.last_font)
    broken = last.box.width > min(12 * last.size, 0.6 * line.box.width) or last.text.endswith(":")
    close = 0 < line.box.middle - last.box.middle < 2.1 * line.size and line.box.shares_columns(last.box)
    names = authors.pieces(line.written)
    is_byline = len(names) > 1 and all(map(authors.is_name, names)) and ("," in line.text or line.written != line.text)
    return same and broken and close and not is_byline
