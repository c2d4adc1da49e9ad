"""Going back: by a person's command, or because approved files have changed. No history is lost either way."""

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.workflow import Workflow
from research_swarm.engine.graph import require_known
from research_swarm.lab.results import write_results
from research_swarm.report import PAGES
from research_swarm.store.changes import changed_stages
from research_swarm.store.run import Run


def rollback(run: Run, to: str, workflow: Workflow | None) -> None:
    """Restores the workspace to the approval of a stage. What it replaces is kept in a snapshot."""
    require_known("stage", to, run.state.stages)
    if run.state.stages[to].status != "approved":
        raise UserError(f"The stage {to} is not approved, so it has no snapshot to go back to.")
    if not _stands_at(run, to):
        run.journal.append(ev.RollbackStarted(stage=to, kept=run.snapshot(f"Before the rollback to {to}")))
    finish_rollback(run, workflow)


def finish_rollback(run: Run, workflow: Workflow | None) -> None:
    """Does the rollback that the journal says has started, if any. After a crash it is safe to repeat."""
    if to := run.state.rolling_back:
        run.snapshots.restore(run.state.stages[to].snapshot, run.stage_paths)
        # A parallel stage may have been checked after that snapshot, and yet approved before this one.
        point = run.state.stages[to].approved_seq
        for stage in sorted(run.state.stages.values(), key=lambda stage: stage.approved_seq):
            if stage.status == "approved" and stage.approved_seq <= point:
                run.snapshots.restore(stage.snapshot, stage.writes)
        if workflow and workflow.restore:
            workflow.restore(run, to)
        _set_report_aside(run)
        run.journal.append(ev.RolledBack(stage=to))
    write_results(run)


def _set_report_aside(run: Run) -> None:
    """Renames the report, which tells of work that is undone and must not pass for the current one."""
    number = len(run.journal.find(ev.RolledBack)) + 1
    moves = {name: name.replace(".", f".before-rollback-{number}.") for name in PAGES if name in run.state.files}
    for old, new in moves.items():
        if (run.root / old).exists():
            (run.root / old).replace(run.root / new)
    if moves:
        run.notice(f"The report of the work that is undone is kept as {next(iter(moves.values()))}.")
        run.journal.append(ev.FilesRecorded(files={}, removed=list(moves)))


def _stands_at(run: Run, to: str) -> bool:
    """Whether this very rollback is the last thing that happened."""
    (last,) = run.journal.latest(1)
    return isinstance(last, ev.RolledBack) and last.stage == to and not changed_stages(run)


def notice_changes(run: Run) -> None:
    for name, changed in changed_stages(run).items():
        feedback = f"The user changed {', '.join(changed[:10])} after approval. Keep those changes."
        run.journal.append(ev.StageReopened(stage=name, cause="changed", feedback=[feedback]))
    write_results(run)
