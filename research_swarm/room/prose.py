"""Markdown as a tree of `[tag, attributes, children]`, from which the page builds elements. No HTML is ever parsed."""

from typing import Any
from xml.etree import ElementTree

from markdown_it.tree import SyntaxTreeNode

from research_swarm.report.markup import MATHS, parser
from research_swarm.report.maths import mathml

_TAGS = {"p", "em", "strong", "s", "ul", "li", "blockquote", "hr", "table", "thead", "tbody", "tr", "th", "td"}
_AS_TYPED = {"placeholder": "{{{{{}}}}}", "citation": "[{}]", "softbreak": " ", "hardbreak": "\n"}


def prose(text: str) -> list[Any]:
    """The tree of a Markdown text. Links and images become words, so that nothing leads out of the page."""
    return _children(SyntaxTreeNode(parser().parse(text)))


def _children(node: SyntaxTreeNode) -> list[Any]:
    return [part for child in node.children for part in _node(child)]


def _node(node: SyntaxTreeNode) -> list[Any]:
    if node.type in MATHS:
        try:
            return [_maths(ElementTree.fromstring(mathml(node.content, block=node.type != "math_inline")))]
        except (ElementTree.ParseError, ValueError):  # a character that XML cannot hold
            return [["code", {}, [node.content]]]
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
