"""A question and what it decides on, for the terminal."""

import re

from rich import box
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from research_swarm.cli.markdown import document, with_formulas
from research_swarm.cli.text import plain
from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Section

_LINES_SHOWN = 60
_TITLES = {"gate": "Gate: {stage}", "bash": "The {role} wants to run", "path": "The {role} wants to go outside the run",
           "question": "The Director asks"}  # fmt: skip


def question_panel(question: ev.Asked, console: Console) -> RenderableType:
    title = _TITLES[question.kind].format(stage=question.stage, role=question.role)
    parts = [part for section in sorted(question.sections, key=_rank) for part in (*render(section), Text())]
    return framed(title, Group(*parts, Text(plain(question.text))), "yellow", console)


def _rank(section: Section) -> int:
    """The top of a long gate scrolls away, so what was revised and what is in doubt stand by the prompt."""
    places = {"summary": 2, "revision": 3, "unchecked": 4, "failed": 4, "merge": 5}
    return places.get(section.purpose, int(section.kind != "diff"))


def framed(title: str, body: RenderableType, colour: str, console: Console) -> RenderableType:
    """A panel in a terminal, and plain lines elsewhere."""
    if console.is_terminal:
        return Panel(body, title=Text(plain(title), "bold"), title_align="left", border_style=colour)
    return Group(Text(f"\n== {plain(title)} =="), body)


def render(section: Section, *, whole: bool = False) -> list[RenderableType]:
    parts: list[RenderableType] = [Text(plain(section.title), "bold underline")]
    lines = plain(section.text).splitlines()
    # A diff's list of files ends at its first empty line, and is shown whole.
    shown = _LINES_SHOWN + (lines.index("") if section.kind == "diff" and "" in lines else 0)
    shown = len(lines) if whole else shown
    if section.is_markdown:
        shown = next((n for n in range(shown, len(lines)) if not lines[n].strip()), len(lines))  # a block is not cut
        parts.append(document("\n".join(lines[:shown])))
    else:
        colours = {"+": "green", "-": "red"} if section.kind == "diff" else {}
        parts += [Text(line, colours.get(line[:1], "")) for line in lines[:shown]]
    if len(lines) > shown:
        parts.append(Text(f"… and {len(lines) - shown} more lines in the workspace", "dim"))
    if section.rows:
        parts.append(table(section.columns, [list(map(with_formulas, row)) for row in section.rows]))
    return parts


def table(columns: list[str], rows: list[list[str]]) -> Table:
    """Without the columns that are empty. A row may be short."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    rows = [row + [""] * (len(columns) - len(row)) for row in rows]
    used = [place for place in range(len(columns)) if any(row[place] for row in rows)]
    for place in used:
        made.add_column(Text(plain(columns[place])), overflow="fold")
    for row in rows:
        made.add_row(*(Text(plain(row[place]), _colour(row[place])) for place in used))
    return made


def _colour(cell: str) -> str:
    colours: dict[str, tuple[str, ...]] = {
        "green": ("supported", "approved", "passed", "completed"),
        "red": ("contradicted", "failed", "critical", "major"),
        "yellow": ("inconclusive", "human_review", "not checked", "stale", "paused"),
    }
    if marked := re.search(r"(?<= )[✗?](?= |$)", cell) if re.match(r"[-+–]?\d|diverged|–", cell) else None:
        return "red" if marked[0] == "✗" else "yellow"  # a cell of results that missed
    return next((colour for colour, words in colours.items() if cell.startswith(words)), "")
