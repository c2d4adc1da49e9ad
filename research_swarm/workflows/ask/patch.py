"""A change to the user's repository: its diff, the repository's tests on that very tree, and its gate."""

import os
from dataclasses import asdict, dataclass

from research_swarm.checks.view import StageView
from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.outcome import Outcome, Section
from research_swarm.engine.context import Context
from research_swarm.lab.process import Finished
from research_swarm.store import diffs, files
from research_swarm.store.run import Run
from research_swarm.workflows.ask.formats import Change
from research_swarm.workflows.ask.repository import WORKTREE
from research_swarm.workflows.ask.thread import (
    ThreadTurn,
    done_steps,
    options_of,
    repository_of,
    target_branch,
    turn_of,
)
from research_swarm.workflows.reproduce import gates


@dataclass(frozen=True)
class Patch:
    """The difference between a commit and a tree of the user's repository."""

    base: str
    tree: str

    @classmethod
    def to(cls, run: Run, tree: str) -> "Patch":
        """From the last of the thread's commits that the user's branch holds now, so that it shows all the rest."""
        repository, branch = repository_of(run), f"refs/heads/{target_branch(run)}"
        start, *later = (step.commit for step in done_steps(run, "worktree", "branch"))
        return cls(next((commit for commit in reversed(later) if repository.holds(branch, commit)), start), tree)

    def diff(self, run: Run) -> bytes:
        return repository_of(run).output("diff-tree", "--patch", "--find-renames", self.base, self.tree)

    def save(self, run: Run, turn: ThreadTurn) -> None:
        """Writes the turn's `change.diff`. `git apply` passes over the list of files at its top."""
        diff = self.diff(run)
        files.write(run.workspace / turn.diff, diffs.file_list(diff).encode() + diff)


@dataclass(frozen=True)
class RepositoryTests:
    """How the repository's tests did on a patch."""

    command: str
    after: Finished
    passed_before: bool
    """Whether they pass without the patch. That is tried only if they fail with it."""


def make_patch(context: Context) -> Patch:
    run, turn = context.run, turn_of(context.run, context.stage)
    patch = Patch.to(run, _changed_tree(run, turn))
    if not context.quick:
        patch.save(run, turn)
    return patch


def _changed_tree(run: Run, turn: ThreadTurn) -> str:
    """Stores the worktree's files in the repository. Refuses a turn that has changed none."""
    repository = repository_of(run)
    earlier = [step for step in done_steps(run, "branch") if turn_of(run, step.stage).number < turn.number]
    start = (earlier or done_steps(run, "worktree"))[-1].commit
    tree = repository.tree_of(run.workspace / WORKTREE, start)
    if tree == repository.git("rev-parse", f"{start}^{{tree}}"):
        raise Refusal(f"Nothing is changed in {WORKTREE}/, where the change belongs.")
    return tree


def run_tests(context: Context) -> RepositoryTests | None:
    """Installs what the tests need, and runs them on a clean copy of the patched tree, if a command is named."""
    run, patch = context.run, context.record(Patch)
    change = context.load(turn_of(run, context.stage).path("change.json"), Change)
    if not (command := options_of(run).test_command or change.test_command):
        return None
    context.lab.install("\n".join(change.packages))
    after = _test(context, patch.tree, command)
    return RepositoryTests(command, after, passed_before=not after.ok and _test(context, patch.base, command).ok)


def _test(context: Context, tree: str, command: str) -> Finished:
    with context.lab.scratch() as copy:
        repository_of(context.run).export(tree, copy)
        # Ahead of any installed copy of the same package, which would pass its tests unchanged.
        path = os.pathsep.join(str(folder) for folder in (copy / "src", copy) if folder.is_dir())
        return context.lab.execute(command, cwd=copy, writable=[copy], env={"PYTHONPATH": path})


