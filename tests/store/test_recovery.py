"""A damaged journal, beside a whole events.jsonl."""

import json
import os
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.settings import Settings
from research_swarm.store import files, journal
from research_swarm.store.run import JOURNAL, Run, start
from research_swarm.store.views import owning

SPENT = {"agent": "a", "role": "coder", "stage": "code", "model": "m", "usd": 0.25}


@pytest.fixture
def root(tmp_path):
    """A run of 252 events, which is past a checkpoint."""
    with start(tmp_path / "run", "Aim β", Settings()) as run, owning(run):
        run.journal.append(ev.StagesDeclared(after={"code": []}))
        for _ in range(250):
            run.journal.append(ev.Spent(**SPENT))
    return run.root


def history(root):
    with Run(root) as run:
        return run.journal.read()


def execute(root, statement):
    with closing(sqlite3.connect(root / JOURNAL, isolation_level=None)) as database:
        database.execute(statement)


def cut(root, size=100):
    os.truncate(root / JOURNAL, max(0, (root / JOURNAL).stat().st_size - size))


def overwrite(root, offset, data=bytes(4096)):
    with (root / JOURNAL).open("r+b") as file:
        file.seek(offset)
        file.write(data)


DAMAGE = {
    "cut by 100 bytes": cut,
    "cut by a page": lambda root: cut(root, 4096),
    "emptied": lambda root: cut(root, 10**9),
    "no header": lambda root: overwrite(root, 0),
    "no index": lambda root: overwrite(root, 2 * 4096),
    "a garbled event": lambda root: execute(root, "UPDATE events SET data = '{}' WHERE seq = 240"),
    "a garbled checkpoint": lambda root: execute(root, "UPDATE checkpoint SET state = '{'"),
    "lost events": lambda root: execute(root, "DELETE FROM events WHERE seq > 230"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_it_is_rebuilt_once_and_the_user_is_told(root, damage, caplog):
    before, log = history(root), (root / "events.jsonl").read_bytes()
    DAMAGE[damage](root)
    damaged = (root / JOURNAL).read_bytes()

    with Run(root) as run, owning(run):
        assert run.state.cost_usd == 62.5

    *recovered, notice = history(root)
    assert recovered == before and "252 events were recovered" in notice.text
    assert caplog.messages == [f"run: {notice.text}"]
    assert (root / ".state/journal.damaged-1.db").read_bytes() == damaged
    assert (root / "events.jsonl").read_bytes().startswith(log)


def test_any_cut_is_recovered(root, tmp_path):
    before = history(root)
    for size in random.Random(0).sample(range(1, (root / JOURNAL).stat().st_size), 15):
        copy = shutil.copytree(root, tmp_path / str(size))
        cut(copy, size)
        assert history(copy)[:-1] == before


def test_a_copy_that_left_the_write_ahead_log_behind_loses_nothing(root, tmp_path):
    with Run(root) as run, owning(run):
        run.notice("Only in the write-ahead log")
        copy = shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal", "*-shm"))

    assert history(copy)[252].text == "Only in the write-ahead log"


def test_the_old_write_ahead_log_is_kept_apart_and_its_events_are_salvaged(root, tmp_path):
    with Run(root) as run:
        run.notice("Given with no owner, so not in events.jsonl")
        with closing(sqlite3.connect(root / JOURNAL, isolation_level=None)) as database:
            database.execute("UPDATE checkpoint SET state = '{'")
        copy = shutil.copytree(root, tmp_path / "copy")

    assert [event.text[:19] for event in history(copy)[252:]] == ["Given with no owner", "The journal was dam"]


def test_damage_deep_in_a_long_journal_is_mended_at_the_next_opening(root, monkeypatch):
    monkeypatch.setattr(journal, "_SCANNED_BYTES", 0)
    overwrite(root, 2 * 4096)

    with Run(root) as run, pytest.raises(UserError, match="Give the command again"):
        run.journal.find(ev.Spent)

    with Run(root) as run:
        assert len(run.journal.find(ev.Spent)) == 250


def test_of_several_processes_at_once_one_rebuilds(root):
    cut(root)
    with ThreadPoolExecutor(4) as pool:
        assert {len(events) for events in pool.map(history, [root] * 4)} == {253}
    assert len(list(root.glob(".state/journal.damaged-*.db"))) == 1


def test_nothing_is_replaced_under_a_live_owner(root):
    with Run(root) as run, owning(run):
        cut(root)
        with pytest.raises(UserError, match="still working on the run"):
            Run(root)
        assert not list(root.glob(".state/journal.damaged-*"))


@pytest.mark.parametrize("damaged", [False, True])
def test_a_read_only_copy_is_read_and_left_as_it_is(root, monkeypatch, caplog, damaged):
    before = history(root)
    if damaged:
        cut(root)
    hashes = files.hashes(root)
    (root / ".state").chmod(0o555)
    if not os.geteuid():  # whom no mode stops
        monkeypatch.setattr(os, "access", lambda *_: False)

    with Run(root) as run:
        assert run.journal.read() == before
        if damaged:
            with pytest.raises(UserError, match="read-only"):
                run.notice("It would be lost")

    (root / ".state").chmod(0o755)
    assert files.hashes(root) == hashes and ("events.jsonl is read in its place" in caplog.text) == damaged


def test_an_event_that_both_files_lack_is_named_and_nothing_is_touched(root):
    execute(root, "DELETE FROM events WHERE seq > 230")
    lines = (root / "events.jsonl").read_text().splitlines(keepends=True)
    (root / "events.jsonl").write_text("".join(line for line in lines if json.loads(line)["seq"] != 240))
    hashes = files.hashes(root, [JOURNAL, "events.jsonl"])

    with pytest.raises(UserError, match="event 240 is lost"):
        Run(root)

    assert files.hashes(root, [JOURNAL, "events.jsonl"]) == hashes


def test_an_owner_never_cuts_a_log_that_is_ahead_of_its_journal(root):
    with Run(root) as run:
        with (root / "events.jsonl").open("a") as log:
            log.write('{"type": "stop_requested", "seq": 253, "at": 1.0}\n')
        with pytest.raises(UserError, match="lost events"), owning(run):
            pass
    assert isinstance(history(root)[252], ev.StopRequested)
