"""One line of the terminal's log for each event that is worth one."""

from collections.abc import Iterator

from research_swarm.cli.search_lines import search_lines
from research_swarm.contracts import events as ev
from research_swarm.store.state import RunState
from research_swarm.workflows import traits

Line = tuple[str, str, str]
"""The role, the text and its style."""

_STYLES = {"text": "", "tool": "dim", "denied": "red", "retry": "yellow", "notice": "yellow"}
_CAUSES = {"revise": "you asked for a revision", "rework": "mandatory fixes", "changed": "its files have changed"}


def lines(event: ev.Event, state: RunState, *, progress: bool = False) -> Iterator[Line]:
    yield from search_lines(event)
    if traits(state.settings).trials and isinstance(event, ev.TurnEnded | ev.Checked | ev.StageApproved):
        return  # its stages hand nothing in
    match event:
        case ev.RunResumed():
            spent = f", ${state.cost_usd:.2f} spent" if state.cost_usd else ""
            yield "engine", f"Run {state.run_id}, with a budget of ${event.settings.budget:.2f}{spent}", "bold"
            if event.settings.scripted:
                yield (
                    "engine",
                    "The model is scripted and costs nothing. Tools, checks and measurements are real.",
                    "yellow",
                )
        case ev.StageStarted():
            yield "engine", f"Stage {event.stage}", "bold"
        case ev.StageSkipped():
            yield "engine", f"Stage {event.stage} is skipped. {event.reason}", "bold"
        case ev.AgentStarted() if event.task != event.stage:
            yield event.role, f"starts on {event.model}: {event.task}", ""
        case ev.Activity() if event.kind in _STYLES:
            yield event.role, ("denied: " if event.kind == "denied" else "") + event.text, _STYLES[event.kind]
        case ev.Answered() if event.choice in _ALLOWED:
            yield "engine", _ALLOWED[event.choice], ""
        case ev.TurnEnded():
            yield "engine", f"Checking {event.stage}", ""
        case ev.Progress() if progress or event.done == event.total:
            yield "engine", f"{event.label}: {event.done} of {event.total} done", ""
        case ev.Checked():
            yield from _checked(event)
        case ev.StageApproved():
            yield "engine", f"Stage {event.stage} is approved by {_APPROVERS[event.by]}", "green"
        case ev.StageReopened() if event.feedback:  # a search that is launched again has none
            yield "engine", f"Back to {event.stage}: {_CAUSES[event.cause]}", "bold yellow"
            yield from (("engine", text, "yellow") for text in event.feedback)
        case ev.StageReopened() if event.fixes:
            yield "engine", f"Back to {event.stage}: one round for minor findings", "bold yellow"
            yield from (("engine", text, "yellow") for texts in event.fixes.values() for text in texts)
        case ev.StageRevisited():
            yield "engine", f"A second look at {event.stage}", "bold"
        case ev.LoopLeft():
            yield from (
                ("engine", f"Left open, since the rounds are spent: {text}", "red") for text in event.open_findings
            )


_ALLOWED = {"yes": "You allowed it", "stage": "You allowed commands for this stage", "no": "You did not allow it"}
_APPROVERS = {"user": "you", "checks": "its checks", "override": "you, over its checks"}


def _checked(event: ev.Checked) -> Iterator[Line]:
    failed = [outcome for outcome in event.outcomes if outcome.status == "failed"]
    for outcome in failed:
        yield "engine", f"Refused: {outcome}", "red"
    if not failed:
        unchecked = sum(outcome.status == "not checked" for outcome in event.outcomes)
        yield "engine", f"Checks: {len(event.outcomes) - unchecked} passed, {unchecked} not checked", "green"
