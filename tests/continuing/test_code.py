"""`--code`: a study of somebody's repository."""

import json
import subprocess
import sys

import pytest

from research_swarm.api import given_code
from research_swarm.contracts.errors import UserError
from research_swarm.store import files
from tests import small
from tests.harness import UNATTENDED

THEIRS = {
    "dice.py": "import urllib2\n\n\ndef mean(rolls):\n    rolls = rolls[:50000]\n    return sum(rolls) / len(rolls)\n",
    "old/plot.py": "print 'not Python 3'\n",
    "todo.py": "def median(rolls):\n    raise NotImplementedError\n",
    "tests/test_broken.py": "import no_such_module\n",
    "pytest.ini": "[pytest]\naddopts = --cov=dice\n",
    "requirements.txt": "-e .\nnumpy\n",
    ".gitignore": "*.log\n",
}
DEPARTURE = {"anchor": "dice#sec-1", "file": "dice.py", "quote": "rolls = rolls[:50000]", "text": "It drops <b>rolls."}


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@localhost", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def audit_script(departures, repair=None):
    def trace(listed):
        return {"code/trace.json": json.dumps({"links": [small.LINK], "departures": listed})}

    own = {"code/dice.py": THEIRS["dice.py"].replace("import urllib2\n\n\n", "")}
    own["code/requirements.txt"] = THEIRS["requirements.txt"]
    return small.script_with("code", own | trace(departures), repair=trace(repair) if repair else {})


@pytest.fixture
def theirs(tmp_path):
    folder = tmp_path / "their dice"
    for name, text in THEIRS.items():
        files.write(folder / name, text)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Roll"]):
        git(folder, *arguments)
    return folder


def test_a_repository_is_audited_and_left_as_it_was(swarm, theirs):
    before = everything_in(theirs)
    swarm.model.script = audit_script([DEPARTURE | {"quote": "rolls = rolls[:9]"}], repair=[DEPARTURE])

    swarm.start("--code", theirs, *UNATTENDED, code=0)

    assert everything_in(theirs) == before
    assert "an existing repository, their dice" in swarm.requests("planner")[0].brief
    assert "does not have 'rolls = rolls[:9]'" in swarm.requests("coder")[-1].brief
    swarm.cli("verify", "--rerun", code=0)
    for name in ("report.html", "report.md"):
        report = (swarm.root / name).read_text()
        for words in (git(theirs, "rev-parse", "HEAD"), "-import urllib2", "+def test_mean", "dice.py:5", "changed 1 "):
            assert words in report
    assert "It drops &lt;b&gt;rolls" in (swarm.root / "report.html").read_text()

    swarm.cli("export", "run", exported := swarm.folder / "exported", code=0)
    assert "-import urllib2" in git(exported, "diff", "HEAD~", "--", "code")
    subprocess.run(["make", "-C", exported, "test", "reproduce", f"PYTHON={sys.executable}"], check=True)

    swarm.cli("rollback", "--to", "plan", code=0)
    assert {name: (swarm.workspace / "code" / name).read_text() for name in THEIRS} == THEIRS
    assert not (swarm.workspace / "code/trace.json").exists()


def test_departures_must_be_answered(swarm, theirs):
    swarm.model.script = audit_script(None)
    assert "no `departures`" in swarm.start("--code", theirs, *UNATTENDED, "--max-attempts", "1", code=1).stdout


def brought_in(tmp_path, given):
    said, run = [], tmp_path / "runs/new"
    event = given_code.bring_in(str(given), run, said.append)
    return event, files.walk(run / "workspace/code"), said


@pytest.mark.parametrize("form", ["url", "bare", "changed", "no git"])
def test_each_kind_of_source(tmp_path, theirs, form):
    commit = git(theirs, "rev-parse", "HEAD")
    git(tmp_path, "clone", "--bare", theirs, "bare.git")
    for name in ("new.py", ".env", "venv/pyvenv.cfg", "venv/lib/big.py"):
        files.write(theirs / name, "x")
    (theirs / "outside").symlink_to(tmp_path / "bare.git/HEAD")
    if form == "no git":
        (theirs / ".git").rename(tmp_path / "moved")
    given = {"url": theirs.as_uri(), "bare": tmp_path / "bare.git"}.get(form, theirs)

    event, names, said = brought_in(tmp_path, given)

    assert (event.commit, event.uncommitted) == ("" if form == "no git" else commit, form == "changed")
    assert names == sorted([*THEIRS, *["new.py"] * (given == theirs)])
    assert event.left_out == ["outside"] * (given == theirs) and len(said) == len(event.left_out)


def test_what_cannot_be_taken_is_refused(tmp_path, theirs, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.setattr(given_code, "MAX_FILES", 3)
    for given, says in [
        (tmp_path / "missing", "neither a folder nor"),
        ("--upload-pack=x", "neither a folder nor"),
        (tmp_path / "empty", "has no files"),
        (theirs, "more than 3 files"),
        (f"file://me:secret@{tmp_path}/missing", "cannot be cloned"),
    ]:
        with pytest.raises(UserError, match=says) as refusal:
            brought_in(tmp_path, given)
        assert "secret" not in str(refusal.value)
