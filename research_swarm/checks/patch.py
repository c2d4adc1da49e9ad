"""A change to the user's repository: its diff, and the repository's tests on the very tree that would be merged."""

import os
from collections.abc import Iterator
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.ask import Change
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.process import Finished
from research_swarm.store import files
from research_swarm.store.repository import WORKTREE, Repository, done_steps
from research_swarm.store.run import Run
from research_swarm.store.thread import Turn, options_of, turn_of


def repository_of(run: Run) -> Repository:
    return Repository(Path(options_of(run).repo or ""))


def earlier_commits(run: Run, turn: Turn) -> tuple[str, str]:
    """Of the thread's commits before a turn: the last, and the last that the user's branch was given."""
    last = merged = done_steps(run, "worktree")[-1].commit
    for step in done_steps(run, "branch", "merge"):
        if turn_of(run, step.stage).number < turn.number:
            last, merged = (step.commit, merged) if step.action == "branch" else (last, last)
    return last, merged


def repository_tests(context: Context) -> Iterator[Outcome]:
    """Tests that failed before the change too are sent back once, since mending them may be the request, then shown."""
    run, turn = context.run, turn_of(context.run, context.stage)
    repository, change = repository_of(run), context.load(turn.path("change.json"), Change)
    last, merged = earlier_commits(run, turn)
    tree = repository.tree_of(context.workspace / WORKTREE, last)
    if tree == repository.git("rev-parse", f"{last}^{{tree}}"):
        yield Outcome.failed("Nothing is changed. Make the change in this folder.", WORKTREE)
        return
    if not context.quick:
        diff = repository.output("diff-tree", "--patch", "--binary", "--find-renames", merged, tree)
        files.write(context.workspace / turn.path("change.diff"), diff)
    if not (command := options_of(run).test_command or change.test_command):
        yield Outcome.not_checked("No test command was named, so no test ran.", "tests", tree=tree)
        return
    context.lab.install("\n".join(change.packages))
    after = _test(context, tree, command)
    facts = {"tree": tree, "command": command, "output": after.explain(3000)}
    if after.ok:
        yield Outcome.passed(f"`{command}` passes.", "tests", **facts)
    elif after.exit_code in (126, 127) and not options_of(run).test_command:
        yield Outcome.failed(f"`{command}` cannot be started: {after.explain()}", "tests", **facts)
    elif _test(context, merged, command).ok:
        yield Outcome.failed(
            f"`{command}` passed before the change, and fails now: {after.explain()}", "tests", **facts
        )
    elif context.last_attempt or _sent_back(context):
        yield Outcome.not_checked(f"`{command}` fails, as it did before the change.", "tests", **facts)
    else:
        fix = "If the request or your change is the cause, mend it. If not, hand in again, and the user is shown this"
        message = f"`{command}` fails, as it did before. {fix}: {after.explain()}"
        yield Outcome.failed(message, "tests", failed_before=True, **facts)


def _sent_back(context: Context) -> bool:
    """Whether this turn's maintainer has been told already that the tests fail before and after."""
    run, turn = context.run, turn_of(context.run, context.stage)
    checked = (event for event in run.journal.find(ev.Checked) if turn_of(run, event.stage) == turn)
    return any(outcome.data.get("failed_before") for event in checked for outcome in event.outcomes)


def _test(context: Context, tree: str, command: str) -> Finished:
    with context.lab.scratch() as copy:
        repository_of(context.run).export(tree, copy)
        # Ahead of any installed copy of the same package, which would pass its tests unchanged.
        path = os.pathsep.join(str(folder) for folder in (copy / "src", copy) if folder.is_dir())
        return context.lab.execute(command, cwd=copy, writable=[copy], env={"PYTHONPATH": path})
