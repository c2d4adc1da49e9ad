"""What opens the gate of a stage that was done again: what the user asked for, and what has changed."""

from collections.abc import Iterator

from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Section
from research_swarm.store.run import Run

_LONGEST_DIFF = 20_000


def revision(run: Run, name: str, *, diff: bool = True) -> Iterator[Section]:
    """Compares with the round whose gate the user last saw, or else with the round before this one."""
    journal, stage = run.journal, run.state.stages[name]
    starts = [event.seq for event in journal.find(ev.StageStarted) if event.stage == name]
    gates = [event.seq for event in journal.find(ev.Asked) if (event.kind, event.stage) == ("gate", name)]
    seen = [seq for seq in gates if seq < max(starts, default=0)]
    began = min(seq for seq in starts if seq > seen[-1]) if seen else max(starts, default=0)
    if not (before := [event for event in journal.find(ev.Checked) if event.stage == name and event.seq < began]):
        return
    feedback = [
        text if event.stage == name else f"On {event.stage}: {text}"
        for event in journal.find(ev.StageReopened, after=before[-1].seq)
        if event.cause == "revise" and name in (event.stage, *run.state.later(event.stage))
        for text in event.feedback
    ]
    yield Section(title="Your feedback", purpose="revision", text="\n\n".join(feedback))
    if diff and before[-1].snapshot and stage.snapshot and stage.writes:
        text = run.snapshots.diff(before[-1].snapshot, stage.snapshot, stage.writes, limit=_LONGEST_DIFF)
        yield Section(title="Changes since the last round", purpose="revision", kind="diff", text=text)
