"""A Word file as Markdown, with its tables' cells. mammoth reads the file."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import lxml.html
import mammoth
from lxml import etree

from research_swarm.contracts.errors import UserError
from research_swarm.papers import markdown
from research_swarm.papers.files import MAX_BYTES, MAX_CHARACTERS, MAX_PAGES
from research_swarm.papers.labels import EQUATION_NUMBER, Reading
from research_swarm.papers.markdown_tables import from_html
from research_swarm.papers.superscripts import lowered, raised
from research_swarm.papers.tables import Table
from research_swarm.papers.word import printed

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        "p[style-name='paper title'] => h1:fresh",
        *(f"p[style-name='heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
        *(f"p.Heading{level} => h{level + 1}:fresh" for level in range(1, 6)),
    ]
)
_TEXT_PARTS = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")


def read(data: bytes, name: str) -> Reading:
    """The text, anchors and tables of a `.docx` file, as a paper of one page."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{name} is encrypted or in Word's old format. Save it as a .docx without a password.")
    try:
        no_picture = mammoth.images.img_element(lambda image: {})
        html = mammoth.convert_to_html(_as_printed(data, name), style_map=_STYLES, convert_image=no_picture).value
    except (
        zipfile.BadZipFile,
        zlib.error,
        etree.LxmlError,
        OSError,
        EOFError,
        LookupError,
        ValueError,
        RuntimeError,
    ) as error:
        raise UserError(f"{name} is damaged or is not a Word file. Save it again as a .docx or a PDF.") from error
    lines: list[str] = []
    tables: list[tuple[int, int, Table]] = []
    for block in _blocks(lxml.html.fragment_fromstring(html, create_parent=True)):
        if isinstance(block, Table):
            rows = [block.columns, ["---"] * len(block.columns), *block.rows]
            tables.append((len(lines), len(lines) + len(rows), block))
            block = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        elif re.fullmatch(rf"\({EQUATION_NUMBER}\)", block) and lines and lines[-2].endswith("$"):
            lines.pop()  # a formula's number stays beside it
        lines += [*block.split("\n"), ""]
    text = "\n".join(lines)
    if not text.strip():
        raise UserError(f"{name} holds no text. If its pages are pictures, save it as a PDF.")
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"{name} holds more text than {MAX_PAGES} pages, the limit. Split it.")
    reading = markdown.read(text, tables)
    if "<img" in html or printed.UNREAD_FORMULA in text:
        reading.notices.append("It was read from Word, without its pictures and some formulas. A PDF would show them.")
    return reading


def _as_printed(data: bytes, name: str) -> io.BytesIO:
    """The file's XML alone, with its formulas and numbers as text."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith((".xml", ".rels"))]
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise UserError(f"{name} unpacks to more than {MAX_BYTES >> 20} MB of text, the limit. Split it.")
        parts = {member.filename: archive.read(member) for member in members}
    numbering, styles = (printed.parse(parts.get(f"word/{part}.xml", b"<none/>")) for part in ("numbering", "styles"))
    with zipfile.ZipFile(rewritten := io.BytesIO(), "w") as archive:
        for part, content in parts.items():
            if _TEXT_PARTS.fullmatch(part):
                root = printed.parse(content)
                printed.write_formulas(root)
                printed.write_numbers(root, numbering, styles)
                content = etree.tostring(root)
            archive.writestr(part, content)
    if not any(map(_TEXT_PARTS.fullmatch, parts)):
        raise KeyError("word/document.xml")
    return rewritten


def _blocks(parent: Any) -> Iterator[str | Table]:
    for element in parent:
        if element.tag == "table":
            cells = [_text(cell) for cell in element.iter("td", "th")]
            # A formula and its number are often set in a table without rules.
            is_equation = len(cells) <= 3 and re.fullmatch(rf"\({EQUATION_NUMBER}\)", cells[-1] if cells else "")
            table = None if is_equation else from_html(element)
            yield table if table and len(table.columns) > 1 else (" " if is_equation else "\n\n").join(cells).strip()
        elif element.tag in ("ul", "ol"):
            yield from _blocks(element)
        elif text := _text(element):
            if re.match("(?:foot|end)note-", element.get("id", "")):
                text = f"[{parent.index(element) + 1}] {text}"
            elif re.fullmatch(r"h[1-6]", element.tag):
                text = f"{'#' * int(element.tag[1])} {' '.join(text.split())}"
            elif (
                all(part.tag == "strong" or not _text(part) for part in element)
                and _is_bold(element)
                and len(text) < 200
            ):
                text = f"**{' '.join(text.split())}**"
            yield text
            yield from (block for inner in element.xpath("./ul | ./ol") for block in _blocks(inner))


def _is_bold(element: Any) -> bool:
    """Whether all of a paragraph's words are bold, as those of a heading without a style are."""
    return not re.search(r"[^\W\d_]{4}", "".join(element.xpath("./text()"))) and element.find("strong") is not None


def _text(element: Any) -> str:
    def inside(node: Any) -> str:
        if node is not element and node.tag in ("ul", "ol") and element.tag == "li":
            return ""
        text = (node.text or "") + "".join(inside(child) + (child.tail or "") for child in node)
        if node.tag in ("sup", "sub"):
            return (raised if node.tag == "sup" else lowered)(text)
        return {"br": "\n", "img": "[image]", "p": f"{text} "}.get(
            node.tag, "" if text == "↑" and node.tag == "a" else text
        )

    return inside(element).strip()
