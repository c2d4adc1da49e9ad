"""How a run stands, in more words than its journal has: starting, crashed, or edited after approval."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.store.changes import staleness
from research_swarm.store.run import Run

_starting: list[Path] = []


@dataclass(frozen=True)
class RunStatus:
    """What the list of runs and a run's head both say of it."""

    status: str
    owned: bool
    reason: str | None = None
    """Why it is not at work, if that needs saying."""
    stale: set[str] = field(default_factory=set)
    """The stages that edits made since their approval will make stale."""


@contextmanager
def starting(root: Path) -> Iterator[None]:
    """Marks a run as on its way, from a person's command until a process has taken it up."""
    _starting.append(root)
    try:
        yield
    finally:
        _starting.remove(root)


def is_starting(root: Path) -> bool:
    return root in _starting


def status_of(run: Run) -> RunStatus:
    """Reads the journal up to now, since an owner's last words may have come just before it left."""
    expected, owned = is_starting(run.root), run.has_owner
    run.journal.refresh()
    state, status = run.state, run.status
    if status == "running" or (status == "human_review" and owned):
        return RunStatus(status, owned=True)
    answered = owned and any(stage.answer for stage in state.stages.values())
    if status in ("paused", "failed", "cancelled") and (expected or answered or is_starting(run.root)):
        return RunStatus("starting", owned=False)
    if status == "paused" and not owned and _crashed(run):
        where = ", ".join(name for name, stage in state.stages.items() if stage.status == "running")
        reason = f"Its process ended without a word{f' in {where}' * bool(where)}, as after a kill or a restart."
        return RunStatus("crashed", False, f"{reason} Resume, and it goes on from there.")
    stale, why_stale = staleness(run)
    edited = bool(stale) and status == "completed"
    return RunStatus("edited" if edited else status, False, for_the_page(state.last_error or why_stale or ""), stale)


def for_the_page(error: str) -> str:
    """A reason to pause, without the flag where the page has a dialog in its place."""
    return error.replace("larger --budget", "larger budget")


def _crashed(run: Run) -> bool:
    """Whether a process was at work on it and recorded no end, and nobody has rolled it back since."""
    return isinstance(run.journal.last([ev.RunResumed, ev.RunStopped, ev.RolledBack]), ev.RunResumed)
