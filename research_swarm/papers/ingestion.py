"""From sources to paper folders: every source is checked first, and none is parsed twice."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.paper import Paper
from research_swarm.papers import markdown, stored
from research_swarm.papers.files import MAX_CHARACTERS, MAX_PAGES, read_bytes, read_text
from research_swarm.papers.find import Notify, Source, silent
from research_swarm.papers.labels import Reading
from research_swarm.papers.latex import project
from research_swarm.papers.passages import LINES
from research_swarm.store.files import as_text, user_cache

if TYPE_CHECKING:
    from research_swarm.papers.arxiv import Download


@dataclass
class _Job:
    """A source that passed the quick checks."""

    digest: str
    read: Callable[[Path], Reading]
    """Parses it, and puts its images into the given folder."""
    known: dict[str, Any] = field(default_factory=dict)
    """Fields of the paper that a catalogue knows better than the file."""
    notices: list[str] = field(default_factory=list)


def ingest(sources: Sequence[Source], into: Path, notify: Notify = silent) -> list[Paper]:
    """Read each source into `into/<id>/`, whole or not at all, and return the papers in the order given.

    A paper that is already there is returned as it is; another paper of the same name gets `-2` after its id.
    One UserError names all the files that are refused. Safe to call from several threads.
    """
    jobs: dict[Source, _Job] = {}
    problems = []
    for source in sources:
        try:
            if source.kind != "arxiv":
                jobs[source] = _local_job(source)
        except UserError as error:
            problems.append(str(error))
    if problems:
        raise UserError("\n".join(problems))
    if remote := [source for source in sources if source.kind == "arxiv"]:
        from research_swarm.papers import arxiv

        downloads = arxiv.download([source.source for source in remote], notify)
        jobs |= {source: _arxiv_job(download) for source, download in zip(remote, downloads, strict=True)}
    try:
        into.mkdir(parents=True, exist_ok=True)
        return [_place(source, jobs[source], into, notify) for source in sources]
    except OSError as error:
        raise UserError(f"Papers cannot be stored in {into}: {error}. Check its permissions and space.") from error


def _digest(*pieces: bytes | str) -> str:
    return hashlib.sha256(b"".join(p if isinstance(p, bytes) else p.encode() for p in pieces)).hexdigest()


def _local_job(source: Source) -> _Job:
    path = Path(source.source)
    if source.kind == "pdf":
        from research_swarm.papers.pdf import reader

        data = read_bytes(path)
        reader.check(data, source.source)
        return _Job(_digest(data), lambda folder: reader.read(read_bytes(path), source.source, folder))
    if source.kind == "word":
        from research_swarm.papers.word import reader as word

        data = read_bytes(path)
        reading = word.read(data, source.source)
        return _Job(_digest(data), lambda folder: reading)
    if source.kind == "text":
        text = read_text(path)
        if not text.strip():
            raise UserError(f"{path} is empty. Save it again with the paper's text.")
        if len(text) > MAX_CHARACTERS:
            raise UserError(f"{path} holds more text than {MAX_PAGES} pages, the limit for one paper. Split it.")
        return _Job(_digest(text), lambda folder: markdown.read(text))
    from research_swarm.papers.latex import reader as latex

    flat = project.from_archive(read_bytes(path), str(path)) if source.kind == "archive" else project.from_path(path)
    return _Job(_digest(flat.text, *flat.notices), lambda folder: latex.read(flat, source.source))


def _arxiv_job(download: "Download") -> _Job:
    from research_swarm.papers import arxiv_reading

    files = [read_bytes(path) for path in (download.pdf, download.source) if path]
    entry = download.entry
    known = {"title": entry.title, "authors": entry.authors, "year": entry.year} if entry else {}
    return _Job(_digest(*files), lambda folder: arxiv_reading.read(download, folder), known, download.notices)


def _place(source: Source, job: _Job, into: Path, notify: Notify) -> Paper:
    name = source.source if source.kind == "arxiv" else Path(source.source).resolve().name
    name = as_text(name)
    with tempfile.TemporaryDirectory(dir=into, prefix=".") as scratch:
        staged = Path(scratch) / "paper"
        for attempt in count(1):
            target = into / (source.id if attempt == 1 else f"{source.id}-{attempt}")
            if not target.exists():
                if not staged.exists():
                    notify(f"Reading {name}")
                    _build(job, staged)
                    paper = stored.load(staged)
                    named = {"source": name, "sha256": job.digest, "title": paper.title or source.id}
                    paper = paper.model_copy(update=named | job.known | {"notices": job.notices + paper.notices})
                paper.id = target.name
                stored.save(paper, staged)
                if _move(staged, target):
                    break
            if (target / "paper.json").exists():
                there = stored.load(target)
                if there.sha256 == job.digest or (source.kind == "arxiv" and there.source == name):
                    return there
    for notice in paper.notices:
        notify(f"{paper.id}: {notice}")
    return paper


def _move(staged: Path, target: Path) -> bool:
    """False if another thread or process took the name first."""
    try:
        staged.rename(target)
    except OSError:
        if target.exists():
            return False
        raise
    return True


def _build(job: _Job, folder: Path) -> None:
    cached = user_cache() / "papers" / _parser_version() / job.digest
    with suppress(OSError, ValueError):
        shutil.copytree(cached, folder)
        paper = stored.load(folder)
        made = [*paper.page_images, *(name for a in paper.anchors for name in (a.image, a.cells) if name)]
        made += [LINES] * bool(paper.page_images)
        if all((folder / name).is_file() for name in ("pages.json", paper.text, *paper.parts, *made)):
            return
    # Cache cleaners remove single files, so a cached paper may be incomplete.
    for stale in (folder, cached) if folder.exists() else ():
        shutil.rmtree(stale, ignore_errors=True)
    folder.mkdir()
    stored.write(job.read(folder), folder)
    with suppress(OSError):  # a cache that cannot be written only costs time
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
            shutil.copytree(folder, Path(scratch) / "paper").rename(cached)


@cache
def _parser_version() -> str:
    """Changes with the code, so that an upgrade never serves what an older parser made."""
    return _digest(*(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))[:12]
