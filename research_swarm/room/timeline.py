"""The journal's events as entries of the timeline and of the agents' transcripts."""

import json
from collections.abc import Iterable
from typing import Any

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.room.run_status import for_the_page
from research_swarm.room.views import headline
from research_swarm.store.run import Run

PAGE = 80
TRANSCRIPT_ONLY = ("brief", "result")

_APPROVERS = {"user": "you", "checks": "its checks", "override": "you, over its checks"}
_CAUSES = {
    "revise": "you asked for changes",
    "polish": "one round for minor findings",
    "rework": "there are mandatory fixes",
    "changed": "its files have changed",
}
_CHOICES = {"approve": "Approved", "override": "Approved over the checks", "revise": "Asked for changes",
            "yes": "Allowed", "stage": "Allowed for the stage", "no": "Refused", "text": "Answered"}  # fmt: skip
_ENDINGS = {"completed": ("good", "Delivered"), "failed": ("bad", "Failed"), "paused": ("unsure", "Paused"),
            "cancelled": ("unsure", "Interrupted")}  # fmt: skip


def entries(events: Iterable[ev.Event]) -> list[dict[str, Any]]:
    """An entry for each event that is worth a line."""
    found = []
    for event in events:
        if said := _describe(event):
            who = {"agent": getattr(event, "agent", ""), "role": _role(event)}
            found.append({"seq": event.seq, "at": event.at, "kind": said[0], "text": said[1], **who})
    return found


def history(run: Run, before: int, agent: str | None) -> dict[str, Any]:
    """A page of the timeline or of a transcript. `before` in the reply asks for the page before it, if there is one."""
    found: list[dict[str, Any]] = []
    while len(found) < PAGE and (events := run.journal.latest(PAGE, agent=agent, before=before)):
        found[:0] = [entry for entry in entries(events) if agent or entry["kind"] not in TRANSCRIPT_ONLY]
        before = events[0].seq
    return {"entries": found, "before": before if run.journal.latest(1, agent=agent, before=before) else None}


def _describe(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.Activity():
            return event.kind, event.text
        case ev.AgentStarted() if event.task != event.stage:
            return "step", f"Starts: {event.task}"
        case ev.RunResumed():
            return "step", f"At work, with a budget of ${event.settings.budget:.2f}"
        case ev.RunStopped() if event.status in _ENDINGS:
            tone, word = _ENDINGS[event.status]
            return tone, for_the_page(event.error or word)
        case ev.FollowedUp():
            return "text", f"Follow-up: {event.text}"
        case ev.GitEnded() if event.outcome != "done":  # what is done comes as a notice
            return "bad", event.detail
        case ev.StopRequested():
            return "text", "Asked to stop"
        case ev.Asked():
            return "unsure", headline(event) + ("" if event.kind == "gate" else f": {event.text}")
        case ev.Answered() if event.choice in _CHOICES:
            return "text", _CHOICES[event.choice] + (f": {event.text}" if event.text else "")
        case ev.Progress() if event.done == event.total:
            return "step", f"{event.label}: {event.done} of {event.total} done"
        case ev.MessageSent():
            return "step", f"{event.sender} to {event.to}: {event.kind}"
        case ev.Measured():
            verdicts = ", ".join(f"{judged.id} {judged.verdict}" for judged in event.results.hypotheses)
            return "text", f"Measured: {verdicts}" if verdicts else "Measured"
    return _describe_stage(event) or _describe_search(event)


def _describe_stage(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case ev.StageStarted():
            return "stage", event.stage
        case ev.StageSkipped():
            return "step", f"Stage {event.stage} is skipped. {event.reason}"
        case ev.TurnEnded():
            return "step", f"Checking {event.stage}"
        case ev.Checked() if event.outcomes:
            if failed := [str(outcome) for outcome in event.outcomes if outcome.status == "failed"]:
                return "bad", _listed("Refused:", failed)
            unchecked = sum(outcome.status == "not checked" for outcome in event.outcomes)
            return "good", f"Checks: {len(event.outcomes) - unchecked} passed, {unchecked} not checked"
        case ev.StageApproved():
            return "good", f"Stage {event.stage} is approved by {_APPROVERS[event.by]}"
        case ev.StageReopened(cause="revise", feedback=[]):
            return "step", "Launched again"
        case ev.StageRevisited():
            return "unsure", f"A second look at {event.stage}."
        case ev.StageReopened():
            return "unsure", _listed(
                f"Back to {event.stage}: {_CAUSES[event.cause]}.", sum(event.fixes.values(), event.feedback)
            )
        case ev.LoopLeft() if event.open_findings:
            return "bad", _listed("Left open, since the rounds are spent:", event.open_findings)
        case ev.RolledBack():
            return "unsure", f"Rolled back to {event.stage}"
    return None


def _describe_search(event: ev.Event) -> tuple[str, str] | None:
    match event:
        case se.Scored() if event.score is None:
            return "bad", f"Trial {event.trial} failed: {event.error}"
        case se.Scored() if event.purpose in ("baseline", "search"):
            return "step", f"{f'Trial {event.trial}' if event.trial else 'The baseline'} scores {event.score:.6g}"
        case se.IdeaPosted():
            return "text", f"Idea {event.seq}: {event.text or json.dumps(event.params)}"
        case se.NotePosted():
            return "text", event.text
        case se.BranchHalted():
            return "unsure", f"The branch of trial {event.trial} is halted"
        case se.SearchEnded():
            return "text", f"The search has ended: {event.reason}"
        case se.ConfirmationStarted():
            return "step", f"Testing trial {event.trial} on {len(event.seeds)} fresh seeds. {event.reason}"
        case se.ConfirmationEnded():
            return "good" if event.confirmed else "unsure", f"Trial {event.trial}: {event.reason}"
    return None


def _role(event: ev.Event) -> str:
    if isinstance(event, ev.Answered | ev.StopRequested | ev.FollowedUp):
        return "you"
    role = getattr(event, "role", "") or getattr(event, "author", "") or "engine"
    return "you" if role == "user" else role


def _listed(lead: str, items: list[str]) -> str:
    return "\n• ".join([lead, *items])
