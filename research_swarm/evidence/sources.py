"""The store of sources: the only text that a claim may quote."""

import hashlib
import re
import tempfile
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate, islice
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.evidence import catalogues, fetching
from research_swarm.evidence.extract import WORD, extract
from research_swarm.evidence.records import Lead, StoredSource
from research_swarm.papers import stored
from research_swarm.papers.arxiv_ids import parse_id
from research_swarm.papers.files import is_passed_over, read_bytes
from research_swarm.papers.find import Notify, silent
from research_swarm.papers.labels import Reading
from research_swarm.store.files import as_text, user_path

MAX_FILES = 500
_TYPES = {".pdf": "application/pdf", ".docx": WORD, ".doc": WORD, ".html": "text/html", ".htm": "text/html"}


class SourceStore:
    """Sources in `folder/<id>/`, each written whole and never changed. Agents may read the folder, but not write it.

    `allowed_hosts` are the private hosts that the user lets `fetch` reach, as `host` or `host:port`.
    """

    def __init__(self, folder: Path, allowed_hosts: Collection[str] = ()) -> None:
        self.folder = folder
        self.allowed_hosts = allowed_hosts

    def all(self) -> dict[str, StoredSource]:
        """Every source by id, oldest first; none if the folder is missing."""
        found = [StoredSource.model_validate_json(path.read_bytes()) for path in self.folder.glob("S*/source.json")]
        return {source.id: source for source in sorted(found, key=lambda source: int(source.id[1:]))}

    def text(self, source_id: str) -> str:
        """A source's whole text. Refusal for an id that is not in the store."""
        path = self.folder / source_id / "text.txt"
        if not re.fullmatch(r"S[0-9]{1,9}", source_id) or not path.is_file():
            raise Refusal(f"There is no source {source_id!r}. Fetch it first, or use one of: {', '.join(self.all())}.")
        return path.read_bytes().decode()

    def place(self, source: StoredSource, start: int) -> str:
        """The file or address of a source, with the page or the line of an offset in its text."""
        if source.page_starts:
            return f"{source.address}, page {bisect(source.page_starts, start)}"
        line = self.text(source.id).count("\n", 0, start) + 1
        return f"{source.address}, line {line}" + ("" if source.is_text_file else f" of sources/{source.id}/text.txt")

    def altered(self) -> list[str]:
        """The ids of the sources whose text is gone or no longer has its recorded hash."""
        texts = {source.id: (source, self.folder / source.id / "text.txt") for source in self.all().values()}
        return [
            n for n, (s, path) in texts.items() if not path.is_file() or _sha256(path.read_bytes()) != s.text_sha256
        ]

    def describe(self, source: StoredSource) -> str:
        """A source's id, title and files as text for a model, with paths relative to the folder's parent."""
        files = ", ".join(f"{self.folder.name}/{source.id}/{part}" for part in source.parts)
        return "\n".join([f"{source.id}: {source.title} ({source.address})", f"Text: {files}", *source.notices])

    def fetch(self, address: str) -> StoredSource:
        """Fetch and store an http(s) URL, a DOI or an arXiv id. What is already stored is not fetched again.

        Every failure, the guard's included, is a Refusal.
        """
        address = address.strip()
        if arxiv_id := parse_id(address):
            address = f"https://arxiv.org/abs/{arxiv_id}"
        elif doi := catalogues.parse_doi(address):
            address = f"https://doi.org/{quote(doi)}"
        address = address.partition("#")[0]
        for source in self.all().values():
            if source.kind == "web" and address in (source.requested, source.address):
                return source
        try:
            if arxiv_id:
                return self._keep("web", address, address, *_from_arxiv(arxiv_id))
            final, reply = fetching.fetch(address, self.allowed_hosts)
            reading = extract(reply.body, final, reply.headers.get("content-type", ""))
        except UserError as error:
            raise Refusal(f"{error} Use another source.") from error
        return self._keep("web", final, address, reply.body, reading)

    def keep_abstract(self, lead: Lead) -> StoredSource:
        """Store a catalogue's abstract, for a work whose full text cannot be had.

        Pass only a lead that a search returned, never one that a model wrote: its text is taken on trust.
        """
        if lead.service not in catalogues.NAMES or not lead.snippet:
            raise Refusal(f"No catalogue gave an abstract of {lead.title!r}. Use another source.")
        text = f"{lead.title}\n\n{lead.snippet}"
        notices = [f"This is only the abstract, as {lead.service} lists it."]
        reading = Reading([text], [], lead.title, lead.authors, lead.year, notices=notices)
        return self._keep("abstract", lead.url, lead.url, text.encode(), reading)

    def add(self, paths: Sequence[str | Path], notify: Notify = silent) -> list[StoredSource]:
        """Store the user's files and folders: PDFs, Word files, web pages and any text.

        A file that was named and cannot be read is a UserError; one inside a folder is passed over through `notify`.
        """
        added: list[StoredSource] = []
        for given in map(user_path, paths):
            files = list(islice(self._files_in(given, notify), MAX_FILES + 1)) if given.is_dir() else [given]
            if len(files) > MAX_FILES:
                raise UserError(f"{given} holds more than {MAX_FILES} files, the limit. Give a smaller folder.")
            before = len(added)
            for file in files:
                address = as_text(Path(given.resolve().name, file.relative_to(given)).as_posix())
                try:
                    data = read_bytes(file)
                    reading = extract(
                        data, str(file) if file == given else address, _TYPES.get(file.suffix.lower(), "")
                    )
                except UserError as error:
                    if file == given:
                        raise
                    notify(f"Passed over: {error}")
                    continue
                added.append(self._keep("file", address, address, data, reading))
            if len(added) == before:
                raise UserError(f"{given} holds no file with text. Give PDFs, Word files, web pages or text.")
        return added

    def _files_in(self, folder: Path, notify: Notify) -> Iterator[Path]:
        try:
            entries = sorted(entry for entry in folder.iterdir() if not is_passed_over(entry.name))
        except OSError as error:
            raise UserError(f"{folder} cannot be read: {error.strerror}. Check its permissions.") from error
        for entry in entries:
            if entry.is_symlink():
                notify(f"Passed over: {Path(folder.name, entry.name)} is a link. Name it as a source to have it read.")
            elif not entry.is_dir():
                yield entry
            elif not self.folder.resolve().is_relative_to(entry.resolve()):  # the runs may lie in the folder
                yield from self._files_in(entry, notify)

    def _keep(
        self, kind: Literal["web", "abstract", "file"], address: str, requested: str, data: bytes, reading: Reading
    ) -> StoredSource:
        from filelock import FileLock

        text = reading.source_text or "\n\n".join(reading.pages)
        paged = bool(reading.quotable) and not reading.source_text
        parts = {f"part-{number}.txt": part for number, part in enumerate(stored.split(text), 1)}
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"), tempfile.TemporaryDirectory(dir=self.folder, prefix=".") as scratch:
            there = self.all()
            for source in there.values():
                if (source.kind, source.address) == (kind, address) and source.text_sha256 == _sha256(text.encode()):
                    return source
            source = StoredSource(
                id=f"S{max((int(name[1:]) for name in there), default=0) + 1}",
                kind=kind,
                title=reading.title or address,
                address=address,
                requested=requested,
                fetched_at=datetime.now(UTC).replace(microsecond=0),
                sha256=_sha256(data),
                text_sha256=_sha256(text.encode()),
                parts=list(parts),
                page_starts=list(accumulate((len(page) + 2 for page in reading.pages[:-1]), initial=0))
                if paged
                else [],
                is_text_file=kind == "file" and reading.as_written,
                authors=reading.authors,
                year=reading.year,
                notices=reading.notices,
            )
            (staged := Path(scratch) / source.id).mkdir()
            for name, content in (parts | {"text.txt": text, "source.json": source.model_dump_json(indent=1)}).items():
                (staged / name).write_bytes(content.encode())
            staged.rename(self.folder / source.id)
        return source


def _from_arxiv(arxiv_id: str) -> tuple[bytes, Reading]:
    """Through the arXiv client, for its pace and its cache, and for the whole paper in place of its abstract page."""
    from research_swarm.papers import arxiv, arxiv_reading

    (download,) = arxiv.download([arxiv_id], silent)
    reading = arxiv_reading.read(download, None)
    if not reading.source_text and len(reading.pages_without_text) == len(reading.pages):
        raise UserError(f"arXiv:{arxiv_id} is a scan, so it has no text that can be quoted.")
    if entry := download.entry:
        reading.title, reading.authors, reading.year = entry.title, entry.authors, entry.year
    reading.notices = []
    return b"".join(path.read_bytes() for path in (download.pdf, download.source) if path), reading


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
