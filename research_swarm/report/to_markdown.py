"""An agent's Markdown, rewritten with its values filled in and with nothing that a viewer would fetch or run."""

import re
from dataclasses import dataclass
from textwrap import indent
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from markdown_it.tree import SyntaxTreeNode

from research_swarm.contracts.errors import Refusal
from research_swarm.report import links, markup
from research_swarm.report.exhibits.table import PrintedCell, ResultTable
from research_swarm.report.sources import Sources

if TYPE_CHECKING:
    from research_swarm.report.exhibits.gallery import Exhibit

_SPECIAL = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?!\d)")
_RULES = {"text-align:right": "--:", "text-align:center": ":-:"}


def to_markdown(text: str, sources: Sources, *, top: int = 2) -> str:
    """As `to_html`, for `report.md` in the run folder."""
    tokens = markup.parser().parse(text)
    highest = min((int(token.tag[1]) for token in tokens if token.type == "heading_open"), default=top)
    return _Writer(sources, top - highest).inside(SyntaxTreeNode(tokens), "\n\n")


def inline(text: str, sources: Sources) -> str:
    """As `to_markdown`, for a remark within a line."""
    return _Writer(sources, 0).inside(SyntaxTreeNode(markup.parser().parseInline(text)))


def standalone(text: str, sources: Sources) -> str:
    """For a file of its own in a folder of the workspace, with the list of what it cites."""
    cited = sources.cited_in(text)
    entries = (c.entry + (c.status and f" ({c.status})") for c in cited.citables.values())
    listed = "".join(f"{number}. {literal(entry)}\n" for number, entry in enumerate(entries, 1))
    # Nothing but the writer's own links has these beginnings, since a bracket in text is escaped.
    body = to_markdown(text, cited, top=1).replace("](#receipts)", "](../../report.md#receipts)")
    return body.replace("](workspace/", "](../") + "\n" + (listed and f"\n## Sources\n\n{listed}")


def literal(text: object) -> str:
    """Text on one line that no Markdown viewer takes for markup."""
    escaped = _SPECIAL.sub(r"\\\g<0>", re.sub(r"\s+", " ", str(text)))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)


def link(found: links.Hyperlink) -> str:
    """A value with its label. Ours lead to the table of receipts."""
    text = f"[{literal(found.text)}](#receipts)" if found.kind in ("ours", "mixed") else literal(found.text)
    text += links.EXPLORATORY * found.exploratory
    return f"{text} ({found.label})" if found.label else text


def address(path: str) -> str:
    """A file under the workspace, as seen from the run folder."""
    return quote(f"workspace/{path}")


def exhibit(found: "Exhibit", caption: str) -> str:
    """A table or a plot. Its caption is Markdown."""
    words = f"{caption} {literal(found.note)}"
    if not isinstance(found, ResultTable):
        return f"![A plot of {literal(found.title)}]({address(found.path)})\n\n{words}"
    compared = found.compared
    head = [*map(literal, found.corner)]
    for name, both in zip(map(literal, found.columns), compared, strict=True):
        head += [f"{name}, ours", f"{name}, paper"] if both else [name]
    body = [
        [*map(literal, labels), *(text for pair in zip(cells, compared, strict=True) for text in _cell(*pair))]
        for labels, cells in found.rows
    ]
    return "\n".join([f"{words}\n", *(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))])


def _cell(cell: PrintedCell, compared: bool) -> list[str]:
    marks = (literal(mark) for mark, _ in cell.marks)
    ours = links.of_cell(cell)[0]
    return [" ".join(filter(None, [link(ours) if ours else cell.mean, cell.spread, *marks])), *[cell.paper] * compared]


def fenced(code: str, language: str = "") -> str:
    """A block of code that no line of it can end."""
    return f"{_ticks(code, 3)}{language}\n{code.strip()}\n{_ticks(code, 3)}"


def _ticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


@dataclass
class _Writer:
    sources: Sources
    shift: int

    def inside(self, node: SyntaxTreeNode, between: str = "") -> str:
        return between.join(map(self.block if between else self.inline, node.children))

    def block(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "heading":
                return f"{'#' * min(6, int(node.tag[1]) + self.shift)} {self.inside(node)}"
            case "fence" | "code_block":
                return f"{_ticks(node.content, 3)}\n{node.content.rstrip()}\n{_ticks(node.content, 3)}"
            case "blockquote":
                return indent(self.inside(node, "\n\n"), "> ", lambda _: True)
            case "bullet_list" | "ordered_list":
                first = int(node.attrs.get("start", 1))
                marks = ("- " if node.tag == "ul" else f"{first + i}. " for i in range(len(node.children)))
                items = (self.inside(item, "\n\n") for item in node.children)
                return "\n".join(m + indent(item, " " * len(m)).lstrip() for m, item in zip(marks, items, strict=True))
            case "table":
                rows = [row.children for part in node.children for row in part.children]
                # A viewer splits a row at each bare bar before it looks for code spans.
                cells = [[re.sub(r"(?<!\\)\|", r"\\|", self.inside(cell)) for cell in row] for row in rows]
                cells.insert(1, [_RULES.get(str(cell.attrs.get("style")), "---") for cell in rows[0]])
                return "\n".join(f"| {' | '.join(row)} |" for row in cells)
            case "exhibit":
                try:
                    found = self.sources.gallery.get(node.info)
                except Refusal:
                    return link(links.Hyperlink(f"{{{{{node.info}}}}}", "unknown"))
                return exhibit(found, self.inside(node) or literal(found.title))
            case "hr":
                return "***"
        return self.inline(node)

    def inline(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "text" | "text_special":
                return literal(node.content)
            case "softbreak" | "hardbreak":
                return " "
            case "code_inline":
                ticks, pad = _ticks(node.content, 1), " " * ("`" in node.content)
                return f"{ticks}{pad}{node.content}{pad}{ticks}"
            case "em" | "strong" | "s":
                return f"{node.markup}{self.inside(node)}{node.markup}"
            case "placeholder":
                return link(links.value(node.content, self.sources, node.info))
            case "citation":
                return f"\\[{'; '.join(map(link, links.citations(node.content, self.sources)))}\\]"
            case "link" if node.markup != "autolink":
                return f"{self.inside(node)} ({literal(node.attrs['href'])})"
            case "image":
                name = unquote(str(node.attrs["src"]))
                try:
                    path, note = self.sources.figure(name), literal(self.sources.figure_note(name))
                except Refusal:
                    return link(links.Hyperlink(f"figure {name[:100]}", "unknown"))
                return f"![{self.inside(node)}]({address(path)}){note}"
            case kind if kind in markup.MATHS:
                return self.formula(node)
        return self.inside(node)

    def formula(self, node: SyntaxTreeNode) -> str:
        latex, found = links.formula(node.content, self.sources)
        # A viewer without mathematics reads a formula as Markdown. LaTeX ignores the spaces that make it harmless.
        latex = re.sub(r"(<|\](?=[(\[]))", r"\1 ", " ".join(latex.replace("`", "'").split()))
        dollars = "$" if node.type == "math_inline" else "$$"
        return f"{dollars}{latex}{dollars}" + (f" ({', '.join(map(link, found))})" if found else "")
