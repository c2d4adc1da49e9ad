"""All that a thread does to the user's repository. Each step's intent is in the journal before Git runs.

The only command that touches the user's checkout is a fast-forward, which Git refuses if it would lose anything.
"""

import re
import shutil
from pathlib import Path
from typing import Literal

from research_swarm.checks.patch import earlier_commits, repository_of
from research_swarm.contracts import events as ev
from research_swarm.contracts.ask import Change
from research_swarm.contracts.errors import Paused
from research_swarm.contracts.outcome import Section
from research_swarm.engine.context import Context
from research_swarm.store import files, handins
from research_swarm.store.repository import WORKTREE, GitError, Repository, done_steps, git_steps
from research_swarm.store.run import Run
from research_swarm.store.thread import turn_of
from research_swarm.workflows.reproduce import gates

_LONGEST_DIFF = 200_000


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


def gate(context: Context) -> list[Section]:
    run, turn = context.run, turn_of(context.run, context.stage)
    sections = list(gates.file(context, "Answer", turn.answer))
    if (tested := turn.tested(run)) is None:
        return sections
    diff = files.regular_file(context.workspace, turn.path("change.diff")).read_bytes().decode(errors="replace")
    cut = f"\n[The rest is in {turn.path('change.diff')}.]" if len(diff) > _LONGEST_DIFF else ""
    where = f"{done_steps(run, 'worktree')[-1].branch} of {repository_of(run).checkout}"
    return [
        *sections,
        Section(title="Diff", kind="diff", text=diff[:_LONGEST_DIFF] + cut),
        Section(title="Tests", text=f"{tested.status}: {tested.message}\n{tested.data.get('output', '')}"),
        Section(
            title="Merging", purpose="merge", text=f"Approving merges this into {where}. To ask for changes, revise."
        ),
    ]


def merge(context: Context) -> None:
    """Commits the tree that was tested to a new branch, and merges it only if a person approved."""
    run, turn = context.run, turn_of(context.run, context.stage)
    gated, tested = run.state.stages[turn.final], turn.tested(run)
    if tested is None:
        run.notice("There is no checked change, so nothing is committed.")
        return
    kept = _commit(context, str(tested.data["tree"]))
    if gated.approved_by == "checks":
        run.notice(f"Nobody approved the change, so it is not merged. To take it: git merge {kept.branch}")
    else:
        _merge(context, kept, since=gated.approved_seq)


def _commit(context: Context, tree: str) -> ev.GitIntended:
    run, turn, repository = context.run, turn_of(context.run, context.stage), repository_of(context.run)
    own = [(i, end) for i, end in git_steps(run) if i.action == "branch" and i.stage == context.stage]
    if own and repository.git("rev-parse", f"{own[-1][0].commit}^{{tree}}") == tree:
        intent, end = own[-1]
    else:
        change = handins.load(context.workspace, turn.path("change.json"), Change)
        parent = own[-1][0].commit if own else earlier_commits(run, turn)[0]
        commit = repository.git("commit-tree", tree, "-p", parent, stdin=change.message.replace("\0", "") + "\n")
        # A new branch for each commit, since the user may have checked out or built on an earlier one.
        branch = f"swarm/{re.sub(r'[^A-Za-z0-9_]+', '-', run.state.run_id)}-{commit[:8]}"
        intent = run.journal.append(ev.GitIntended(stage=context.stage, action="branch", branch=branch, commit=commit))
        end = None
    if end is None:
        if not repository.succeeds("rev-parse", "--verify", f"refs/heads/{intent.branch}"):
            repository.git("branch", intent.branch, intent.commit)
        _end(run, intent, "done", f"The change is the commit {intent.commit} on the branch {intent.branch}.")
    return intent


def _merge(context: Context, kept: ev.GitIntended, since: int) -> None:
    run, repository = context.run, repository_of(context.run)
    branch = done_steps(run, "worktree")[-1].branch
    for intent, end in git_steps(run):
        if intent.action == "merge" and intent.seq > since:
            if end and end.outcome == "done":
                return
            if (end is None or end.outcome == "indeterminate") and _reconcile(run, repository, intent, kept):
                return
    try:
        before = repository.git("rev-parse", "--verify", f"refs/heads/{branch}")
        result = _merged(repository, before, kept)
    except GitError as error:
        raise _paused(f"The change cannot be merged into {branch} ({error}).", kept) from None
    if result != before and repository.branch != branch:
        raise _paused(f"{repository.checkout} is no longer on {branch}. Switch back to it.", kept)
    intent = ev.GitIntended(stage=context.stage, action="merge", branch=branch, commit=result, before=before)
    intent = run.journal.append(intent)
    try:
        if result != before:
            repository.git("merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", result)
    except GitError as error:
        _end(run, intent, "not done", str(error))
        raise _paused(f"Git would not merge into {branch} ({error}).", kept) from None
    moved = "" if result == kept.commit else f" {branch} has other commits too, on which the tests did not run."
    _end(run, intent, "done", f"Merged: {branch} is at {result}.{moved}")


def _merged(repository: Repository, before: str, kept: ev.GitIntended) -> str:
    """The commit that the branch should get. It is made apart from any checkout, so a conflict leaves no trace."""
    if repository.contains(before, kept.commit):
        return before
    if repository.contains(kept.commit, before):
        return kept.commit
    tree = repository.git("merge-tree", "--write-tree", "--name-only", before, kept.commit)
    return repository.git("commit-tree", tree, "-p", before, "-p", kept.commit, stdin=f"Merge {kept.branch}\n")


def _reconcile(run: Run, repository: Repository, intent: ev.GitIntended, kept: ev.GitIntended) -> bool:
    """Whether a merge that was cut off took place. Where that cannot be told, it is not tried again."""
    ref = f"refs/heads/{intent.branch}"
    if repository.contains(ref, kept.commit):
        _end(run, intent, "done", f"Merged, as was found on resuming: {intent.branch} holds {kept.commit}.")
        return True
    touched = repository.git("diff-tree", "-r", "-z", "--name-only", intent.before, intent.commit).split("\0")
    status = repository.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all").split("\0")
    locked = Path(repository.git("rev-parse", "--absolute-git-dir"), "index.lock").exists()
    stands = repository.contains(ref, intent.before) and repository.contains(intent.before, ref)
    if stands and not locked and not {entry[3:] for entry in status if entry}.intersection(touched):
        _end(run, intent, "not done", "The merge was cut off before Git changed anything.")
        return False
    doubt = f"The merge into {intent.branch} was cut off, and its state is indeterminate."
    _end(run, intent, "indeterminate", doubt)
    raise _paused(f"{doubt} Nothing more was touched; look at `git status` in {repository.checkout}.", kept)


def _end(run: Run, intent: ev.GitIntended, outcome: Literal["done", "not done", "indeterminate"], detail: str) -> None:
    run.journal.append(ev.GitEnded(intent=intent.seq, outcome=outcome, detail=detail))
    if outcome == "done":
        run.notice(detail)


def _paused(cause: str, kept: ev.GitIntended) -> Paused:
    return Paused(f"{cause} Put that right, or run `git merge {kept.branch}` yourself. Then resume.")