def repository_tests(view: StageView) -> Outcome:
    """Tests that failed before the change too are sent back once, since mending them may be the request, then shown."""
    tree, own_command = view.record(Patch).tree, options_of(view.run).test_command
    if not (own_command or view.load(turn_of(view.run, view.stage).path("change.json"), Change).test_command):
        return Outcome.not_checked("No test command was named, so no test ran.", "tests", tree=tree)
    tests = view.record(RepositoryTests)
    command, why = tests.command, tests.after.explain()
    facts = {"tree": tree, "command": command, "output": tests.after.explain(3000)}
    if tests.after.ok:
        return Outcome.passed(f"`{command}` passes.", "tests", **facts)
    if tests.after.exit_code in (126, 127) and not own_command:
        return Outcome.failed(f"`{command}` cannot be started: {why}", "tests", **facts)
    if tests.passed_before:
        return Outcome.failed(f"`{command}` passed before the change, and fails now: {why}", "tests", **facts)
    if view.last_attempt or _sent_back(view):
        return Outcome.not_checked(f"`{command}` fails, as it did before the change.", "tests", **facts)
    fix = "If the request or your change is the cause, mend it. If not, hand in again, and the user is shown this"
    return Outcome.failed(f"`{command}` fails, as it did before. {fix}: {why}", "tests", failed_before=True, **facts)


def _sent_back(view: StageView) -> bool:
    """Whether this turn's maintainer has been told already that the tests fail before and after."""
    run, turn = view.run, turn_of(view.run, view.stage)
    checked = (event for event in run.journal.find(ev.Checked) if turn_of(run, event.stage) == turn)
    return any(outcome.data.get("failed_before") for event in checked for outcome in event.outcomes)


def gate(context: Context) -> list[Section]:
    """Shows the patch that approving merges, also where failed checks kept the tests from running."""
    run, turn = context.run, turn_of(context.run, context.stage)
    sections, tested = list(gates.file(context, "Answer", turn.answer)), turn.tested(run)
    if not turn.is_patch(run):
        return sections
    try:
        patch = Patch.to(run, str(tested.data["tree"]) if tested else _changed_tree(run, turn))
    except Refusal as refusal:
        return [*sections, Section(title="Nothing to merge", text=f"{refusal} Approving delivers the answer alone.")]
    tests = (
        f"{tested.status}: {tested.message}\n{tested.data.get('output', '')}" if tested else "not checked: None ran."
    )
    effect = f"Approving merges this diff, and nothing else, into {target_branch(run)} of {options_of(run).repo}."
    if any(step.commit == patch.base for step in done_steps(run, "worktree", "branch")[:-1]):
        effect += " It includes this thread's earlier changes that are not on that branch."
    return [
        *sections,
        Section(title="Diff", kind="diff", text=diffs.readable(patch.diff(run))),
        Section(title="Tests", text=tests),
        Section(title="Merging", purpose="merge", text=f"{effect} To ask for changes, revise.", data=asdict(patch)),
    ]


def approved_patch(run: Run, turn: ThreadTurn) -> Patch | None:
    """The patch that the turn's gate showed or, where its checks approved it, the one that was tested."""
    tested = turn.tested(run)
    if run.state.stages[turn.final].approved_by == "checks":
        return Patch.to(run, str(tested.data["tree"])) if tested else None
    *_, asked = (event for event in run.journal.find(ev.Asked) if (event.kind, event.stage) == ("gate", turn.final))
    shown = next((section.data for section in asked.sections if section.purpose == "merge"), None)
    if shown:
        return Patch(str(shown["base"]), str(shown["tree"]))
    if shown is None or not tested:
        return None
    # A gate of format 1 does not name its patch. It showed the tested tree against the last earlier turn's merge.
    merged = {step.stage for step in done_steps(run, "merge") if turn_of(run, step.stage).number < turn.number}
    bases = [*done_steps(run, "worktree"), *(step for step in done_steps(run, "branch") if step.stage in merged)]
    return Patch(bases[-1].commit, str(tested.data["tree"]))
