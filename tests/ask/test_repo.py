"""`--repo`: a worktree, a tested diff, and a merge that survives a crash on either side of Git."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.demo.playback import Part, play
from research_swarm.demo.server import Call
from research_swarm.store.run import Run
from research_swarm.workflows import built_in
from research_swarm.workflows.ask.repository import Repository
from tests import crashes
from tests.harness import ROOT, UNATTENDED, needs_sandbox

pytestmark = needs_sandbox

OLD, NEW = "def double(x):\n    return x + x\n", "def double(x):\n    return 2 * x\n"
CHANGE = json.dumps({"message": "Multiply", "test_command": "python check.py"})


def change(source, turn=1, **more):
    own = {f"turn-{turn}/answer.md": "It multiplies now.", f"turn-{turn}/change.json": CHANGE}
    return {"code/calc.py": source, **own, **more}


def maintainer(files, **more):
    return Part("maintainer", "Change it", files, "Done.", [Call("Read", {"file_path": "code/calc.py"})], **more)


class Checkout:
    """The user's repository, with uncommitted work in it and a hook that must never run."""

    def __init__(self, swarm):
        self.swarm, self.path = swarm, swarm.folder / "my repo"
        self.path.mkdir()
        self.git("init", "-b", "main")
        self.commit({"calc.py": OLD, "check.py": "from calc import double\nassert double(3) == 6\n", "README": "Hi\n"})
        self.base = self.head
        (self.path / "README").write_text("Uncommitted\n")
        (self.path / "untracked.txt").write_text("Mine\n")
        for name in ("post-checkout", "post-merge"):
            (hook := self.path / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch '{self.path}/hooked'\n")
            hook.chmod(0o755)
        self.cast = {"answer": maintainer(change(NEW))}
        swarm.model.script = lambda request: play(self.cast, request)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=User", "-c", "user.email=user@localhost", *arguments]
        done = subprocess.run(command, cwd=self.path, env=self.swarm.env, capture_output=True, check=True)
        return os.fsdecode(done.stdout).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).write_text(text)
        self.git("add", *files)
        self.git("commit", "-m", "By the user")

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def ask(self, *flags, **options):
        return self.swarm.cli("ask", "Multiply", "--repo", self.path, "--run-id", "run", *flags, **options)

    def holds(self, source):
        kept = {"calc.py": source, "README": "Uncommitted\n", "untracked.txt": "Mine\n"}
        return (
            all((self.path / n).read_text() == text for n, text in kept.items()) and not (self.path / "hooked").exists()
        )

    def crash_at(self, word, action):
        """Puts a git on the path that, once, does `action` in place of the command with `word` and kills its caller."""
        folder, git = self.swarm.folder / "bin", shutil.which("git")
        folder.mkdir(exist_ok=True)
        (folder / "git").write_text(
            f'#!/bin/sh\nreal() {{ {git} "$@"; }}\n'
            f'case " $* " in *" {word} "*) rm "$0"; {action}; kill -9 $PPID; exit;; esac\n'
            f'exec {git} "$@"\n'
        )
        (folder / "git").chmod(0o755)
        self.swarm.env["PATH"] = f"{folder}:{self.swarm.env['PATH']}"


@pytest.fixture
def repo(swarm):
    return Checkout(swarm)


def test_the_user_sees_a_tested_diff_asks_for_changes_and_merges(swarm, repo):
    plan = json.dumps({"deliverable": "patch", "outline": ["Multiply"], "tasks": []})
    responses = {"turn-1/responses.json": '{"responses": []}'}
    repo.cast = {
        "plan": Part("planner", "Plan", {"turn-1/plan.json": plan}, "Done."),
        "synthesis": maintainer(change(NEW.replace("2", "3")), repair=change(NEW)),
        "critique": Part("critic", "Read it", {"turn-1/critique.json": '{"findings": []}'}, "Done."),
        "revision": maintainer(responses),
    }
    said = repo.ask(code=3).stdout
    assert "passed before the change, and fails now" in said and "Your uncommitted changes are not in it" in said
    shown = {section.title: section for section in swarm.state.gate("revision").sections}
    assert shown["Diff"].kind == "diff" and "+    return 2 * x" in shown["Diff"].text
    assert shown["Tests"].text.startswith("passed") and repo.holds(OLD) and repo.head == repo.base

    repo.cast["revision"] = maintainer({"code/NEWS": "Multiplies.\n", **responses})
    swarm.cli("revise", "--feedback", "Add a note.", code=0)
    swarm.cli("resume", typed="a\n", code=0)
    assert repo.holds(NEW) and repo.git("diff", "--name-only", repo.base, "HEAD").split() == ["NEWS", "calc.py"]
    assert (
        swarm.events(ev.GitIntended)[-1].commit == repo.head and repo.head in (swarm.root / "report.html").read_text()
    )
    with Run(swarm.root) as run:
        assert "+Multiplies." in built_in(run.state.settings).diff(run)
    swarm.cli("verify", code=0)


