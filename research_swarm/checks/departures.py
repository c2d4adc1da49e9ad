"""Where given code departs from the paper: each entry points at a part of the paper and at a line that was given."""

from collections.abc import Iterator

from research_swarm.checks.anchors import resolve
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import TRACE, Departure, Trace
from research_swarm.contracts.outcome import Outcome
from research_swarm.store.run import Run


def departures(context: StageView) -> Iterator[Outcome]:
    if not context.run.state.given_code:
        return
    if (listed := context.load(TRACE, Trace).departures) is None:
        fix = "List each place where the given code does not do what the paper says, or write [] if you found none."
        yield Outcome.failed(f"It has no `departures`. {fix}", TRACE)
    for departure in listed or ():
        try:
            resolve(departure.anchor, context.papers)
            if not (line := line_of(departure, given_text(context.run, departure.path))):
                raise Refusal(f"The file, as it was given, does not have {departure.quote[:200]!r}. Copy a line of it.")
            yield Outcome.passed(f"A departure from {departure.anchor} is at line {line}.", departure.path)
        except Refusal as refusal:
            yield Outcome.failed(f"In `departures`: {refusal}", departure.path)


def given_text(run: Run, name: str) -> str:
    """A file of the workspace as it was given. Empty if it was not."""
    given = run.state.given_code
    return run.snapshots.read(given.snapshot, name).decode(errors="replace") if given else ""


def line_of(departure: Departure, text: str) -> int | None:
    """The line of `text` at which the quote starts, however it is indented or wrapped."""
    lines = ["".join(line.split()) for line in text.split("\n")]
    start = "".join(lines).find("".join(departure.quote.split()))
    for number, line in enumerate(lines if start >= 0 else (), 1):
        if (start := start - len(line)) < 0:
            return number
    return None
