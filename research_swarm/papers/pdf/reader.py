"""Opening a PDF, refusing one that cannot be trusted, and reading the rest."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pypdfium2

from research_swarm.contracts.errors import UserError
from research_swarm.papers.authors import common_words
from research_swarm.papers.files import MAX_PAGES
from research_swarm.papers.labels import Reading
from research_swarm.papers.pdf.byline import Byline
from research_swarm.papers.pdf.front_matter import FrontMatter, stated_title
from research_swarm.papers.pdf.headings import find_headings
from research_swarm.papers.pdf.layout import PageLayout, analyse, page_texts, wordy
from research_swarm.papers.pdf.lines import Page, characters_of, read_page
from research_swarm.papers.pdf.marks import find_marks

PDFIUM = threading.RLock()
"""pdfium is not thread-safe, even between documents. Hold this for every use of it."""


def check(data: bytes, name: str) -> None:
    """Refuse, without reading its pages, a file that is damaged, encrypted or too long."""
    with _opened(data, name):
        pass


def read(data: bytes, name: str, images: Path | None) -> Reading:
    """The text and anchors of a PDF. With `images`, its pages and crops are saved there and its tables read."""
    with _opened(data, name) as document:
        pages, unread = [], []
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as source:
                pages.append(read_page(source, number))
                if not _has_text(pages[-1], source):
                    unread.append(number)
                    if len(unread) == len(document) and not any(_has_content(document, n) for n in range(number)):
                        raise UserError(f"{name} is empty: all of its pages are blank. Download or export it again.")
        _agree_on_line_numbers(document, pages)
        layout = analyse(pages)
        readable = [page for page in pages if page.number not in unread]
        marks, notices = find_marks(readable, layout)
        headings, unclear = find_headings(readable, layout)
        marks = sorted([*headings, *marks], key=lambda m: (m.page.number, m.page.lines.index(m.lines[0])))
        for mark in marks:
            mark.anchor.page = mark.page.number
        reading = Reading(page_texts(pages, margins=True), [mark.anchor for mark in marks], pages_without_text=unread)
        reading.quotable = page_texts(pages, margins=False)
        _add_front_matter(document, readable, layout, reading)
        reading.notices = _scan_notices(unread, len(pages)) + notices + unclear
        if images:
            from research_swarm.papers.pdf.floats import Floats
            from research_swarm.papers.pdf.views import Document

            Floats(Document(document, pages, layout, marks), reading, images).read()
        return reading


def _add_front_matter(document: Any, readable: list[Page], layout: PageLayout, reading: Reading) -> None:
    properties = {key: _property(document, key) for key in ("Title", "Author", "Subject")}
    if not readable or readable[0].number > 2:
        reading.title = stated_title(properties)
        return
    page, common = readable[0], common_words(" ".join(reading.quotable[:12]))
    with closing(document[page.number - 1]) as source, closing(source.get_textpage()) as textpage:
        heads = [line.text for other in readable[1:3] for line in other.lines if line.margin]
        byline = Byline(characters_of(source, textpage, page), common)
        FrontMatter(page, byline, layout, properties).add_to(reading, heads)


def _agree_on_line_numbers(document: Any, pages: list[Page]) -> None:
    """Read again each page that, taken alone, seemed to differ from the others in having numbered lines."""
    numbered = [page for page in pages if page.strips and any(map(wordy, page.lines))]
    is_manuscript = len(numbered) > 0.4 * sum(len(page.lines) > 5 for page in pages)
    for n, page in enumerate(pages):
        alike = [other for other in numbered if other.width == page.width and is_manuscript]
        if bool(page.strips) != bool(alike) and page.lines:
            # Facing pages may have their numbers on different sides.
            like = min(alike, key=lambda o: ((o.number - page.number) % 2, abs(o.number - page.number)), default=None)
            with closing(document[n]) as source:
                pages[n] = read_page(source, page.number, like.strips if like else [])


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Any]:
    again = "Download or export it again."
    if not data:
        raise UserError(f"{name} is empty. {again}")
    if re.match(rb"(?i)\s*<(?:!doctype|html|\?xml|head)", data[:100]):
        raise UserError(f"{name} is not a PDF but a web page, as a failed download leaves. {again}")
    with PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                # pdfium repairs a file that was cut short, and then shows what is lost as blank.
                if data.rfind(b"%%EOF") < data.rfind(b"endobj"):
                    raise UserError(f"{name} is damaged: its end is missing. {again}")
                if len(document) > MAX_PAGES:
                    raise UserError(f"{name} has {len(document)} pages, over the limit of {MAX_PAGES}. Split it.")
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise UserError(f"{name} is encrypted. Open it with its password and save a copy without.") from error
            raise UserError(f"{name} is damaged or is not a PDF: its pages cannot be read. {again}") from error


def _has_text(page: Page, source: Any) -> bool:
    """False for a scan, even with a library's stamp on it, and for fonts that map to no letters."""
    text = "".join(line.text for line in page.lines)
    if not text or len(re.findall("[\ufffd\ue000-\uf8ff\u2460-\u27bf]", text)) > 0.4 * len(text):
        return False
    if len(text) > 300:
        return True
    pictures = (picture.get_bounds() for picture in source.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((r - x) * (t - y) for x, y, r, t in pictures) < 0.7 * page.width * page.height)


def _has_content(document: Any, index: int) -> bool:
    with closing(document[index]) as page:
        return bool(pypdfium2.raw.FPDFPage_CountObjects(page) > 0)


def _property(document: Any, key: str) -> str:
    try:
        return str(document.get_metadata_value(key))
    except UnicodeError:
        return ""


def _scan_notices(unread: list[int], total: int) -> list[str]:
    if len(unread) == total:
        return ["It is a scan, or its fonts give no text. Read it from the page images; quotes cannot be checked."]
    listed = ", ".join(map(str, unread))
    return [f"These pages have no usable text (scanned or blank), so read their images: {listed}."] if unread else []
