"""`--repo`: a worktree, a tested diff, and a merge that survives a crash on either side of Git."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.demo.playback import Part, play
from research_swarm.demo.server import Call
from research_swarm.store.repository import Repository
from research_swarm.store.run import Run
from research_swarm.workflows import built_in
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
        done = subprocess.run(command, cwd=self.path, env=self.swarm.env, capture_output=True, text=True, check=True)
        return done.stdout.strip()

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
