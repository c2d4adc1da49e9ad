"""All that a thread does to the user's repository. Each step's intent is in the journal before Git runs.

The only command that touches the user's checkout is a fast-forward, which Git refuses if it would lose anything.
"""

import re
import shutil
from pathlib import Path
from typing import Literal

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Paused
from research_swarm.engine.context import Context
from research_swarm.store import handins
from research_swarm.store.run import Run
from research_swarm.workflows.ask.formats import Change
from research_swarm.workflows.ask.patch import Patch, approved_patch
from research_swarm.workflows.ask.repository import WORKTREE, GitError, Repository
from research_swarm.workflows.ask.thread import done_steps, git_steps, repository_of, target_branch, turn_of


def add_worktree(context: Context) -> None:
    run, folder = context.run, context.workspace / WORKTREE
    if done_steps(run, "worktree"):
        return
    repository = Repository.at(repository_of(run).checkout)
    head = repository.git("rev-parse", "HEAD")
    intent = run.journal.append(
        ev.GitIntended(stage=context.stage, action="worktree", branch=repository.branch, commit=head)
    )
    # What a crash left of the run's own worktree is made again. The forces let Git take that path a second time.
    shutil.rmtree(folder, ignore_errors=True)
    repository.git("worktree", "add", "--detach", "--force", "--force", str(folder), head)
    dirty = repository.git("status", "--porcelain", "--untracked-files=no")
    left_out = " Your uncommitted changes are not in it." if dirty else ""
    _end(run, intent, "done", f"The worktree starts from {head[:12]} of {intent.branch}.{left_out}")


def restore_worktree(run: Run, stage: str) -> None:
    """After a rollback to the approval of `stage`, puts back what would otherwise be merged as a deletion."""
    if made := done_steps(run, "worktree"):
        point = run.state.stages[stage].approved_seq
        stages = sorted(run.state.stages.values(), key=lambda stage: stage.approved_seq)
        kept = [stage for stage in stages if stage.status == "approved" and stage.approved_seq <= point]
        trees = [made[-1].commit, *(o.data["tree"] for stage in kept for o in stage.outcomes if "tree" in o.data)]
        repository_of(run).fill_in(str(trees[-1]), run.workspace / WORKTREE)


def merge(context: Context) -> None:
    """Commits the approved patch to a new branch, and merges it only if a person approved."""
    run, turn = context.run, turn_of(context.run, context.stage)
    if (patch := approved_patch(run, turn)) is None:
        (run.workspace / turn.diff).unlink(missing_ok=True)
        run.notice("There is no change, so nothing is merged.")
        return
    patch.save(run, turn)
    gated, kept = run.state.stages[turn.final], _commit(context, patch.tree)
    if gated.approved_by == "checks":
        run.notice(f"Nobody approved the change, so it is not merged. To take it: git merge {kept.branch}")
        return
    try:
        _merge(context, patch, kept, since=gated.approved_seq)
    except Paused as cause:
        intact = repository_of(run).contains(f"refs/heads/{target_branch(run)}", patch.base)
        by_hand = f"git merge {kept.branch}" if intact else f"git cherry-pick -x {patch.base[:12]}..{kept.branch}"
        raise Paused(f"{cause} Put that right, or run `{by_hand}` yourself. Then resume.") from None


def _commit(context: Context, tree: str) -> ev.GitIntended:
    run, turn, repository = context.run, turn_of(context.run, context.stage), repository_of(context.run)
    intent, end = [(step, end) for step, end in git_steps(run) if step.action != "merge"][-1]
    if intent.stage != context.stage or repository.git("rev-parse", f"{intent.commit}^{{tree}}") != tree:
        change = handins.load_if_valid(context.workspace, turn.path("change.json"), Change)
        message = (change.message if change else turn.request[:2000]).replace("\0", "")
        commit = repository.git("commit-tree", tree, "-p", intent.commit, stdin=f"{message}\n")
        # A new branch for each commit, since the user may have checked out or built on an earlier one.
        branch = f"swarm/{re.sub(r'[^A-Za-z0-9_]+', '-', run.state.run_id)}-{commit[:8]}"
        intent = run.journal.append(ev.GitIntended(stage=context.stage, action="branch", branch=branch, commit=commit))
        end = None
    if end is None:
        if not repository.succeeds("rev-parse", "--verify", f"refs/heads/{intent.branch}"):
            repository.git("branch", intent.branch, intent.commit)
        _end(run, intent, "done", f"The change is the commit {intent.commit} on the branch {intent.branch}.")
    return intent