def test_an_unattended_run_never_merges_and_a_later_gate_shows_all_that_would_be(swarm, repo):
    repo.ask("--quick", *UNATTENDED, code=0)
    branch = repo.git("branch", "--list", "swarm/*")
    assert repo.holds(OLD) and repo.head == repo.base and repo.git("show", f"{branch}:calc.py") == NEW.strip()
    assert f"git merge {branch}" in (swarm.root / "report.html").read_text()

    repo.cast["2-answer"] = maintainer(change(NEW, turn=2, **{"code/NEWS": "Multiplies.\n"}))
    repo.commit({"other.txt": "Meanwhile\n"})
    said = swarm.cli("ask", "--thread", "run", "Add a note", "--approval-mode", "manual", typed="a\n", code=0).stdout
    assert "+    return 2 * x" in said and "+Multiplies." in said and "on which the tests did not run" in said
    assert repo.holds(NEW) and (repo.path / "other.txt").exists() and (repo.path / "NEWS").exists()


def test_git_obeys_nothing_that_is_left_in_the_worktree(swarm, repo):
    worktree, repository = swarm.folder / "worktree", Repository(repo.path)
    (worktree / "__pycache__").mkdir(parents=True)
    for name in ("calc.py", ".git", "__pycache__/calc.pyc"):
        (worktree / name).write_text("gitdir: elsewhere\n")
    assert repo.git("ls-tree", "-r", "--name-only", repository.tree_of(worktree, repo.base)) == "calc.py"
    assert repo.git("diff", "--cached") == ""
    (worktree / "vendor/.git").mkdir(parents=True)
    with pytest.raises(Refusal, match="code/vendor holds"):
        repository.tree_of(worktree, repo.base)


def test_the_users_own_work_stops_a_merge_and_is_kept(swarm, repo):
    repo.ask("--quick", code=3)
    (repo.path / "calc.py").write_text("mine = 1\n")
    assert "Git would not merge" in swarm.cli("resume", typed="a\n", code=3).stdout
    repo.commit({"calc.py": "mine = 1\n"})
    head = repo.head
    assert "cannot be merged" in swarm.cli("resume", code=3).stdout
    assert repo.holds("mine = 1\n") and repo.head == head and not (repo.path / ".git/MERGE_HEAD").exists()


def gate_diff(swarm):
    return next(section.text for section in swarm.state.gate().sections if section.kind == "diff")


def added_since(repo, commit):
    return repo.git("diff", "--name-only", commit, "HEAD").split()


@pytest.mark.parametrize("then", [None, {"other.txt": "Later\n"}])
def test_a_commit_that_is_dropped_while_the_gate_waits_stays_dropped(swarm, repo, then):
    repo.commit({"secret.txt": "Oops\n"})
    dropped = repo.head
    repo.ask("--quick", code=3)
    repo.git("reset", "--keep", "HEAD~1")
    if then:
        repo.commit(then)
    before = repo.head

    assert "only the diff was applied" in swarm.cli("resume", typed="a\n", code=0).stdout

    assert added_since(repo, before) == ["calc.py"] and repo.holds(NEW) and not (repo.path / "secret.txt").exists()
    assert repo.git("log", "-1", "--format=%P %s") == f"{before} Multiply" and dropped not in repo.git(
        "rev-list", "HEAD"
    )
    if then:
        repo.cast["2-answer"] = maintainer(change(NEW, turn=2, **{"code/NEWS": "Multiplies.\n"}))
        swarm.cli("ask", "--thread", "run", "Add a note", typed="a\n", code=0)
        assert added_since(repo, before) == ["NEWS", "calc.py"] and dropped not in repo.git("rev-list", "HEAD")


