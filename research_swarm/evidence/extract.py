"""The text of a document, be it a web page, a PDF, a Word file or plain text."""

import re
from contextlib import suppress
from email.message import Message

from research_swarm.contracts.errors import UserError
from research_swarm.papers import markdown
from research_swarm.papers.files import MAX_CHARACTERS, MAX_PAGES, decode
from research_swarm.papers.labels import Reading

WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def extract(data: bytes, name: str, content_type: str = "") -> Reading:
    """The title and text of some bytes. A UserError says why they have none that could be quoted."""
    header = Message()
    header["content-type"] = content_type
    kind = header.get_content_type()
    if b"%PDF-" in data[:32] or kind == "application/pdf":
        from research_swarm.papers.pdf import reader

        reading = reader.read(data, name, None)
        if len(reading.pages_without_text) == len(reading.pages):
            raise UserError(f"{name} is a scan, so it has no text that can be quoted.")
        lost = ", ".join(map(str, reading.pages_without_text))
        reading.notices = [f"These pages have no text: {lost}."] if lost else []
    elif kind == WORD or (data.startswith(b"PK\x03\x04") and b"word/document" in data):
        from research_swarm.papers.word import reader as word

        reading = word.read(data, name)
    else:
        text = _decoded(data, name, header.get_content_charset())
        is_page = "html" in kind or re.match(
            r"(?is)\s*(?:<[?!][^>]*>\s*)*<(?:!doctype html|html|head|body)\b", text[:2000]
        )
        reading = (
            _web_page(text)
            if is_page
            else Reading([text], [], markdown.title(text), *markdown.byline(text), as_written=True)
        )
    size = sum(len(page.strip()) for page in reading.pages)
    if not size:
        raise UserError(f"{name} holds no text that can be read.")
    if size > MAX_CHARACTERS:
        raise UserError(f"{name} holds more text than {MAX_PAGES} pages, the limit for one source.")
    return reading


def _decoded(data: bytes, name: str, stated: str | None) -> str:
    with suppress(LookupError, ValueError):
        if stated:
            return data.decode(stated).lstrip("\ufeff").replace("\r\n", "\n")
    return decode(data, name)


def _web_page(html: str) -> Reading:
    import trafilatura

    # Only a date that the page states counts; the extensive search would guess one from any number in it.
    dates = {"extensive_search": False, "original_date": True}
    page = trafilatura.bare_extraction(html, with_metadata=True, include_comments=False, date_extraction_params=dates)
    if page is None or isinstance(page, dict):
        return Reading([""], [])
    authors = [name.strip() for name in (page.author or "").split(";") if name.strip()]
    return Reading([page.text or ""], [], page.title or "", authors, int(page.date[:4]) if page.date else None)
