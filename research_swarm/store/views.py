"""The files in a run folder that are views of its journal. The owner keeps them current, and any can be deleted."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.store import files
from research_swarm.store.artifacts import artifact_index
from research_swarm.store.manifest import manifest
from research_swarm.store.memory import handoff, memory
from research_swarm.store.recovery import LOG, last_logged
from research_swarm.store.run import Run

_MILESTONES = (ev.StageApproved, ev.StageSkipped, ev.StageReopened, ev.RolledBack, ev.RunResumed, ev.RunStopped)
_STEPS = (ev.StagesDeclared, ev.StageStarted, ev.Checked, ev.Asked, ev.Answered, ev.AgentEnded)


@contextmanager
def owning(run: Run) -> Iterator[None]:
    """Owns the run, and keeps its views current meanwhile."""

    def update(event: ev.Event) -> None:
        if not run.in_place:
            return
        with suppress(OSError):  # a view that a full disk kept back is written by the next owner
            _append(run, [event])
            if isinstance(event, _MILESTONES):
                _write_all(run)
            elif isinstance(event, _STEPS):
                _write_manifest(run)

    with run.own():
        with suppress(OSError):
            _catch_up(run)
            _write_all(run)
        run.journal.listeners.append(update)
        try:
            yield
        finally:
            run.journal.listeners.remove(update)


def _append(run: Run, events: list[ev.Event]) -> None:
    with (run.root / LOG).open("a", encoding="utf-8") as log:
        log.writelines(json.dumps({"type": event.type, **event.model_dump()}) + "\n" for event in events)


def _catch_up(run: Run) -> None:
    """Keeps the log's lines that are whole and in sequence, and adds the rest. The log never loses an event."""
    if last_logged(run.root / LOG) > run.state.seq:
        raise UserError("The journal has lost events since it was opened. Give the command again, to recover them.")
    written = size = 0
    with (run.root / LOG).open("a+b") as log:
        log.seek(0)
        for line in log:
            if not line.endswith(b"}\n") or b'"seq": %d,' % (written + 1) not in line[:80]:
                break
            written, size = written + 1, size + len(line)
        missing = run.journal.read(after=written, limit=run.state.seq - written)  # before the cut, since it may fail
        log.truncate(size)
    _append(run, missing)


def _write_manifest(run: Run) -> None:
    files.write(run.root / "run_manifest.json", json.dumps(manifest(run), indent=2) + "\n")


def _write_all(run: Run) -> None:
    state = run.state
    _write_manifest(run)
    if not (run.root / "goal.md").exists():
        files.write(run.root / "goal.md", state.objective + "\n")
    files.write(run.root / "run_config.json", state.settings.model_dump_json(indent=2) + "\n")
    files.write(run.root / "memory.md", "# Approved memory\n\n" + memory(state))
    files.write(run.root / "artifact_index.json", json.dumps(artifact_index(run), indent=2) + "\n")
    (run.root / "handoffs").mkdir(exist_ok=True)
    for name, stage in state.stages.items():
        if stage.done:
            files.write(run.root / f"handoffs/{name}.md", handoff(name, stage))
        else:
            (run.root / f"handoffs/{name}.md").unlink(missing_ok=True)