@pytest.mark.parametrize(("undone", "added"), [("before", ["NEWS", "calc.py"]), ("at the gate", ["NEWS"])])
def test_a_merge_that_was_undone_comes_back_only_if_the_gate_shows_it(swarm, repo, undone, added):
    repo.ask("--quick", typed="a\n", code=0)
    repo.cast["2-answer"] = maintainer(change(NEW, turn=2, **{"code/NEWS": "Multiplies.\n"}))
    if undone == "before":
        repo.git("reset", "--keep", repo.base)
    said = swarm.cli("ask", "--thread", "run", "Add a note", code=3).stdout
    listed = [line.partition(":")[0].strip() for line in gate_diff(swarm).partition("\n\n")[0].split("\n")[1:]]
    repo.git("reset", "--keep", repo.base)

    swarm.cli("resume", typed="a\n", code=0)

    assert added_since(repo, repo.base) == listed == added
    assert ("includes this thread's earlier changes" in " ".join(said.split())) == (undone == "before")


def test_a_change_that_needs_a_dropped_commit_pauses_until_it_is_picked_by_hand(swarm, repo):
    repo.commit({"calc.py": OLD.replace("x + x", "x + x + 0")})
    repo.ask("--quick", code=3)
    repo.git("reset", "--keep", "HEAD~1")
    assert "cannot be merged" in swarm.cli("resume", typed="a\n", code=3).stdout and repo.head == repo.base

    repo.git(*swarm.state.last_error.split("`")[-2].split()[1:], "-X", "theirs")
    picked = repo.head
    swarm.cli("resume", code=0)
    assert repo.head == picked and repo.holds(NEW)


def test_a_merge_that_would_change_another_file_than_the_one_shown_pauses(swarm, repo):
    repo.ask("--quick", code=3)
    repo.git("mv", "calc.py", "moved.py")
    repo.git("commit", "-m", "Rename")
    swarm.cli("resume", typed="a\n", code=3)
    assert "differ from the diff that you approved, in calc.py, moved.py" in swarm.state.last_error
    assert (repo.path / "moved.py").read_text() == OLD


def test_what_is_edited_at_the_gate_is_shown_before_it_is_merged(swarm, repo):
    repo.ask("--quick", code=3)
    (swarm.workspace / "code/extra.py").write_text("x = 1\n")
    assert "not approved yet" in swarm.cli("approve", code=0).stdout
    asked = len(swarm.requests())
    swarm.cli("resume", code=3)
    assert "extra.py: added" in gate_diff(swarm) and repo.head == repo.base and len(swarm.requests()) == asked


def test_merging_over_the_checks_merges_what_was_shown_or_offers_no_merge(swarm, repo):
    repo.cast["answer"] = maintainer({"code/calc.py": NEW})  # with neither an answer nor a message
    repo.ask("--quick", "--max-attempts", "1", code=1)
    assert "+    return 2 * x" in gate_diff(swarm)
    swarm.cli("approve", "--override", code=0)
    swarm.cli("resume", code=4)
    assert repo.holds(NEW) and "No test ran." in (swarm.root / "report.html").read_text()
    assert "- calc.py: +1 -1" in (swarm.root / "report.md").read_text()
    swarm.cli("verify", code=0)

    repo.cast["2-answer"] = maintainer(change(NEW, turn=2))
    assert (
        "Nothing to merge" in swarm.cli("ask", "--thread", "run", "Again", code=1).stdout + swarm.cli("status").stdout
    )
    assert "merge" not in [section.purpose for section in swarm.state.gate().sections]
    swarm.cli("approve", "--override", code=0)
    assert "nothing is merged" in swarm.cli("resume", code=4).stdout
    assert "Nothing was merged." in (swarm.root / "report.md").read_text()


