"""The numbered headings: lines that stand out from the body, and whose numbers follow one another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from research_swarm.contracts.paper import Anchor
from research_swarm.papers import labels
from research_swarm.papers.pdf.layout import PageLayout, follows
from research_swarm.papers.pdf.lines import Line, Page
from research_swarm.papers.pdf.marks import LEADERS, Mark

_HEADING = re.compile(
    r"(?:(?i:appendix|section|§)\s*)?(\d{1,2}(?:\.\d{1,2}){0,3}|[IVX]{1,5}(?= ?\.)|[A-Z](?:\.\d{1,2}){0,3})"
    r"(?:[.:|、]?\s+(?:[|.]\s)?|\.?(?=[\u4e00-\u9fff])|\.(?=[A-Z](?:[^\W\d_]| [A-Z]{2})))(\S.*)"
)
_WORD = re.compile(r"[^\W\d_]{3}|[\u4e00-\u9fff] ?[\u4e00-\u9fff]|[A-Z]{2}|^[A-Z]\S* [a-z]{2} [A-Z]")
_NO_HEADING = re.compile(r"[=@]|\d\.\d+ \d|, [A-Z]\.|^\W{3}")
"""The signs of a formula, an address, a row of a table or a list of authors."""
_BACK_MATTER = re.compile(r"(?i)r ?eferences|bibliography|a ?ppendi(?:x|ces)")
_APPENDIX = 100
"""Appendix A counts as section 101."""
_Number = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _Candidate:
    page: Page
    line: Line
    printed: str
    sure: bool
    """Whether the line stands out. If not, it is only taken where the numbering asks for it."""
    in_back_matter: bool


class _Heading(NamedTuple):
    candidate: _Candidate
    number: _Number
    kind: str
    """`arabic`, `roman`, or `letter` for a subsection such as the B of section II."""


def find_headings(pages: list[Page], layout: PageLayout) -> tuple[list[Mark], list[str]]:
    """The longest run of candidates in which each number can follow the one before, and a notice of any left over."""
    candidates = list(_candidates(pages, layout))
    best: dict[_Number, tuple[float, list[_Heading]]] = {(): (0, [])}
    for candidate in candidates:
        for last, (score, run) in list(best.items()):
            for heading, worth in _readings(candidate, run):
                if not (step := _step(last, heading.number)) or (step < 1 and not candidate.sure):
                    continue
                total = (
                    score
                    + (step * worth if candidate.sure else -0.01)
                    + (candidate.line.size > 1.05 * layout.size) / 10
                )
                # Of two equal runs the later wins, since a table of contents comes first.
                if heading.number not in best or total >= best[heading.number][0]:
                    best[heading.number] = (total, [*run, heading])
    run = _without_unsure_parents(max(best.values(), key=lambda option: option[0])[1])
    taken = {heading.candidate for heading in run}
    roman = (c for c in candidates if c.sure and re.fullmatch("[IVX]{2,}", c.printed) and c.line.text.isupper())
    known = {heading.candidate.printed for heading in run}
    left = [f'"{c.line.text[:40]}"' for c in roman if c not in taken and c.printed not in known]
    notices = [f"The numbering of its sections is unclear around {left[0]}. Cite the page there."] if left else []
    return list(map(_mark, run)), notices


def _readings(candidate: _Candidate, run: list[_Heading]) -> Iterator[tuple[_Heading, float]]:
    """What a label may number after a run of headings, and how likely each reading is."""
    printed = candidate.printed
    dotted = bool(re.match(rf"{printed} ?\.", candidate.line.text))
    top = next((heading for heading in reversed(run) if heading.kind != "letter"), None)
    roman = top is not None and top.kind == "roman"
    if dotted and re.fullmatch("[IVX]+", printed) and (roman or not top):
        yield _Heading(candidate, (int(labels.arabic(printed)),), "roman"), 1.01
    if dotted and len(printed) == 1 and printed.isalpha() and top and top.number[0] < _APPENDIX:
        section, letter = run[-1].number[0], ord(printed) - 64
        if not candidate.in_back_matter and len(top.number) == 1:
            # Where the letters start again, the heading of the next section was missed.
            restarts = roman and letter == 1 and run[-1].kind == "letter"
            yield _Heading(candidate, (section + restarts, letter), "letter"), 1 if roman else 0.9
    if not re.fullmatch("[IVX]{2,}", printed) and not (roman and printed[0].isdigit() and "." not in printed):
        number = (int(part) if part.isdigit() else _APPENDIX + ord(part) - 64 for part in printed.split("."))
        yield _Heading(candidate, tuple(number), "arabic"), 0.9 if roman else 1


def _step(last: _Number, number: _Number) -> float:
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


def _without_unsure_parents(run: list[_Heading]) -> list[_Heading]:
    """The run without lettered subsections that could as well belong to a section whose heading was missed."""
    sections = {heading.number[0] for heading in run if heading.number[0] < _APPENDIX}
    return [h for h in run if h.kind != "letter" or h.number[0] + 1 in sections or h.number[0] == max(sections)]


def _mark(heading: _Heading) -> Mark:
    candidate, number, kind = heading
    anchor = Anchor(id=f"sec-{candidate.printed}", text=candidate.line.written)
    if kind == "roman":
        anchor = labels.anchor_for("sec", candidate.printed, candidate.line.written)
    elif kind == "letter":
        anchor = labels.subsection(number[0], candidate.printed, candidate.line.written)
    return Mark(anchor, candidate.page, [candidate.line])


def _candidates(pages: list[Page], layout: PageLayout) -> Iterator[_Candidate]:
    in_back_matter = False
    for page in pages:
        for before, line in zip([None, *page.lines], page.lines, strict=False):
            in_back_matter = in_back_matter or (page.number > 1 and bool(_BACK_MATTER.fullmatch(line.text)))
            match = _HEADING.fullmatch(line.text)
            if not match or not line.upright or line.margin or line.size < 0.75 * layout.size:
                continue
            number, words = match.groups()
            if LEADERS.search(words) or not _WORD.search(words) or (number.isalpha() and words[0].islower()):
                continue
            sure = _stands_out(page, before, line, layout, number, words)
            plausible = words[0].isupper() and (line.font != layout.font or not (line.prose or words.endswith(".")))
            if sure or (plausible and not number.isdigit() and not in_back_matter):
                yield _Candidate(page, line, number, sure, in_back_matter)


def _stands_out(page: Page, before: Line | None, line: Line, layout: PageLayout, number: str, words: str) -> bool:
    is_roman = bool(re.match(r"[IVX]+ ?\.", line.text))
    if is_roman and words.isupper() and not _NO_HEADING.search(words):
        return True
    if line.size < 0.88 * layout.size or line.widest_gap > 3.5 * line.size:
        return False
    lettered = number.isalpha() and line.last_font != layout.font and len(words) < 60 and words[-1].isalpha()
    if lettered and line.text[1] == "." and before and before.text.endswith(".") and not _NO_HEADING.search(words):
        return True
    if before and before.prose and before.font == line.font and follows(before, line):
        return False
    if line.size > 1.05 * layout.size:
        return "@" not in words and not (number.isalpha() and words.count(",") > 2)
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
    return words.isupper() or (ends_apart and (centred or not number.isdigit())) or (centred and is_roman)
