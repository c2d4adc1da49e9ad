"""Opens a run's journal, and rebuilds a damaged one from `events.jsonl`, which holds a copy of each event."""

import json
import logging
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import filelock

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.store.journal import Damaged, Journal, damage_mark

LOG = "events.jsonl"
_Row = tuple[int, str, str]
"""An event as the journal stores it: its `seq`, its type and its JSON."""


def open_journal(path: Path, log: Path, owner_lock: Path) -> Journal:
    """The journal at `path`, whole. A damaged file is kept beside the rebuilt one, and the user is told."""
    try:
        return _open(path, log)
    except Damaged:
        if os.access(path.parent, os.W_OK):
            return _recover(path, log, owner_lock)
    except sqlite3.OperationalError as error:
        if os.access(path.parent, os.W_OK):
            raise UserError(f"The journal {path} cannot be read: {error}") from error
    # SQLite needs to write beside a file even to read it. The connection outlives the names of the copy's files.
    with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
        copy = Path(scratch, path.name)
        _copy(path, copy)
        try:
            _open(copy, log).close()
        except Damaged as damage:
            _install(_whole_history(copy, log, path, damage), copy)
            _tell(
                f"The journal {path} is damaged ({damage.cause}). The run is read-only, so {LOG} is read in its place."
            )
        return Journal(copy, read_only=True)


def last_logged(log: Path) -> int:
    """The `seq` on the last whole line of the log; 0 if there is none. It costs the same at any length."""
    with suppress(OSError), log.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        for power in range(7, 18):
            file.seek(max(0, size - 4**power))
            if found := re.findall(rb'(?m)^\{"type": "\w+", "seq": (\d+),.*\}$', file.read()):
                return int(found[-1])
            if 4**power >= size:
                break
    return 0


def _open(path: Path, log: Path) -> Journal:
    logged = last_logged(log)  # read first: an owner writes each event to the journal before the log
    journal = Journal(path)
    if journal.state.seq < logged:
        journal.close()
        raise Damaged(path, f"it ends at event {journal.state.seq} of {logged}")
    return journal


def _recover(path: Path, log: Path, owner_lock: Path) -> Journal:
    with filelock.FileLock(path.with_name("recovery.lock")):
        try:
            return _open(path, log)  # another process may have been first
        except Damaged as error:
            damage = error
        try:
            with filelock.FileLock(owner_lock, timeout=0.5):
                damage_mark(path).unlink(missing_ok=True)
                rows = _whole_history(path, log, path, damage)
                kept = next(name for n in count(1) if not (name := path.with_name(f"journal.damaged-{n}.db")).exists())
                _copy(path, kept)
                _install(rows, path)
        except filelock.Timeout:
            raise UserError(
                f"{damage} A process is still working on the run. End that process; the next command then rebuilds "
                f"the journal from {LOG}."
            ) from None
        told = (
            f"The journal was damaged ({damage.cause}), so its {len(rows)} events were recovered from {LOG}. "
            f"The damaged file is kept as {kept.parent.name}/{kept.name}."
        )
        journal = Journal(path)
        # Dated as the last event, or the time since a crash would count as work.
        journal.append(ev.Activity(kind="notice", text=told, at=journal.state.updated_at))
    _tell(f"{log.parent.name}: {told}")
    return journal


def _whole_history(source: Path, log: Path, path: Path, damage: Damaged) -> list[_Row]:
    """Every event in order. The damaged file fills in what the log lacks, such as an answer given with no owner."""
    logged = {row[0]: row for row in _logged(log)}
    rows = {row[0]: row for row in _salvaged(source)} | logged
    missing = next(seq for seq in count(1) if seq not in rows or not _is_valid(rows[seq]))
    if not logged or missing <= max(rows):
        raise UserError(
            f"The journal {path} is damaged ({damage.cause}), and {LOG} cannot replace it"
            + (f": event {missing} is lost or unreadable in both" if logged else "")
            + ". Restore either file from a copy."
        )
    return [rows[seq] for seq in range(1, missing)]


def _logged(log: Path) -> Iterator[_Row]:
    with suppress(FileNotFoundError), log.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                event = json.loads(line)
                yield int(event["seq"]), event.pop("type"), json.dumps(event, ensure_ascii=False)


def _salvaged(path: Path) -> Iterator[_Row]:
    """The valid events that can still be read from the start of a damaged file."""
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as damaged:
        yield from filter(_is_valid, damaged.execute("SELECT seq, type, data FROM events"))


def _is_valid(row: _Row) -> bool:
    try:
        return ev.Event.types[row[1]].model_validate_json(row[2]).seq == row[0]
    except (KeyError, ValueError):
        return False


def _install(rows: list[_Row], path: Path) -> None:
    """Puts a new journal of these events in place of the file, in one step."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with closing(Journal(new := Path(scratch, path.name), create=True)) as journal:
            journal.restore(rows)
        for suffix in ("-wal", "-shm"):  # SQLite would apply the old file's write-ahead log to the new one
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        new.replace(path)


def _copy(path: Path, target: Path) -> None:
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{target}{suffix}")


def _tell(text: str) -> None:
    logging.getLogger(__name__).warning(text)  # on standard error, unless the calling program has set up logging
