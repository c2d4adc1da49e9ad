"""What the Typst and the LaTeX of a paper share: the walk through the manuscript, and the engine's own parts."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode

from research_swarm.contracts import events as ev
from research_swarm.contracts.study import HYPOTHESES
from research_swarm.report import links, markup, page
from research_swarm.report.exhibits.table import ResultTable
from research_swarm.report.facts import Facts
from research_swarm.report.paper.columns import page_wide
from research_swarm.report.paper.manuscript import Manuscript
from research_swarm.report.sources import place
from research_swarm.report.verdicts import Row

if TYPE_CHECKING:
    from research_swarm.report.exhibits.gallery import Exhibit

AUTHORSHIP = (
    "AI agents wrote this paper. The Research Swarm engine ran the experiments, judged the hypotheses, and filled in "
    "each measured value from a receipt. No person is its author."
)
_UNMEASURED = "AI agents wrote this paper, and no person is its author. Nothing was measured for it."


class Writer(ABC):
    """Every method returns source in the subclass's language. `text` is the only way in for words from outside."""

    forms: ClassVar[dict[str, str]]
    """The source around a node's content, by the node's type."""

    def __init__(self, manuscript: Manuscript, facts: Facts) -> None:
        self.manuscript, self.facts, self.sources = manuscript, facts, manuscript.sources

    @abstractmethod
    def escape(self, words: str) -> str: ...

    @abstractmethod
    def code(self, source: str, *, block: bool) -> str: ...

    @abstractmethod
    def formula(self, latex: str, *, block: bool) -> str: ...

    @abstractmethod
    def cite(self, name: str) -> str: ...

    @abstractmethod
    def figure(self, path: str, caption: str) -> str: ...

    @abstractmethod
    def table(self, rows: Sequence[Sequence[str]], alignments: Sequence[str]) -> str: ...

    @abstractmethod
    def captioned(self, tables: str, caption: str) -> str: ...

    def text(self, words: str) -> str:
        words = re.sub(r'(?<![^\s(\[])"(?=\S)', "“", page.printable(words))
        return self.escape(re.sub(r"\s+", " ", words).replace('"', "”").replace("'", "’"))

    def form(self, kind: str, content: str) -> str:
        return self.forms[kind].replace("<>", content)

    def all(self, nodes: Iterable[SyntaxTreeNode]) -> str:
        return "".join(map(self.node, nodes))

    def node(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "text" | "text_special":
                return self.text(node.content)
            case "softbreak" | "hardbreak":
                return self.text(" ")
            case "code_inline" | "fence" | "code_block":
                return self.code(node.content.rstrip("\n"), block=node.type != "code_inline")
            case "placeholder":
                return self.value(node.content, node.info)
            case "citation":
                return self.citation(node.content)
            case "link" if node.markup != "autolink":
                return self.all(node.children) + self.text(f" ({node.attrs['href']})")
            case "image":
                name = unquote(str(node.attrs["src"]))
                return self.figure(
                    self.sources.figure(name), self.all(node.children) + self.text(self.sources.figure_note(name))
                )
            case "exhibit":
                found = self.sources.gallery.get(node.info)
                return self.exhibit(found, self.all(node.children) or self.text(found.title))
            case "heading":
                return self.form(f"h{min(3, int(node.tag[1]) - self.manuscript.top + 1)}", self.all(node.children))
            case "table":
                rows = [row.children for part in node.children for row in part.children]
                aligned = [str(cell.attrs.get("style", "left")).removeprefix("text-align:") for cell in rows[0]]
                return self.table([[self.all(cell.children) for cell in row] for row in rows], aligned)
            case kind if kind in markup.MATHS:
                return self.formula(links.formula(node.content, self.sources)[0], block=kind != "math_inline")
        inside = self.all(node.children)
        return self.form(node.type, inside) if node.type in self.forms else inside

    def exhibit(self, found: "Exhibit", caption: str) -> str:
        caption += self.text(f" {found.note}")
        if not isinstance(found, ResultTable):
            return self.form("paragraph", self.figure(found.path, caption))
        if cited := dict.fromkeys(f"@{cell.entry.paper.claim}" for cell in found.cells if cell.entry.paper):
            caption += self.text(" The paper's values: ") + self.citation("; ".join(cited)) + self.text(".")
        tables = (self.table([[*map(self.text, row)] for row in rows], aligned) for rows, aligned in page_wide(found))
        return self.captioned("".join(tables), caption)

    def value(self, placeholder: str, unit: str = "") -> str:
        """One that is not wholly ours has its sources cited beside it."""
        filled = self.sources.fill(placeholder)
        explored = any(map(self.sources.run_values.explored, filled.metrics))
        cited = "; ".join(dict.fromkeys(f"@{claim.partition('#')[0]}" for claim in filled.claims))
        words = filled.text + unit + " (planned)" * bool(filled.hypothesis and not filled.checked)
        words += " (supplied)" * self.sources.run_values.supplied(placeholder, filled.metrics)
        words += " (stated, no receipt)" * filled.stated + links.EXPLORATORY * explored
        return self.text(words) + (cited and self.text(" ") + self.citation(cited))

    def citation(self, content: str) -> str:
        parts = []
        for key, words in markup.cited(content):
            claim = self.sources.claims.get(key)
            where = ", ".join(filter(None, [place(claim.anchor if claim else key), words]))
            parts.append(self.cite(key.partition("#")[0]) + self.text(where and f", {where}"))
        return self.text("[") + self.text("; ").join(parts) + self.text("]")

    def parts(self) -> dict[str, str]:
        """What the language's template is filled with."""
        state, manuscript = self.facts.state, self.manuscript
        notices = [" ".join([n.title, n.text, *(item[:400] for item in n.items)]) for n in self.facts.notices]
        return {
            "title": self.all(manuscript.title.children),
            "byline": self.text(f"Written by AI agents · {time.strftime('%Y-%m-%d', time.gmtime(state.started_at))}"),
            "abstract": self.all(manuscript.abstract),
            "notices": self.text(" ".join([AUTHORSHIP if self.facts.jobs.ran else _UNMEASURED, *notices])),
            "body": self.all(manuscript.body) + self._verdicts(),
        }

    def _verdicts(self) -> str:
        facts, results = self.facts, self.facts.results
        seeds = (
            f"Each experiment ran on {len(results.seeds)} seeds that the engine drew. "
            if results and facts.jobs.ran
            else ""
        )
        seeds += "".join(f"{note} " for note in (results.notes if results else ()))
        unsure = [c.title for c in self.sources.citables.values() if c.status not in ("", "verified")]
        words = (
            f"{facts.answer} {_history(facts)} {seeds}A hypothesis is supported if its whole 95% t interval meets it, "
            "contradicted if none of it does, and otherwise inconclusive. Skew, 0/1 outcomes and added seeds widen it."
        )
        words = words if facts.rows or results else facts.answer
        rows = [["", "Hypothesis", "Mean (95% interval)", "Verdict"], *map(_verdict, facts.rows)]
        closing = f"To check this paper, run research-swarm verify on the run {facts.state.run_id} or its archive."
        closing += f" {links.EXPLORATORY_LEGEND}" * facts.explored
        closing += f" These references could not be checked: {'; '.join(unsure)}." if unsure else ""
        return (
            self.form("unnumbered", self.text("Verdicts and provenance"))
            + self.form("paragraph", self.text(words))
            + self.table([[self.text(cell) for cell in row] for row in rows], ["left"] * 4) * bool(facts.rows)
            + "".join(self.exhibit(one.exhibit, self.text(one.caption)) for one in self.manuscript.added)
            + self.form("paragraph", self.text(closing))
        )


def _history(facts: Facts) -> str:
    """A person may have sent the run back to its hypotheses with the results in hand, and a reader must know."""
    journal = facts.run.journal
    first = min((event.seq for event in journal.find(ev.Measured)), default=0)
    versions = [(e.seq, e.files[HYPOTHESES]) for e in journal.find(ev.Checked) if HYPOTHESES in e.files]
    before = [sha for seq, sha in versions if seq < first]
    changed = bool(before) and before[-1] != versions[-1][1]
    order = "changed after results had been seen" if changed else "fixed before anything was measured"
    superseded = f" Earlier measurements, which the run's report keeps: {len(facts.earlier)}." if facts.earlier else ""
    return f"The hypotheses were {order}.{superseded}"


def _verdict(row: Row) -> list[str]:
    h = row.hypothesis
    deviation = f" Deviation: {h.deviation}" if h.deviation else ""
    return [h.id, f"{h.text} Holds if {row.criterion}.{deviation}", row.measured, row.qualified]
