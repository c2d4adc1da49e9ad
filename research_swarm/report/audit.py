"""The audit of a given repository: where it departs from the paper, and all that the run changed in it."""

from dataclasses import dataclass
from typing import Self

from research_swarm.checks.departures import given_text, line_of
from research_swarm.contracts import events as ev
from research_swarm.contracts.handins import TRACE, Departure, Trace
from research_swarm.contracts.outcome import Section
from research_swarm.store import files, handins
from research_swarm.store.run import Run


@dataclass(frozen=True)
class Placed:
    """A departure, as the engine found it in the files."""

    departure: Departure
    line: int | None
    """In the file as it was given. None only if the stage was approved over its checks."""
    stands: bool
    """Whether the quoted code is still there."""

    @property
    def where(self) -> str:
        return self.departure.path.removeprefix("code/") + (f":{self.line}" if self.line else " (not found there)")

    @property
    def fate(self) -> str:
        return "left as it is" if self.stands else "changed by this run"


@dataclass(frozen=True)
class Audit:
    given: ev.CodeGiven
    departures: list[Placed] | None
    """None if nobody looked."""
    edited: str
    """The patch of the given files, as `diffs.readable` lays it out."""
    added: str
    """Likewise, of the new files."""

    @classmethod
    def of(cls, run: Run, limit: int = 500_000) -> Self | None:
        """None without `--code`."""
        if not (given := run.state.given_code):
            return None
        trace = handins.load_if_valid(run.workspace, TRACE, Trace)
        listed = trace.departures if trace else None
        now = [stage.snapshot for stage in run.state.stages.values() if stage.snapshot and "code" in stage.writes]
        edited, added = (
            run.snapshots.diff(given.snapshot, (now or [given.snapshot])[-1], ["code"], limit=limit, only=kinds)
            for kinds in ("a", "A")
        )
        return cls(given, None if listed is None else [_place(run, one) for one in listed], edited, added)

    @property
    def origin(self) -> str:
        """One sentence on what was given."""
        given = self.given
        commit = f"at commit {given.commit}" if given.commit else "which is in no Git repository"
        left_out = f" Not copied, as submodules or links: {', '.join(given.left_out)}." if given.left_out else ""
        changed = ", with uncommitted changes" * given.uncommitted
        return f"The code began as {given.source}, {commit}{changed}.{left_out}"

    @property
    def finding(self) -> str:
        """One sentence on the departures."""
        if self.departures is None:
            return "It was not compared with the paper."
        if not (count := len(self.departures)):
            return "In the parts that they read, the agents found no departure from the paper."
        return (
            f"The agents found {count} departure{'s' * (count != 1)} from the paper. The engine looked up each quoted "
            "line; that it differs from the paper is their reading."
        )

    @property
    def extent(self) -> str:
        """One sentence on the changes."""
        edited, added = (
            word if (word := patch.partition(" ")[0]).isdigit() else "none" for patch in (self.edited, self.added)
        )
        return f"This run changed {edited} of its files, and added {added}."

    def sections(self) -> list[Section]:
        """For the gate of the code."""
        rows = [[one.departure.anchor, one.where, one.departure.text, one.fate] for one in self.departures or ()]
        columns = ["Paper", "Code", "Departure", "Now"]
        return [
            Section(title="The given code", text=f"{self.origin} {self.finding}", columns=columns, rows=rows),
            Section(title="Changes to the given files", kind="diff", text=self.edited),
        ]


def _place(run: Run, departure: Departure) -> Placed:
    there = files.walk(run.workspace, [departure.path]) == [departure.path]
    now = (run.workspace / departure.path).read_text("utf-8", "replace") if there else ""
    return Placed(departure, line_of(departure, given_text(run, departure.path)), bool(line_of(departure, now)))
