"""The full-text index of a folder of runs. It is derived from them, so each use brings it up to date."""

import logging
import re
import sqlite3
import time
import unicodedata
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from research_swarm.contracts.errors import UserError, listing
from research_swarm.contracts.paper import Paper
from research_swarm.contracts.words import CJK, COMMON_WORDS
from research_swarm.store.files import as_text, digest, user_cache
from research_swarm.store.run import JOURNAL, Run

T = TypeVar("T")
_VERSION = 1
"""Changes with what the index holds."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT, started REAL, objective TEXT);
CREATE TABLE IF NOT EXISTS papers (run INTEGER, sha256 TEXT, title TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS entries USING fts5(kind UNINDEXED, title, text, tokenize = 'porter unicode61');
"""
_ROWS_A_RUN = 2**20
"""An entry's row number tells its run, so that a run's entries are found without a scan."""
_SEARCH = f"""
SELECT name, started, objective, kind, title, excerpt FROM (
    SELECT rowid / {_ROWS_A_RUN} AS id, rank, kind, title, snippet(entries, 2, '', '', '…', 60) AS excerpt FROM entries
    WHERE entries MATCH ? AND rowid / {_ROWS_A_RUN} IS NOT (SELECT id FROM runs WHERE name = ?) ORDER BY rank LIMIT ?
) JOIN runs USING (id) ORDER BY rank, started DESC
"""
_BREAK = "\u200b"
"""Stands between the characters of scripts that have no spaces, since the tokenizer ends a word at it."""
_MAX_WORDS = 40


@dataclass(frozen=True)
class Hit:
    run: str
    started_at: float
    objective: str
    kind: str
    title: str
    excerpt: str

    @property
    def day(self) -> str:
        return time.strftime("%Y-%m-%d", time.gmtime(self.started_at))

    def __str__(self) -> str:
        return f"{self.kind}{f' {self.title}' if self.title else ''}: {self.excerpt}"


def search(runs_dir: Path, text: str, limit: int, *, apart_from: str = "") -> tuple[list[Hit], bool]:
    """The best entries that have all the words or, if none has, some. Returns them, and whether they have all."""
    words = list(dict.fromkeys(re.findall(r"[^\W_]+(?:[._-][^\W_]+)*", unicodedata.normalize("NFKC", text).lower())))
    if not words:
        raise UserError("There is nothing to search for. Give a few words, such as: bloom filter.")
    phrases = [f'"{_searchable(word)}"' for word in [w for w in words if w not in COMMON_WORDS] or words][:_MAX_WORDS]

    def find(db: sqlite3.Connection) -> tuple[list[Hit], bool]:
        for joint in (" AND ", " OR "):
            if rows := db.execute(_SEARCH, (joint.join(phrases), apart_from, limit)).fetchall():
                break
        hits = [Hit(run, at, goal, kind, _shown(title), _shown(words)) for run, at, goal, kind, title, words in rows]
        return hits, joint == " AND "

    return _with_index(runs_dir, find)


def read_before(runs_dir: Path, papers: Collection[Paper]) -> dict[str, list[str]]:
    """By a paper's id, the runs that had the same file or a paper of the same title, newest first."""
    query = "SELECT DISTINCT name FROM papers JOIN runs ON id = run WHERE sha256 = ? OR title = ? ORDER BY started DESC"

    def find(db: sqlite3.Connection) -> dict[str, list[str]]:
        found = {p.id: [name for (name,) in db.execute(query, _identity(p))] for p in papers}
        return {paper: runs for paper, runs in found.items() if runs}

    return _with_index(runs_dir, find) if papers else {}


def told(paper: str, runs: list[str]) -> str:
    """The sentence that points out a paper which `read_before` found."""
    return f"{paper} was read before, in {listing(runs, 3)}."


def _identity(paper: Paper) -> tuple[str | None, str | None]:
    """A title as short as "Notes" tells no paper from another."""
    title = "".join(re.findall(r"\w", paper.title.casefold()))
    return paper.sha256 or None, title if len(title.encode()) >= 15 else None


def _searchable(text: str) -> str:
    return re.sub(f"[{CJK}]", rf"{_BREAK}\g<0>{_BREAK}", unicodedata.normalize("NFKC", as_text(text)))


def _shown(text: str) -> str:
    return " ".join(text.replace(_BREAK, "").split())


def index_of(runs_dir: Path) -> Path:
    """In the user's cache, since the folder of runs holds only runs, and may be shared or read-only."""
    return user_cache() / f"recall-{_VERSION}" / f"{digest(as_text(str(runs_dir.resolve())))[:32]}.db"


def _with_index(runs_dir: Path, use: Callable[[sqlite3.Connection], T]) -> T:
    """A damaged index is built anew. Where none can be written, one is built in memory."""
    stamps = _stamps(runs_dir)

    def attempt(place: Path | str) -> T:
        with closing(sqlite3.connect(place, timeout=60)) as db:
            db.executescript(_SCHEMA)
            _refresh(db, stamps)
            return use(db)

    index = index_of(runs_dir)
    for _ in range(2 if stamps else 0):
        try:
            index.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return attempt(index)
        except (sqlite3.DatabaseError, OSError):
            with suppress(OSError):
                index.unlink()
    return attempt(":memory:")


def _stamps(runs_dir: Path) -> dict[Path, str]:
    """For each run, what changes whenever its journal does."""
    found = {}
    for folder in runs_dir.iterdir() if runs_dir.is_dir() else ():
        if folder.name != "latest":
            with suppress(OSError):
                journal = (folder / JOURNAL).stat()
                found[folder] = f"{journal.st_size} {journal.st_mtime_ns}"
                if (log := (folder / f"{JOURNAL}-wal").stat()).st_size:
                    found[folder] += f" {log.st_mtime_ns}"
    return found


def _refresh(db: sqlite3.Connection, stamps: dict[Path, str]) -> None:
    folders = {as_text(folder.name): folder for folder in stamps}
    current = {(name, stamps[folder]) for name, folder in folders.items()}
    if current == set(db.execute("SELECT name, stamp FROM runs")):
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        known = {(name, stamp): number for number, name, stamp in db.execute("SELECT id, name, stamp FROM runs")}
        for number in (known[key] for key in known.keys() - current):
            first = number * _ROWS_A_RUN
            db.execute("DELETE FROM entries WHERE rowid >= ? AND rowid < ?", (first, first + _ROWS_A_RUN))
            db.execute("DELETE FROM papers WHERE run = ?", (number,))
            db.execute("DELETE FROM runs WHERE id = ?", (number,))
        for name, stamp in sorted(current - known.keys()):
            _add(db, folders[name], stamp)


def _add(db: sqlite3.Connection, folder: Path, stamp: str) -> None:
    from research_swarm.recall.entries import entries_of  # a search of an index that is current needs none of it

    try:
        with Run(folder) as run:
            entries, state = list(entries_of(run)), run.state
    except (UserError, OSError, ValueError) as error:
        logging.getLogger(__name__).warning("The run %r is not searched: %r", folder.name, str(error)[:200])
        return
    row = (as_text(folder.name), stamp, state.started_at, state.objective[:300])
    number = db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
    for place, entry in enumerate(entries, number * _ROWS_A_RUN):
        values = (place, entry.kind, _searchable(entry.title), _searchable(entry.text))
        db.execute("INSERT INTO entries (rowid, kind, title, text) VALUES (?, ?, ?, ?)", values)
        if entry.paper:
            db.execute("INSERT INTO papers VALUES (?, ?, ?)", (number, *_identity(entry.paper)))
