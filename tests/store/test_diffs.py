"""Diffs as a person is shown them, from the patches that Git really writes."""

import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from research_swarm.cli.sections import render
from research_swarm.contracts.outcome import Section
from research_swarm.store import diffs
from research_swarm.store.snapshots import Snapshots

IMAGE = b"\x89PNG\0" + os.urandom(600_000)


@pytest.fixture
def diff(tmp_path):
    folder = tmp_path / "workspace"
    snapshots = Snapshots(tmp_path / "snapshots.git", folder)

    def take(contents):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, content in contents.items():
            (folder / name).write_bytes(content)
        return snapshots.take(["."], "Files")

    return lambda before, after, **options: snapshots.diff(take(before), take(after), **options)


def listed(text):
    return text.partition("\n\n")[0].split("\n")


def test_the_files_come_first_and_a_binary_is_one_line(diff):
    before = {"z.py": b"a = 1\n", "old name.txt": b"same\n", "gone": b"x\ny\n"}
    text = diff(before, {"z.py": b"a = 2\n", "new name.txt": b"same\n", "a.png": IMAGE, "empty": b""})
    assert listed(text) == [
        "5 files are changed:",
        "  a.png: added, binary",
        "  empty: added",
        "  gone: deleted, +0 -2",
        "  new name.txt: renamed from old name.txt",
        "  z.py: +1 -1",
    ]
    assert text.count("a.png") == 1 and text.endswith("-a = 1\n+a = 2\n")


def test_a_stored_patch_with_a_binary_spelled_out_shows_none_of_it():
    patch = b"diff --git a/a.png b/a.png\nindex 1..2 100644\nGIT binary patch\nliteral 5\nMcmZQzU|?Vb0000I\n\n"
    assert diffs.readable(patch) == "1 file is changed:\n  a.png: binary\n\n"


def test_line_ends_are_marked_only_where_they_differ(diff):
    changed = diff({"a": b"one\ntwo\n"}, {"a": b"one\r\ntwo\n"})
    assert "line ends differ" in listed(changed)[1] and "-one\n+one␍\n two\n" in changed
    assert "␍" not in diff({"a": b"one\r\ntwo"}, {"a": b"1\r\ntwo"})
    assert "+safe␍hidden\n" in diff({"a": b""}, {"a": b"safe\rhidden\n"})


def test_bytes_that_are_not_utf8_are_spelled_out(diff):
    name = os.fsdecode(b"caf\xe9.txt")
    text = diff({name: b"\xe9\n"}, {name: b"\xe8\n"})
    assert listed(text)[1] == r"  caf\xe9.txt: +1 -1" and text.endswith("-\\xe9\n+\\xe8\n")


def test_a_generated_file_does_not_crowd_out_the_source(diff):
    text = diff(
        {"z.py": b"a = 1\n"}, {"a.lock": b"pinned\n" * 50_000, "b.js": b"x" * 99_999, "z.py": b"a = 2\n"}, limit=9000
    )
    assert len(text) < 9500 and text.endswith("+a = 2\n") and text.count("more characters are not shown") == 2


def test_the_terminal_names_every_file(diff):
    text = diff({}, {f"file-{number:03}": b"x\n" for number in range(100)})
    shown = [str(part) for part in render(Section(title="Diff", kind="diff", text=text))]
    assert "  file-099: added, +1 -0" in shown and "+x" in shown


LINES = st.lists(
    st.sampled_from([b"diff --git a/x b/x", b"@@ -1 +1 @@", b"++ b/x", b"", b"\\", b"\r", b"\xff", b"\x0c"])
)


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.text("ab é+@", min_size=1, max_size=5), LINES.filter(bool), max_size=4))
def test_whatever_files_hold_each_is_listed_once_with_its_lines(diff, contents):
    text = diff({}, {name: b"\n".join(lines) + b"\n" for name, lines in contents.items()})
    summaries = [line.partition(", line ends")[0] for line in listed(text)[1:]]
    assert sorted(summaries) == sorted(f"  {name}: added, +{len(lines)} -0" for name, lines in contents.items())
