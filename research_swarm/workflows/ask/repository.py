"""The user's Git repository, and a run's worktree of it.

The worktree is the agents', so Git never finds the repository through it, and runs no hook.
"""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.store.files import LITTER, as_text, is_litter
from research_swarm.store.scratch import scratch

WORKTREE = "code"
"""Under the workspace."""
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.quotePath=false", "gc.auto=0")
_IDENTITY = {"NAME": "Research Swarm", "EMAIL": "research-swarm@localhost"}


class GitError(UserError):
    """Git refused. The cause lies in the state of the user's repository."""


@dataclass(frozen=True)
class Repository:
    checkout: Path

    @classmethod
    def at(cls, path: Path) -> Self:
        """The repository that holds `path`. It must be on a branch that has a commit."""
        try:
            found = cls(Path(cls(path).git("rev-parse", "--show-toplevel")))
        except GitError as error:
            raise UserError(f"--repo {path} is not a Git checkout. {error}") from None
        if not found.succeeds("rev-parse", "--verify", "HEAD"):
            raise UserError(f"{found.checkout} has no commit yet. Commit its files first.")
        if not found.branch:
            raise UserError(f"{found.checkout} is on no branch, so a change has nowhere to go. Switch to one.")
        if as_text(found.branch) != found.branch:
            raise UserError(f"The name of the branch {found.branch} is not UTF-8. Rename it, with `git branch -m`.")
        return found

    @property
    def branch(self) -> str:
        """The branch that is checked out, if any."""
        return self.git("branch", "--show-current")

    def git(self, *arguments: str, stdin: str = "", **env: str) -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin, **env)).removesuffix("\n")

    def output(self, *arguments: str, stdin: str = "", **env: str) -> bytes:
        clean = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")}
        clean |= {f"GIT_{who}_{field}": value for who in ("AUTHOR", "COMMITTER") for field, value in _IDENTITY.items()}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = ["git", "--no-optional-locks", "-C", env.get("GIT_WORK_TREE", str(self.checkout)), *settings]
        # In a session of its own, so that Ctrl-C cannot stop it halfway.
        done = subprocess.run(
            [*command, *arguments],
            input=os.fsencode(stdin),
            capture_output=True,
            env=clean | env,
            start_new_session=True,
        )
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace")
            raise GitError(f"git {arguments[0]}: {' '.join(said.split())[:600]}")
        return done.stdout

    def succeeds(self, *arguments: str) -> bool:
        try:
            self.output(*arguments)
        except GitError:
            return False
        return True

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def holds(self, head: str, commit: str) -> bool:
        """Whether the history of `head` has `commit`, itself or as picked by `git cherry-pick -x`."""
        search = ("rev-list", "-1", "--ignore-missing", f"--grep=cherry picked from commit {commit}")
        return self.contains(head, commit) or bool(self.git(*search, head, f"^{commit}", "--"))

    def changed(self, old: str, new: str) -> set[str]:
        """The paths that differ between two commits or trees."""
        return set(self.git("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1])

    def tree_of(self, worktree: Path, base: str) -> str:
        """Stores the files of the worktree, ignored ones and caches aside. Returns their tree."""
        for folder, folders, names in os.walk(worktree):
            if Path(folder) != worktree and ".git" in (*folders, *names):
                raise Refusal(f"{WORKTREE}/{Path(folder).relative_to(worktree)} holds a .git of its own. Remove it.")
        with scratch() as temporary:
            env = self._apart(worktree, temporary)
            self.git("read-tree", base, **env)
            self.git("add", "--update", **env)
            new = self.git("ls-files", "-z", "--others", "--exclude-standard", *(f"-x{n}" for n in LITTER), **env)
            self.git("update-index", "--add", "-z", "--stdin", stdin=new, **env)
            return self.git("write-tree", **env)

    def export(self, tree: str, target: Path) -> None:
        with scratch() as temporary:
            env = self._apart(target, temporary)
            self.git("read-tree", tree, **env)
            self.git("checkout-index", "--all", **env)

    def fill_in(self, tree: str, worktree: Path) -> None:
        """Writes those entries of a tree that a snapshot cannot hold: links, submodules and files named as litter."""
        entries = (entry.partition("\t") for entry in self.git("ls-tree", "-r", "-z", tree).split("\0")[:-1])
        names = [name for mode, _, name in entries if mode[:3] != "100" or any(map(is_litter, name.split("/")))]
        if lost := "".join(f"{name}\0" for name in names if not os.path.lexists(worktree / name)):
            worktree.mkdir(exist_ok=True)
            with scratch() as temporary:
                env = self._apart(worktree, temporary)
                self.git("read-tree", tree, **env)
                self.git("checkout-index", "-z", "--stdin", stdin=lost, **env)

    def _apart(self, folder: Path, scratch: Path) -> dict[str, str]:
        """The variables with which Git works on `folder`, and leaves the user's index alone."""
        directory = self.git("rev-parse", "--absolute-git-dir")
        return {"GIT_DIR": directory, "GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(scratch / "index")}
