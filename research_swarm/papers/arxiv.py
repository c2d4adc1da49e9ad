"""A small arXiv client: search, metadata, PDF and source, at the pace that arXiv asks for."""

import json
import os
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from research_swarm.contracts.errors import UserError
from research_swarm.papers import web
from research_swarm.papers.arxiv_ids import parse_id, unversioned
from research_swarm.papers.files import MAX_BYTES, slug
from research_swarm.papers.find import Notify
from research_swarm.store.files import digest, user_cache, user_path

PACE_S = 3.0
COOL_DOWN_S = 300.0
_THROTTLED = ("HTTP 406", "HTTP 429")
WORD = r"\w+(?:(?:'|(?<=\d)\.(?=\d))\w+)*"
"""Search indexes keep `don't` and `3.5` whole, so their halves would match nothing."""
_FIELDED = re.compile(r"\b(?:ti|au|abs|co|jr|cat|rn|id|all|submittedDate):\S")
_COMMON = {"a", "an", "and", "andnot", "are", "for", "how", "in", "is", "not", "of", "on", "or", "the", "to", "what"}


@dataclass(frozen=True)
class ArxivEntry:
    """A paper's metadata. `id` ends in its version."""

    id: str
    title: str
    authors: list[str]
    year: int | None
    abstract: str
    revised: int | None = None
    """The year of this version; `year` is that of the first."""


@dataclass
class Download:
    """The cached files of one paper, of which there is at least one."""

    id: str
    entry: ArxivEntry | None
    pdf: Path | None = None
    source: Path | None = None
    notices: list[str] = field(default_factory=list)


def search(query: str, max_results: int) -> list[ArxivEntry]:
    """Papers for plain words, quoted phrases, or arXiv's own syntax (`ti:adam AND au:kingma`). May be Unavailable."""
    if not _FIELDED.search(query):
        words = re.findall(rf'"[^"]+"|{WORD}', query.replace("’", "'"))
        terms = [term for term in words if term.lower() not in _COMMON]
        if not terms:
            return []
        query = " AND ".join(f"all:{term}" for term in terms)
    return _query({"search_query": query, "start": 0, "max_results": max_results, "sortBy": "relevance"})


def lookup(ids: Sequence[str]) -> dict[str, ArxivEntry]:
    """Metadata by the id as it was asked for. Ids that arXiv does not know are left out. May be Unavailable."""
    found = {}
    for each in ids:
        with suppress(OSError, ValueError, TypeError):
            found[each] = ArxivEntry(**json.loads((_folder(each) / "entry.json").read_bytes()))
    if missing := [each for each in ids if each not in found]:
        for entry in _query({"id_list": ",".join(missing), "max_results": len(missing)}):
            for each in {entry.id, unversioned(entry.id)}.intersection(missing):
                found[each] = entry
                _keep(_folder(each) / "entry.json", json.dumps(asdict(entry)).encode())
    return found


def download(ids: Sequence[str], notify: Notify) -> list[Download]:
    """Each paper's files, from the cache where they are in it. A UserError names the ids that cannot be had."""
    notices = []
    try:
        entries = lookup(ids)
    except web.Unavailable as error:
        entries = {}
        notices.append(f"arXiv's metadata was not available ({error}), so the title comes from the paper itself.")
    else:
        if unknown := [each for each in ids if each not in entries]:
            raise UserError(f"arXiv does not know {', '.join(unknown)}. Check the id and its version.")
    return [_download(Download(each, entries.get(each), notices=list(notices)), notify) for each in ids]


def _download(paper: Download, notify: Notify) -> Download:
    folder = _folder(paper.id)
    pdf, source, no_source = folder / "paper.pdf", folder / "source", folder / "no-source"
    failures = {}
    if not pdf.exists():
        notify(f"Downloading arXiv:{paper.id}")
    for route, target in (("pdf", pdf), ("src", source)):
        if not target.exists() and not (route == "src" and no_source.exists() and pdf.exists()):
            try:
                _fetch(route, paper.id, folder)
            except web.Unavailable as error:
                failures[route] = str(error)
                if route == "pdf" and failures[route] == "HTTP 403":  # arXiv asks a refused client to stop
                    break
    paper.pdf, paper.source = (path if path.exists() else None for path in (pdf, source))
    if not paper.pdf and not paper.source:
        raise UserError(_why_not(paper, failures["pdf"]))
    if not paper.pdf:
        paper.notices.append(f"Its PDF could not be downloaded ({failures['pdf']}), so there are no page images.")
    elif "src" in failures:
        paper.notices.append(f"Its LaTeX could not be downloaded ({failures['src']}), so the PDF was read.")
    return paper


