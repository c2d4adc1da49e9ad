"""Cuts the report's prose into its title, its opening, the answer to each part of the objective, and the rest."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

from markdown_it.tree import SyntaxTreeNode

from research_swarm.report import markup

_NAME = r"(?:O|Part\s)(\d{1,2})\b"
_NAMES = rf"{_NAME}(?:\s*(?:,|, and|and|&|/|\+)\s*{_NAME})*"
_LABEL = re.compile(rf"^(?P<open>\**)\(?(?P<names>{_NAMES})\)?(?:\*\*)?\s*(?P<stop>[:.—–-]?)(?:\*\*)?\s*")
_LABEL_AT_END = re.compile(rf"\s*\((?P<names>{_NAMES})\)\s*$")


@dataclass(frozen=True)
class PartProse:
    """What the writer says on one part of the objective, or on several together. All texts are Markdown."""

    names: list[str]
    answer: str
    heading: str = ""
    evidence: str = ""


@dataclass
class Outline:
    title: str = ""
    lead: str = ""
    """The first paragraph, if it stands before all sections."""
    opening: str = ""
    """What else stands before them, such as the main figure."""
    parts: list[PartProse] = field(default_factory=list)
    rest: str = ""

    @classmethod
    def of(cls, text: str, names: Collection[str]) -> Self:
        """A part is answered by a section headed `O1: ...`, or else by a paragraph or an item that starts so."""
        lines, outline = re.split(r"\r\n?|\n", text), cls()
        blocks = _blocks(text)

        def source(own: list[SyntaxTreeNode]) -> str:
            spans = [block.map for block in own if block.map]
            return "\n".join(lines[spans[0][0] : spans[-1][1]]) if spans else ""

        if blocks and blocks[0].tag == "h1" and not _labelled(blocks[0], names)[0]:
            outline.title = blocks.pop(0).children[0].content
        opening = _until_heading(blocks, "h6")
        if opening and _is_text(opening[0]):
            outline.lead = opening.pop(0).children[0].content
        outline.opening, others = source(opening), []
        while blocks:
            heading = blocks.pop(0)
            own, words = _labelled(heading, {*names} - {name for part in outline.parts for name in part.names})
            body = _until_heading(blocks, heading.tag if own else "h6")
            if own and (first := next(filter(_is_text, body), None)):
                at = body.index(first)
                evidence = f"{source(body[:at])}\n\n{source(body[at + 1 :])}".strip("\n")
                outline.parts.append(PartProse(own, first.children[0].content, words, evidence))
            else:
                others.append(source([heading, *body]))
        outline.rest = "\n\n".join(others)
        for paragraph in (node for block in _blocks(text) for node in block.walk() if node.type == "paragraph"):
            own, words = _labelled(paragraph, {*names} - {name for part in outline.parts for name in part.names})
            if own and words:
                outline.parts.append(PartProse(own, words))
        return outline


def _blocks(text: str) -> list[SyntaxTreeNode]:
    """With each table and plot still in its paragraph, which knows its lines."""
    return SyntaxTreeNode(markup.parser().parse(text, {markup.IN_PLACE: True})).children


def _until_heading(blocks: list[SyntaxTreeNode], tag: str) -> list[SyntaxTreeNode]:
    """Takes the blocks before the next heading of that level or a higher one."""
    end = next((at for at, block in enumerate(blocks) if block.type == "heading" and block.tag <= tag), len(blocks))
    taken, blocks[:end] = blocks[:end], []
    return taken


def _is_text(block: SyntaxTreeNode) -> bool:
    inside = [node.token for node in block.walk() if node.token]
    return block.type == "paragraph" and not any(token.type == "image" or markup.is_lifted(token) for token in inside)


def _labelled(block: SyntaxTreeNode, names: Collection[str]) -> tuple[list[str], str]:
    """The parts that a heading or a paragraph names, and its other words."""
    text, heading = block.children[0].content, block.type == "heading"
    found = _LABEL.match(text)
    if found and (heading or found["stop"] or found["open"]):
        words = found["open"] * (found[0].count("**") == 1) + text[found.end() :]
    elif heading and (found := _LABEL_AT_END.search(text)):
        words = text[: found.start()]
    else:
        return [], text
    return [name for number in re.findall(r"\d+", found["names"]) if (name := f"O{int(number)}") in names], words
