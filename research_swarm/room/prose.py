"""Markdown as a tree of `[tag, attributes, children]`, from which the page builds elements. No HTML is ever parsed."""

from typing import Any
from xml.etree import ElementTree

from markdown_it.tree import SyntaxTreeNode

from research_swarm.report.markup import IN_CELL, MATHS, parser
from research_swarm.report.maths import mathml

_TAGS = {"p", "em", "strong", "s", "ul", "li", "blockquote", "hr", "table", "thead", "tbody", "tr", "th", "td"}
_AS_TYPED = {"placeholder": "{{{{{}}}}}", "citation": "[{}]", "softbreak": " ", "hardbreak": "\n"}


def prose(text: str) -> list[Any]:
    """The tree of a Markdown text. Links and images become words, so that nothing leads out of the page."""
    return _children(SyntaxTreeNode(parser().parse(text)))


def with_formulas(cell: str) -> list[Any] | None:
    """The tree of a plain text that has formulas between dollar signs, or None if it has none."""
    parts = IN_CELL.split(cell)
    return [_formula(part) if n % 2 else part for n, part in enumerate(parts)] if len(parts) > 1 else None


def _formula(latex: str, block: bool = False) -> list[Any]:
    try:
        return _maths(ElementTree.fromstring(mathml(latex, block=block)))
    except (ElementTree.ParseError, ValueError):  # a character that XML cannot hold
        return ["code", {}, [latex]]


def _children(node: SyntaxTreeNode) -> list[Any]:
    return [part for child in node.children for part in _node(child)]


def _node(node: SyntaxTreeNode) -> list[Any]:
    if node.type in MATHS:
        return [_formula(node.content, block=node.type != "math_inline")]
    match node.type:
        case "heading":
            return [["h3" if node.tag == "h1" else "h4", {}, _children(node)]]
        case "ordered_list":
            return [["ol", {"start": node.attrs.get("start", 1)}, _children(node)]]
        case "fence" | "code_block":
            return [["pre", {}, [node.content]]]
        case "exhibit":
            return [["p", {}, [["code", {}, [f"{{{{{node.info}}}}}"]]]]]
        case "code_inline":
            return [["code", {}, [node.content]]]
        case "link":
            return [*_children(node), "" if node.markup == "autolink" else f" ({node.attrs['href']})"]
        case _ if node.tag in _TAGS and not node.hidden:
            return [[node.tag, {}, _children(node)]]
    return _children(node) or [_AS_TYPED.get(node.type, "{}").format(node.content)]


def _maths(element: ElementTree.Element) -> list[Any]:
    return [element.tag, element.attrib, [element.text or "", *map(_maths, element)]]
