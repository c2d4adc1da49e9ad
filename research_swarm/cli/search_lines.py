"""The lines of the terminal's log for a search's own events."""

import json
from collections.abc import Iterator

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se


def search_lines(event: ev.Event) -> Iterator[tuple[str, str, str]]:
    match event:
        case se.Scored():
            who = f"Trial {event.trial}" if event.trial else "The baseline"
            if event.purpose == "held-out":
                who += f", with the held-out command on seed {event.seed},"
            elif event.purpose != "search":
                who += f", on {'fresh ' if event.purpose == 'confirm' else ''}seed {event.seed},"
            if event.score is None:
                yield "engine", f"{who} failed: {event.error}", "red"
            else:
                yield "engine", f"{who} scores {event.score:.7g}", ""
        case se.IdeaPosted() if event.repeats is None:
            yield event.author, f"idea: {event.text} {json.dumps(event.params) if event.params else ''}", ""
        case se.IdeaDropped():
            yield "engine", f"Idea {event.idea} is not tried: {event.reason}", "yellow"
        case se.BranchHalted():
            yield "user", f"halts the branch of trial {event.trial}", "yellow"
        case se.SearchEnded():
            yield "engine", f"The search ends. {event.reason}", "bold"
        case se.ConfirmationStarted():
            yield "engine", f"Trial {event.trial} and the baseline are run on fresh seeds. {event.reason}", ""
        case se.ConfirmationEnded():
            verdict, style = ("confirmed", "green") if event.confirmed else ("not confirmed", "yellow")
            yield "engine", f"Trial {event.trial} is {verdict}. {event.reason}", style