def _merge(context: Context, patch: Patch, kept: ev.GitIntended, since: int) -> None:
    run, repository = context.run, repository_of(context.run)
    branch = target_branch(run)
    for intent, end in git_steps(run):
        if intent.action == "merge" and intent.seq > since:
            if end and end.outcome == "done":
                return
            if (end is None or end.outcome == "indeterminate") and _reconcile(run, repository, intent, kept):
                return
    try:
        before = repository.git("rev-parse", "--verify", f"refs/heads/{branch}")
        result = _merged(repository, before, patch, kept)
    except GitError as error:
        raise Paused(f"The change cannot be merged into {branch} ({error}).") from None
    if result != before and repository.branch != branch:
        raise Paused(f"{repository.checkout} is no longer on {branch}. Switch back to it.")
    intent = ev.GitIntended(stage=context.stage, action="merge", branch=branch, commit=result, before=before)
    intent = run.journal.append(intent)
    try:
        if result != before:
            repository.git("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", result)
    except GitError as error:
        _end(run, intent, "not done", str(error))
        raise Paused(f"Git would not merge into {branch} ({error}).") from None
    moved = "" if result == kept.commit else f" {branch} has other commits too, on which the tests did not run."
    if not repository.contains(result, patch.base):
        moved = f" It lacks {patch.base[:12]}, on which the change was made and tested, so only the diff was applied."
    _end(run, intent, "done", f"Merged: {branch} is at {result}.{moved}")


def _merged(repository: Repository, before: str, patch: Patch, kept: ev.GitIntended) -> str:
    """The commit that adds the patch, and nothing else, to `before`. It is made apart from any checkout.

    If the user has taken the patch's base out of the branch, a merge would bring it back, so the patch is picked.
    """
    intact = repository.contains(before, patch.base)
    if repository.holds(before, kept.commit):
        return before
    if intact and repository.contains(kept.commit, before):
        return kept.commit
    # Two children of the base, which Git then has to take as the base of their merge.
    trees = (f"{before}^{{tree}}", patch.tree)
    sides = [repository.git("commit-tree", tree, "-p", patch.base, stdin="One side\n") for tree in trees]
    tree = repository.git("merge-tree", "--write-tree", "--name-only", *sides)
    expected = repository.changed(patch.base, patch.tree) & repository.changed(before, patch.tree)
    if others := sorted(repository.changed(before, tree) ^ expected):  # a file was renamed, or has a merge driver
        raise GitError(f"the result would differ from the diff that you approved, in {', '.join(others[:10])}")
    if intact:
        return repository.git("commit-tree", tree, "-p", before, "-p", kept.commit, stdin=f"Merge {kept.branch}\n")
    message = repository.git("cat-file", "commit", kept.commit).partition("\n\n")[2].rstrip()
    picked = f"{message}\n\n(cherry picked from commit {kept.commit})\n"
    return repository.git("commit-tree", tree, "-p", before, stdin=picked)


def _reconcile(run: Run, repository: Repository, intent: ev.GitIntended, kept: ev.GitIntended) -> bool:
    """Whether a merge that was cut off took place. Where that cannot be told, it is not tried again."""
    ref = f"refs/heads/{intent.branch}"
    if repository.holds(ref, kept.commit):
        _end(run, intent, "done", f"Merged, as was found on resuming: {intent.branch} holds {kept.commit}.")
        return True
    touched = repository.changed(intent.before, intent.commit)
    status = repository.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all").split("\0")
    locked = Path(repository.git("rev-parse", "--absolute-git-dir"), "index.lock").exists()
    stands = repository.contains(ref, intent.before) and repository.contains(intent.before, ref)
    if stands and not locked and not {entry[3:] for entry in status if entry}.intersection(touched):
        _end(run, intent, "not done", "The merge was cut off before Git changed anything.")
        return False
    doubt = f"The merge into {intent.branch} was cut off, and its state is indeterminate."
    _end(run, intent, "indeterminate", doubt)
    raise Paused(f"{doubt} Nothing more was touched; look at `git status` in {repository.checkout}.")


def _end(run: Run, intent: ev.GitIntended, outcome: Literal["done", "not done", "indeterminate"], detail: str) -> None:
    run.journal.append(ev.GitEnded(intent=intent.seq, outcome=outcome, detail=detail))
    if outcome == "done":
        run.notice(detail)
