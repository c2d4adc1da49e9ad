"""Anchors in a Markdown or plain-text paper. The text itself is kept as it was written."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from research_swarm.contracts.paper import Anchor
from research_swarm.papers import authors, labels
from research_swarm.papers.labels import EQUATION_NUMBER, Reading
from research_swarm.papers.markdown_tables import captioned_tables, find_tables
from research_swarm.papers.superscripts import from_markup
from research_swarm.papers.tables import Table
from research_swarm.papers.years import find_year, year_of_date

_FRONT_MATTER = re.compile(r"(?s)\A\s*---\n(.*?)\n(?:---|\.\.\.)\n")
_FENCE = re.compile(r"(?ms)^[ \t]*(```+|~~~+)[ \t]*(\w*)[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)")
_DISPLAY = re.compile(
    r"(?s)(?:\$\$(.{1,4000}?)\$\$|\\\[(.{1,4000}?)\\\]|(\\begin\{(equation|align|gather|multline)\}.{1,4000}?\\end\{\4\}))"
    rf"(?:[ \t]*\n?[ \t]*\(({EQUATION_NUMBER})\)[ \t]*$)?",
    re.MULTILINE,
)
_TAG = re.compile(rf"\\(?:tag\*?|eqno)\s*\{{?\(?({EQUATION_NUMBER})|(?:\\q?quad|\s\s)\s*\(({EQUATION_NUMBER})\)")
_PLAIN_TAG = re.compile(rf"\s[(（]({EQUATION_NUMBER})[)）]$")
_HEADING = re.compile(
    r"(?:(?i:section|appendix|§)\s*)?(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d{1,2})+|[IVX]+(?=\.)|[A-H](?=[.:]))[.):、]?\s+(\S.*)"
)


def read(text: str, tables: Sequence[tuple[int, int, Table]] | None = None) -> Reading:
    """A text as a paper of one page. `tables` are those that are known already, between the indexes of their lines."""
    text = text.replace("\f", "\n")
    body = text if tables is not None else _FENCE.sub(_keep_formulas, _FRONT_MATTER.sub("", text))
    lines = [" ".join(line.split()) for line in body.split("\n")]
    marked = any(re.match(r"#{1,6} ", line) for line in lines)
    captions = dict(_captions(lines))
    anchors = [*_sections(lines, marked), *_equations(body, lines), *captions.values()]
    named = {index: anchor.id for index, anchor in captions.items() if anchor.id.startswith("table-")}
    cells = captioned_tables(lines, find_tables(body) if tables is None else tables, named) if named else {}
    anchors = labels.first_of_each([anchor.model_copy(update={"page": 1}) for anchor in anchors])
    return Reading([text], anchors, title(text), *byline(text), tables=cells)


def title(text: str) -> str:
    """The title from the front matter, the top heading or the first line; empty if that is a paragraph."""
    front = _FRONT_MATTER.match(text)
    if front and (stated := re.search(r"(?mi)^title:[ \t]*(.+)", front[1])):
        return stated[1].strip("\"' ")
    lines = [" ".join(line.split()) for line in text[front.end() if front else 0 :][:5000].split("\n")]
    lines = [line for line in lines if re.search(r"\w", line) and not line.startswith(("<", "!", "["))]
    headings = [line for line in lines[:10] if line.startswith("# ") and not _HEADING.match(_plain(line))]
    found = _plain([*headings, *lines, ""][0])
    return found if len(found) <= 200 else ""


def byline(text: str) -> tuple[list[str], int | None]:
    """The authors and the year, from the front matter or else from the lines right under the title."""
    if front := _FRONT_MATTER.match(text):
        stated = dict(re.findall(r"(?mi)^(author|date|year)s?:(.*(?:\n[ \t-].*)*)", front[1]))
        listed = stated.get("author", "")
        names = re.findall(r"\bname:(.*)", listed) or re.sub(r"(?m)^\s*- |[][\"]|(?<!\w)'|'(?!\w)", "", listed).split(
            "\n"
        )
        found = [piece for name in names for piece in authors.pieces(name.strip(" \"'"))]
        return found if all(map(authors.is_name, found)) else [], year_of_date(
            stated.get("year", stated.get("date", ""))
        )
    lines = [line for line in text[:3000].split("\n") if re.search(r"\w", line)]
    heading = title(text)
    start = next(
        (n + 1 for n, line in enumerate(lines[:10]) if heading and _plain(" ".join(line.split())) == heading),
        len(lines),
    )
    under = [
        _plain(from_markup(line)) for line in takewhile(lambda line: not line.startswith("#"), lines[start : start + 6])
    ]
    names = authors.leading_names(under[0], authors.common_words(text)) if under else []
    for line in under[1:] if len(names) == 1 else ():  # one author a line
        if not (more := authors.leading_names(line, authors.common_words(text))):
            break
        names += more
    return authors.tidy(names), find_year(line for line in under if len(line) < 150)


def _keep_formulas(fence: re.Match[str]) -> str:
    """Code is blanked, since its comments look like headings; a listing keeps a caption on its first line."""
    if fence[2] in ("math", "latex"):
        return f"$${fence[3]}$$"
    first = fence[3].strip().partition("\n")[0]
    return f"\n{first}\n" if labels.CAPTION.match(first) else ""


def _plain(line: str) -> str:
    line = re.sub(r"^!\[([^]]*)\].*", r"\1", line)
    return re.sub(r"</?\w+[^<>]*>|\*+|(?<!\w)_+|_+(?!\w)|\\(?=\.)", "", line).strip("#>: ")


def _sections(lines: list[str], marked: bool) -> Iterator[Anchor]:
    section = letter = 0
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if re.fullmatch(r"(?i)references|bibliography|appendi(?:x|ces)", _plain(line)):
            section = 0
        if not (match := _HEADING.fullmatch(_plain(line))):
            continue
        explicit = line.startswith("#") or re.fullmatch(r"={3,}|-{3,}", after) or re.fullmatch(r"\*\*[^*]+\*\*", line)
        # Without markup, a heading is told from a list item by standing alone and being no sentence.
        alone = not marked and not before and not _HEADING.match(after) and len(line) < 80 and line[-1] not in ".,;:"
        if not explicit and not (alone and match[2][0].isalpha() and not match[2][0].islower()):
            continue
        if section and match[1] == chr(65 + letter) and match[0].startswith(match[1]):
            letter += 1
            yield labels.subsection(section, match[1], match[0])
        else:
            if re.fullmatch("[IVX]+", match[1]):
                section, letter = int(labels.arabic(match[1])), 0
            yield labels.anchor_for("sec", match[1], match[0])


def _equations(body: str, lines: list[str]) -> Iterator[Anchor]:
    for display in _DISPLAY.finditer(body):
        latex = (display[1] or display[2] or display[3]).strip()
        for number in [tag or spaced for tag, spaced in _TAG.findall(latex)] + [display[5]]:
            if number:
                yield labels.anchor_for("eq", number, latex=latex)
    for line in lines:
        if (tag := _PLAIN_TAG.search(line)) and re.search(r"[=≈≤≥←∝]|\\(?:le|ge|approx)", line):
            formula = line[: tag.start()]
            prose = re.findall(r"(?<!\S)[A-Za-z]{2,}(?= [A-Za-z]{2,}\b)", re.sub(r"\$.*?\$", "", formula))
            if len(prose) < 4 and not re.search(r"(?i)\b(?:eqs?\.?|equation|in|by|from|see)$", formula):
                yield labels.anchor_for("eq", tag[1], formula)


def _captions(lines: list[str]) -> Iterator[tuple[int, Anchor]]:
    for index, (before, line) in enumerate(zip(["", *lines], lines, strict=False)):
        match = labels.CAPTION.match(plain := _plain(line))
        continues = before[-1:].isalnum() and not before.startswith("#") and plain == line
        if match and labels.reads_as_caption(match) and not (continues and match["mark"] != ":"):
            yield index, labels.caption_anchor(match, plain[:500])
