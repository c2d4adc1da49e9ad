"""How papers spell the numbers of their equations, floats and sections, and what is read from any of them."""

import re
from dataclasses import dataclass, field

from research_swarm.contracts.paper import Anchor
from research_swarm.papers.tables import Table

NAMES = {"eq": "equation", "alg": "algorithm", "table": "table", "fig": "figure", "sec": "section"}
EQUATION_NUMBER = r"(?:[A-Z]{1,3}[.-]?)?[1-9]\d{0,2}(?:[.:-]\d{1,3}){0,2}\.?[a-z]?"
CAPTION = re.compile(
    r"(?P<extra>(?i:supplementary|extended data)\s+)?"
    r"(?:(?P<fig>(?i:fig(?:ure|ura)?|abb(?:ildung)?|рис(?:унок)?)\.?|[图圖図]|그림)"
    r"|(?P<table>(?i:t ?a ?b ?l ?e|tab(?:leau|elle|la|ela)?|таблица)\.?|[表표])"
    r"|(?P<alg>(?i:alg(?:orithm(?:us|e)?|oritmo)?)\.?|算法))"
    r"\s*(?P<number>(?:[A-Z]\.?)?\d{1,3}(?:[.-]\d{1,2}(?!\d))*|[IVXL]{1,6}\b)(?!\d)"
    r"\s*(?P<mark>[:：.．|—–]|-(?=\s))?\s*(?P<rest>.*)"
)
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50}


@dataclass
class Reading:
    """What one format's reader makes of a paper."""

    pages: list[str]
    anchors: list[Anchor]
    title: str = ""
    authors: list[str] = field(default_factory=list)
    year: int | None = None
    page_images: list[str] = field(default_factory=list)
    pages_without_text: list[int] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    quotable: list[str] = field(default_factory=list)
    """The pages without running heads and page numbers, which a quote across two pages leaves out."""
    tables: dict[str, Table] = field(default_factory=dict)
    """By the id of their anchor."""
    as_written: bool = False
    """Whether the one page is the file's own text, line for line."""
    source_text: str = ""
    """The text from LaTeX, which is read in place of `pages` where a paper came in both forms."""


def arabic(number: str) -> str:
    """A Roman number in digits; any other as it is."""
    if not re.fullmatch(r"[IVXL]+", number):
        return number
    values = [_ROMAN[letter] for letter in number]
    return str(sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True)))


def roman(number: int) -> str:
    """A number below 90 in Roman numerals; any other in digits."""
    ones = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
    return (
        ones[number // 10].translate(str.maketrans("IV", "XL")) + ones[number % 10] if 0 < number < 90 else str(number)
    )


def subsection(section: int, letter: str, text: str) -> Anchor:
    """The anchor of a lettered subsection, which is `sec-2.B` for the B of section II."""
    return Anchor(id=f"sec-{section}.{letter}", text=text, printed=f"{roman(section)}.{letter}")


def anchor_for(kind: str, printed: str, text: str = "", latex: str = "") -> Anchor:
    """The anchor for a printed number, which gives `table-2` for II and `eq-2.3` for 2-3."""
    number = re.sub(r"[^\w']+", ".", arabic(printed)).strip(".") or printed
    text = " ".join(text.split())
    return Anchor(id=f"{kind}-{number}", text=text, latex=latex, printed=printed if printed != number else "")


def caption_anchor(match: re.Match[str], text: str) -> Anchor:
    """The anchor for a match of `CAPTION`. Supplementary floats are counted apart from the others."""
    kind = next(kind for kind in ("fig", "table", "alg") if match[kind])
    series = match["extra"][0].upper() if match["extra"] and match["number"].isdigit() else ""
    return anchor_for(kind, series + match["number"], text)


def reads_as_caption(match: re.Match[str]) -> bool:
    """Whether a line that starts with a label goes on like a caption, not like `Table 2 shows`."""
    rest = match["rest"]
    return bool(match["mark"]) or not rest or (rest[0].isalpha() and not rest[0].islower())


def first_of_each(anchors: list[Anchor]) -> list[Anchor]:
    """The anchors without later uses of an id."""
    kept: dict[str, Anchor] = {}
    for anchor in anchors:
        kept.setdefault(anchor.id, anchor)
    return list(kept.values())


def gaps(anchors: list[Anchor]) -> list[str]:
    """A notice for each kind whose numbering skips, which is the sign of a label that was missed."""
    series: dict[str, set[int]] = {}
    for anchor in anchors:
        if match := re.fullmatch(r"(.*?)(\d{1,3})[a-z]?", anchor.id):
            series.setdefault(match[1], set()).add(int(match[2]))
    notices = []
    for kind, name in NAMES.items():
        missing = [
            f"{prefix}{number}"
            for prefix, seen in series.items()
            for number in range(1, max(seen))
            if prefix.startswith(f"{kind}-") and number not in seen
        ]
        if missing:
            listed = ", ".join(missing[:12]) + (f" and {len(missing) - 12} more" if len(missing) > 12 else "")
            notices.append(f"There is a gap in the {name} numbering: {listed} not found. Cite the page instead.")
    return notices