def _fetch(route: str, arxiv_id: str, folder: Path) -> None:
    reply = _get(f"{route}/{arxiv_id}", {}, MAX_BYTES, 300)
    is_pdf = reply.status == 200 and b"%PDF-" in reply.body[:32]
    if is_pdf:  # which is also the source of a paper that was submitted as a PDF
        _keep(folder / "paper.pdf", reply.body)
    if route == "src" and (is_pdf or reply.status in (403, 404)):
        _keep(folder / "no-source", b"")
    elif reply.status != 200:
        raise web.Unavailable(f"HTTP {reply.status}")
    elif route == "src" and not reply.body.lstrip().startswith(b"<"):
        _keep(folder / "source", reply.body)
    elif not is_pdf:
        raise web.Unavailable("a web page came in place of the file")


def _why_not(paper: Download, cause: str) -> str:
    if cause != "HTTP 404":
        return f"arXiv:{paper.id} could not be downloaded: {cause}. Try again later, or give the paper as a file."
    if not paper.entry:
        return f"arXiv has no file for {paper.id}: the id is unknown or the paper was withdrawn. Check the id."
    bare = unversioned(paper.entry.id)
    version = int(paper.entry.id.removeprefix(bare).lstrip("v") or 1)
    fix = f"Ask for an earlier version, such as {bare}v{version - 1}." if version > 1 else "Give the paper as a file."
    return f"arXiv:{paper.id} is listed but has no file, which means that it was withdrawn. {fix}"


def _query(params: dict[str, Any]) -> list[ArxivEntry]:
    import io

    import feedparser

    reply = _get("api/query", params, 20 * 2**20, 30)
    feed = feedparser.parse(io.BytesIO(reply.body))
    for entry in feed.entries:
        if "/api/errors" in entry.get("id", ""):
            raise web.Unavailable(f"it refused the query: {entry.get('summary', '')}")
    if reply.status != 200 or not feed.get("version", "").startswith("atom") or (feed.bozo and not feed.entries):
        raise web.Unavailable(f"HTTP {reply.status} without a list of papers")
    return [
        ArxivEntry(
            id=arxiv_id,
            title=" ".join(entry.get("title", "").split()),
            authors=[author.get("name", "") for author in entry.get("authors", [])],
            year=entry.published_parsed.tm_year if entry.get("published_parsed") else None,
            abstract=" ".join(entry.get("summary", "").split()),
            revised=entry.updated_parsed.tm_year if dict(entry).get("updated_parsed") else None,
        )
        for entry in feed.entries
        if (arxiv_id := parse_id(entry.get("id", "").partition("/abs/")[2]))
    ]


def _get(path: str, params: dict[str, Any], limit: int, seconds: float) -> web.Reply:
    base = (os.environ.get("ARXIV_BASE_URL") or "https://export.arxiv.org").rstrip("/")
    storage = _storage()
    # Files hold the lock and the times, because the pace and the cool-down are for all of a user's runs together.
    # Queries and downloads are throttled apart.
    stamp, cool_down = storage / "last-request", storage / f"cool-down-{digest([base, path == 'api/query'])[:8]}"

    def paced() -> web.Reply:
        with FileLock(storage / "pace.lock"):
            if cool_down.exists() and cool_down.stat().st_mtime > time.time():
                raise _cooling(cool_down, "it throttled this machine")
            if stamp.exists():
                time.sleep(min(PACE_S, max(0, stamp.stat().st_mtime + PACE_S - time.time())))
            try:
                reply = web.send("GET", f"{base}/{path}", params=params or None, limit=limit, seconds=seconds)
            finally:
                stamp.touch()
        if reply.status == 406:
            raise web.Unavailable("HTTP 406", passing=True)
        return reply

    try:
        return web.with_retries(paced)
    except web.Unavailable as error:
        if str(error) not in _THROTTLED and not error.retry_after:
            raise
        until = time.time() + min(max(COOL_DOWN_S, error.retry_after), 3600)
        cool_down.touch()
        os.utime(cool_down, (until, until))
        raise _cooling(cool_down, f"it throttled this machine with {error}") from error


def _cooling(cool_down: Path, cause: str) -> web.Unavailable:
    until = time.strftime("%H:%M", time.localtime(cool_down.stat().st_mtime + 59))
    return web.Unavailable(f"{cause}, and is not asked again before {until}")


def _storage() -> Path:
    folder = user_path(os.environ.get("ARXIV_STORAGE_PATH") or user_cache() / "arxiv")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"arXiv downloads cannot be kept in {folder}. Set ARXIV_STORAGE_PATH to a writable folder.")
    return folder


def _folder(arxiv_id: str) -> Path:
    return _storage() / slug(arxiv_id)


def _keep(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as scratch:
        scratch.write(data)
    Path(scratch.name).replace(path)
