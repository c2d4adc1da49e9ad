"""The journal: typed, append-only events in SQLite. It is the only truth about a run.

Any process may append. An append claims the next place in the sequence, and starts over if another process got
there first, which is what lets a question be answered exactly once from a terminal or a browser.
"""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from research_swarm.contracts import events as ev
from research_swarm.contracts import search  # noqa: F401 (an event's type is known once its module is imported)
from research_swarm.contracts.errors import UserError
from research_swarm.store.files import as_text
from research_swarm.store.fold import apply
from research_swarm.store.state import RunState

FORMAT = 2
"""Every event of format 1 is one of format 2, so an older journal needs only the new number, at its first append."""
CHECKPOINT_EVERY = 200
"""The fold is saved this often, so that opening a journal costs the same at any length."""

_SCANNED_BYTES = 2**21
"""A journal up to this size is checked page by page when it is opened. In a longer one, a read finds the damage."""

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE events (seq INTEGER PRIMARY KEY, type TEXT NOT NULL, data TEXT NOT NULL);
CREATE INDEX events_by_type ON events (type);
CREATE INDEX events_by_agent ON events (json_extract(data, '$.agent'));
CREATE TABLE checkpoint (format INTEGER PRIMARY KEY, state TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

E = TypeVar("E", bound=ev.Event)


class Damaged(UserError):
    """The journal's file is cut short or corrupt."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"The journal {path} is damaged ({cause}).")
        self.cause = cause


def damage_mark(path: Path) -> Path:
    """The file by which a read that met damage has the journal rebuilt when it is next opened."""
    return path.with_suffix(".found-damaged")


class Journal:
    """A run's events and their fold. It is safe to share between threads."""

    def __init__(self, path: Path, *, create: bool = False, read_only: bool = False) -> None:
        self._path, self._lock = path, threading.RLock()
        self.listeners: list[Callable[[ev.Event], None]] = []
        """Called in order with each new event, whoever appended it, once the state includes it."""
        self._read_only = read_only
        self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            with self._finding_damage():
                if create:
                    self._db.executescript(_SCHEMA)
                self._load()
        except BaseException:
            self._db.close()
            raise

    def _load(self) -> None:
        self._db.execute("PRAGMA synchronous = NORMAL")
        (self._format,) = self._db.execute("PRAGMA user_version").fetchone()
        if self._format > FORMAT:
            raise UserError(
                f"{self._path} has format {self._format}, and this Research Swarm reads up to {FORMAT}. "
                "Upgrade to a newer version to open the run."
            )
        size = self._path.stat().st_size
        if size % self._db.execute("PRAGMA page_size").fetchone()[0]:  # SQLite would read the missing end as zeros
            raise Damaged(self._path, "it is cut short")
        if damage_mark(self._path).exists() or (
            size <= _SCANNED_BYTES and self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
        ):
            raise Damaged(self._path, "a part of it is corrupt")
        saved = self._db.execute("SELECT state FROM checkpoint WHERE format = ?", (FORMAT,)).fetchone()
        self.state = RunState.model_validate_json(saved[0]) if saved else RunState()
        self._take(self._query("seq > ? ORDER BY seq", self.state.seq))

    @contextmanager
    def _finding_damage(self) -> Iterator[None]:
        """Raises `Damaged` for the errors that a damaged file causes, unlike a locked file or a full disk."""
        try:
            yield
        except ValueError as error:
            raise Damaged(self._path, "an entry cannot be read") from error
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF  # undecodable text has none
            if isinstance(error, sqlite3.ProgrammingError) or code not in _DAMAGE_CODES:
                raise
            raise Damaged(self._path, "a part of it is corrupt") from error

    def make_safe_across_hosts(self) -> None:
        """Gives up the write-ahead log, whose index is shared memory, for SQLite's rollback journal and file locks."""
        with self._lock, suppress(sqlite3.OperationalError):  # another process has it open, so the next owner tries
            self._db.execute("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def reading(self) -> Iterator[RunState]:
        """The state, held still while other threads append."""
        with self._lock:
            yield self.state

    def refresh(self) -> list[ev.Event]:
        """Takes in what other processes have appended."""
        with self._lock:
            new = self.read(after=self.state.seq)
            self._take(new)
            return new

    def append(self, event: E, *, check: Callable[[RunState], None] | None = None) -> E:
        """Records the event. `check` sees the latest state first, and raises to prevent it."""
        if self._read_only:
            raise UserError("The run's folder is read-only. Copy it to where you may write.")
        with self._lock:
            while True:
                self.refresh()
                if check:
                    check(self.state)
                if self._format < FORMAT:
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
                    self._format = FORMAT
                event.seq = self.state.seq + 1
                # Through `json`, because names and model text may hold lone surrogates, which pydantic will not write.
                data = json.dumps(_valid(event.model_dump()), ensure_ascii=False)
                try:
                    self._db.execute("INSERT INTO events VALUES (?, ?, ?)", (event.seq, event.type, data))
                    break
                except sqlite3.IntegrityError:
                    continue  # another process took this place
            stored = type(event).model_validate_json(data)
            self._take([stored])
            if stored.seq % CHECKPOINT_EVERY == 0:
                self._save_fold()
            return stored

    def restore(self, rows: Sequence[tuple[int, str, str]]) -> None:
        """Fills an empty journal with stored events, each as its `seq`, its type and its JSON."""
        self._db.execute("BEGIN")
        self._db.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
        self.refresh()
        self._save_fold()
        self._db.execute("COMMIT")

    def answer(self, question: int, choice: ev.Choice, text: str = "") -> ev.Answered:
        """Answers an open question. Whoever comes second is refused."""

        def check(state: RunState) -> None:
            if question not in state.questions:
                raise UserError(f"Question {question} is not open; it may have been answered already.")
            if choice not in (choices := ev.CHOICES[state.questions[question].kind]):
                raise UserError(f"Question {question} takes one of: {', '.join(choices)}.")
            if choice in ("revise", "text") and not text.strip():
                raise UserError("The text is empty. Say what you want.")

        return self.append(ev.Answered(question=question, choice=choice, text=text), check=check)

    def read(self, *, after: int = 0, limit: int = -1) -> list[ev.Event]:
        return self._select("seq > ? ORDER BY seq LIMIT ?", after, limit)

    def find(self, kind: type[E], *, after: int = 0) -> list[E]:
        """All events of one type."""
        found = self._select("type = ? AND seq > ? ORDER BY seq", kind.type, after)
        return [event for event in found if isinstance(event, kind)]

    def among(self, kinds: Sequence[type[ev.Event]], *, after: int = 0) -> list[ev.Event]:
        """All events of several types, in order."""
        marks = ", ".join("?" * len(kinds))
        return self._select(f"type IN ({marks}) AND seq > ? ORDER BY seq", *(kind.type for kind in kinds), after)

    def last(self, kinds: Sequence[type[ev.Event]]) -> ev.Event | None:
        """The latest event of several types."""
        found = [e for kind in kinds for e in self._select("type = ? ORDER BY seq DESC LIMIT 1", kind.type)]
        return max(found, key=lambda event: event.seq, default=None)

    def latest(self, limit: int, *, agent: str | None = None, before: int = 2**62) -> list[ev.Event]:
        """The last events before a place, of all or of one agent, oldest first."""
        if agent is None:
            return self._select("seq < ? ORDER BY seq DESC LIMIT ?", before, limit)[::-1]
        condition = "json_extract(data, '$.agent') = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
        return self._select(condition, agent, before, limit)[::-1]

    def _save_fold(self) -> None:
        self._db.execute("REPLACE INTO checkpoint VALUES (?, ?)", (FORMAT, self.state.model_dump_json()))

    def _select(self, condition: str, *values: object) -> list[ev.Event]:
        try:
            with self._finding_damage():
                return self._query(condition, *values)
        except Damaged as damage:
            with suppress(OSError):
                damage_mark(self._path).touch()
            raise UserError(f"{damage} Give the command again, which rebuilds it from events.jsonl.") from damage

    def _query(self, condition: str, *values: object) -> list[ev.Event]:
        with self._lock:
            rows = self._db.execute(f"SELECT type, data FROM events WHERE {condition}", values).fetchall()
        if unknown := {kind for kind, _ in rows} - ev.Event.types.keys():
            if not all(str(kind).isidentifier() for kind in unknown):
                raise ValueError(unknown)
            raise UserError(f"The journal has events of a newer version ({min(unknown)}). Upgrade Research Swarm.")
        return [ev.Event.types[kind].model_validate_json(data) for kind, data in rows]

    def _take(self, events: list[ev.Event]) -> None:
        for event in events:
            apply(self.state, event)
        for event in events:
            for listener in self.listeners:
                listener(event)


def _valid(value: object) -> object:
    """A JSON value with all its text made valid Unicode."""
    if isinstance(value, dict):
        return {_valid(key): _valid(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_valid(item) for item in value]
    return as_text(value) if isinstance(value, str) else value
