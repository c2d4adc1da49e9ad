"""The agents' Markdown and LaTeX, as a terminal can show them."""

from markdown_it.token import Token
from rich.markdown import Markdown

from research_swarm.cli.formulas import as_unicode
from research_swarm.cli.text import plain
from research_swarm.report import markup

_AS_TYPED = {"placeholder": "{{{{{}}}}}", "citation": "[{}]", "image": "[{}]"}


def document(text: str) -> Markdown:
    """The text laid out, with formulas in Unicode. A link shows its address, and is never one that a click follows."""
    made = Markdown("", hyperlinks=False, justify="default", code_theme="ansi_light")
    made.parsed = [part for token in markup.parser().parse(text, {markup.IN_PLACE: True}) for part in _known(token)]
    return made


def with_formulas(cell: str) -> str:
    """A table's cell, which is not Markdown, with any formula between dollar signs in Unicode."""
    return markup.IN_CELL.sub(lambda found: as_unicode(found[1]), cell)


def _known(token: Token) -> list[Token]:
    """The token as those that Rich knows."""
    if token.type in markup.MATHS:
        text = Token("text", "", 0, content=plain(as_unicode(token.content)))
        if token.type != "math_block":
            return [text]
        text.content = f"    {text.content}"
        return [Token("paragraph_open", "p", 1), text, Token("paragraph_close", "p", -1)]
    if token.type in _AS_TYPED:
        return [Token("text", "", 0, content=plain(_AS_TYPED[token.type].format(token.content) + token.info))]
    if token.type in ("heading_open", "heading_close"):  # Rich would centre the first level, above the section's title
        return [token.copy(tag="h3" if token.tag == "h1" else "h4")]
    children = token.children and [part for child in token.children for part in _known(child)]
    return [token.copy(content=plain(token.content), children=children)]  # an entity may spell any character