def test_an_image_and_names_that_are_not_utf8_are_listed_and_merged(swarm, repo):
    repo.commit({os.fsdecode(b"old\xe9.txt"): "Old\n"})
    repo.path = repo.path.rename(swarm.folder / os.fsdecode(b"d\xe9p\xf4t"))
    make = r"head -c 600000 /dev/urandom > code/a.png; echo New > code/$(printf 'new\351').txt"
    repo.cast["answer"] = maintainer(change(NEW), after=[Call("Bash", {"command": make})])
    said = repo.ask("--quick", "--bash", "sandbox", typed="a\n", code=0).stdout

    listed = "3 files are changed:\n  a.png: added, binary\n  calc.py: +1 -1\n  new\\xe9.txt: added, +1 -0\n"
    assert listed in said and (swarm.workspace / "turn-1/change.diff").stat().st_size < 2000
    assert (swarm.root / "report.html").stat().st_size < 100_000
    assert repo.holds(NEW) and (repo.path / os.fsdecode(b"new\xe9.txt")).read_text() == "New\n"
    assert (repo.path / "a.png").stat().st_size == 600_000
    swarm.cli("verify", code=0)


def test_the_users_test_command_wins_and_an_old_failure_is_shown(swarm, repo):
    repo.ask("--quick", "--test-command", "exit 1", code=3)
    stage = swarm.state.stages["answer"]
    assert stage.attempt_count == 2
    assert "not checked: `exit 1` fails, as it did before" in swarm.state.gate().sections[3].text


@pytest.mark.parametrize(
    ("action", "found"), [(":", "cut off before Git changed anything"), ('real "$@"', "as was found on resuming")]
)
def test_a_crash_on_either_side_of_the_merge_is_reconciled(swarm, repo, action, found):
    repo.crash_at("worktree add", action)
    repo.ask("--quick", code=-9)
    repo.crash_at("--ff-only", action)
    swarm.cli("resume", typed="a\n", code=-9)
    assert swarm.events(ev.GitIntended)[-1].action == "merge"
    swarm.cli("resume", code=0)
    assert any(found in event.detail for event in swarm.events(ev.GitEnded))
    assert repo.holds(NEW) and repo.git("rev-list", "--count", "HEAD") == "2"
    assert len(repo.git("worktree", "list").splitlines()) == 2


def test_half_a_merge_is_indeterminate_and_is_left_alone(swarm, repo):
    repo.crash_at("--ff-only", f"echo half > '{repo.path}/calc.py'")
    repo.ask("--quick", typed="a\n", code=-9)
    assert "indeterminate" in swarm.cli("resume", code=3).stdout
    assert swarm.events(ev.GitEnded)[-1].outcome == "indeterminate" and repo.holds("half\n") and repo.head == repo.base
    (repo.path / "calc.py").write_text(OLD)
    swarm.cli("resume", code=0)
    assert repo.holds(NEW)


def test_a_rollback_keeps_what_no_snapshot_holds(swarm, repo):
    (repo.path / "link.py").symlink_to("calc.py")
    repo.git("add", "link.py")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.base},module")
    repo.commit({".DS_Store": "Tracked\n"})
    repo.ask("--quick", "--budget", "0", code=3)
    swarm.cli("rollback", "run", "--to", "worktree", code=0)
    worktree = swarm.workspace / "code"
    assert (worktree / "link.py").readlink() == Path("calc.py")
    assert Repository(repo.path).tree_of(worktree, repo.head) == repo.git("rev-parse", "HEAD^{tree}")


def test_a_crash_after_each_event_that_only_a_thread_has(swarm, repo):
    to_come = crashes.at_first(swarm, {"git_intended", "git_ended", "followed_up"})
    repo.cast["2-answer"] = maintainer(change(NEW, turn=2, **{"code/NEWS": "Multiplies.\n"}))

    repo.ask("--quick", code=-9)
    swarm.cli("resume", code=-9)
    swarm.cli("resume", typed="a\n", code=0)
    swarm.cli("ask", "--thread", "run", "Add a note", code=-9)
    swarm.cli("resume", typed="a\n", code=0)

    assert not to_come() and len(swarm.events(ev.FollowedUp)) == 1
    assert repo.holds(NEW) and repo.git("rev-list", "--count", "HEAD") == "3"
    assert len(repo.git("worktree", "list").splitlines()) == 2
    swarm.main = ROOT / "main.py"
    swarm.cli("verify", code=0)
