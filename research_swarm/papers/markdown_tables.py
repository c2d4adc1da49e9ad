"""The tables of a Markdown text, written with pipes or in HTML, and the captions that they belong to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from research_swarm.papers.superscripts import from_markup
from research_swarm.papers.tables import SourceCell, Table


def captioned_tables(
    lines: list[str], placed: Iterable[tuple[int, int, Table]], captions: Mapping[int, str]
) -> dict[str, Table]:
    """The tables by the id of their anchor, given those ids by the index of the caption's line."""
    found: dict[str, Table] = {}

    def beside(indexes: range) -> list[str]:
        """The caption that opens the first paragraph in a direction."""
        paragraph: list[int] = []
        for index in indexes:
            if lines[index].strip():
                paragraph.append(index)
            elif paragraph:
                break
        return [captions[index] for index in paragraph[:8] if index in captions][:1]

    tables = [
        (table, [captions[n] for n in range(start, end) if n in captions][:1] or beside(range(start - 1, -1, -1)), end)
        for start, end, table in placed
    ]
    choices = [(table, [*above, *beside(range(end, len(lines)))]) for table, above, end in tables]
    # In a stack, the first table's caption is above it or else below, and each next table takes the next caption.
    for table, names in choices:
        if name := next((name for name in names if name not in found), None):
            found[name] = table
    return found


def find_tables(text: str) -> Iterator[tuple[int, int, Table]]:
    """Each table, between the indexes of its first line and of the line after it."""
    import lxml.html
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser, lines = (
        MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, allow_digits=False),
        text.split("\n"),
    )
    for token in parser.parse(text):
        if token.map and (token.type == "table_open" or (token.type == "html_block" and "<table" in token.content)):
            start, end = token.map
            if token.type == "table_open":  # a caption right under it would be taken for a row
                end = next((n for n in range(start + 2, end) if "|" not in lines[n]), end)
                html = parser.render("\n".join(line.lstrip("> ") for line in lines[start:end]))
            else:
                end = next((n + 1 for n in range(start, len(lines)) if "</table>" in lines[n]), end)
                html = "\n".join(lines[start:end])
            for element in lxml.html.fragment_fromstring(html, create_parent=True).xpath(".//table")[:1]:
                if table := from_html(element):
                    yield start, end, table


def from_html(table: Any) -> Table | None:
    """The cells of an lxml `<table>`."""
    rows = table.xpath("./tr | ./*/tr")
    cells = [
        [SourceCell(_text(cell), _count(cell, "colspan"), _count(cell, "rowspan")) for cell in row.xpath("./th | ./td")]
        for row in rows
    ]
    header = len(table.xpath("./thead/tr"))
    return Table.from_source(cells, header if header < len(rows) else 0)


def _count(cell: Any, name: str) -> int:
    stated = cell.get(name, "")
    return max(1, int(stated)) if stated.isdecimal() and len(stated) < 5 else 1


def _text(cell: Any) -> str:
    def inside(element: Any) -> str:
        text = (element.text or "") + "".join(inside(child) + (child.tail or "") for child in element)
        if not isinstance(element.tag, str):  # a comment
            return ""
        if "math" in element.get("class", ""):
            return f"${text}$"
        return {"sup": f"<sup>{text}</sup>", "sub": f"<sub>{text}</sub>", "br": " ", "p": f"{text} "}.get(
            element.tag, text
        )

    text = inside(cell)
    if text.count("$") > 1:
        from research_swarm.papers.latex.plain import as_plain

        text = re.sub(r"\$[^$]+\$(?!\d)", lambda match: as_plain(match[0]), text)
    return from_markup(text)
