"""Where the values and citations in prose lead, within the page."""

import re
from dataclasses import dataclass
from typing import Literal

from research_swarm.contracts.errors import Refusal
from research_swarm.report import markup
from research_swarm.report.exhibits.table import PrintedCell
from research_swarm.report.numbers import DIVERGED
from research_swarm.report.sources import Sources, place
from research_swarm.store import files

EXPLORATORY = "†"
"""Follows a value from an exploratory job."""
EXPLORATORY_LEGEND = f"{EXPLORATORY} Exploratory: measured after the planned results were seen. It changes no verdict."


@dataclass(frozen=True)
class Hyperlink:
    """A value or a citation as it is printed. It has no target if the run has no such thing."""

    text: str
    kind: Literal["ours", "paper", "source", "mixed", "planned", "checked", "stated", "citation", "unknown"]
    target: str = ""
    title: str = ""
    exploratory: bool = False
    supplied: bool = False

    @property
    def label(self) -> str:
        """What must be said beside a value that is not simply ours."""
        labels = {"paper": "paper", "source": "source", "mixed": "ours and paper", "unknown": "not found"}
        if self.supplied:
            return "supplied and paper" if self.kind == "mixed" else "supplied"
        return (labels | {"planned": "planned", "stated": "stated, no receipt"}).get(self.kind, "")


def element_id(kind: str, name: str) -> str:
    """An id that is safe in a page and a link, and differs for different names."""
    return f"{kind}-" + re.sub(r"[^A-Za-z0-9_-]", lambda match: f".{ord(match[0]):x}.", name)


def exhibit_id(name: str) -> str:
    return f"exhibit-{files.digest(name)[:8]}"


def value(placeholder: str, sources: Sources, unit: str = "") -> Hyperlink:
    """Our values lead to their receipts, and a paper's to its quote."""
    try:
        filled = sources.fill(placeholder)
    except Refusal:
        return Hyperlink(f"{{{{{placeholder}}}}}{unit}", "unknown")
    unit = "" if filled.text == DIVERGED else unit
    explored = any(map(sources.run_values.explored, filled.metrics))
    supplied = sources.run_values.supplied(placeholder, filled.metrics)
    if filled.stated:
        return Hyperlink(filled.text + unit, "stated")
    if filled.checked:
        target = ("hypothesis", filled.hypothesis) if filled.hypothesis else ("receipts", filled.metrics[0])
        return Hyperlink(filled.text + unit, "checked", element_id(*target), filled.checked, explored, supplied)
    if filled.hypothesis:
        return Hyperlink(filled.text + unit, "planned", element_id("hypothesis", filled.hypothesis), placeholder)
    if filled.metrics:
        kind: Literal["mixed", "ours"] = "mixed" if filled.claims else "ours"
        return Hyperlink(
            filled.text + unit, kind, element_id("receipts", filled.metrics[0]), placeholder, explored, supplied
        )
    stored = filled.claims[0].partition("#")[0] in sources.stored
    return Hyperlink(
        filled.text + unit, "source" if stored else "paper", element_id("claim", filled.claims[0]), placeholder
    )


def of_cell(cell: PrintedCell) -> tuple[Hyperlink | None, Hyperlink | None]:
    """A table's cell: our mean, if it is of a series with receipts, and the paper's value."""
    name, paper = cell.entry.name, cell.entry.paper
    return (
        Hyperlink(cell.mean, "ours", element_id("receipts", name), name) if name else None,
        Hyperlink(cell.paper, "paper", element_id("claim", paper.claim), paper.claim) if paper else None,
    )


def citations(content: str, sources: Sources) -> list[Hyperlink]:
    """One link for each key of a citation, numbered as in the list of references."""
    found = []
    for key, words in markup.cited(content):
        try:
            name, _ = sources.cite(key)
        except Refusal:
            found.append(Hyperlink(f"@{key}", "unknown"))
        else:
            number, claim = str(list(sources.citables).index(name) + 1), sources.claims.get(key)
            text = ", ".join(filter(None, [number, place(claim.anchor if claim else key), words]))
            if claim:
                found.append(Hyperlink(text, "citation", element_id("claim", key), " ".join(claim.quote.split())[:400]))
            else:
                found.append(Hyperlink(text, "citation", element_id("source", name), sources.citables[name].title))
    return found


def formula(latex: str, sources: Sources) -> tuple[str, list[Hyperlink]]:
    """A formula with its placeholders filled in, and their links, which have to stand beside it."""
    found: list[Hyperlink] = []

    def replace(match: re.Match[str]) -> str:
        link = value(match[1].strip(), sources)
        found.append(link)
        if link.text == DIVERGED:
            return rf"\text{{{DIVERGED}}}"
        return "?" if link.kind == "unknown" else "{" + link.text.replace("%", r"\%").replace(",", "{,}") + "}"

    return markup.IN_MATHS.sub(replace, latex), found
