"""The Markdown that agents write, as tokens. The check and the page read the same tokens, so they cannot disagree."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from research_swarm.contracts.errors import Refusal
from research_swarm.report.exhibits.layout import Layout, is_exhibit
from research_swarm.report.tables import whole_table

IN_PLACE = "in place"
"""A key of the parser's environment, which leaves each table and plot in its paragraph."""
_MAX_DEPTH = 8
_INLINE = {
    "exhibit": re.compile(
        r'\{\{(\s*(?:table|plot)\s(?:"[^"]{0,1500}"|[^{}"]){1,600}+)\}\}'
    ),  # a caption may have braces
    "placeholder": re.compile(r"\{\{([^{}]{0,600})\}\}(?P<unit>%?)"),  # or a label would come between a value and its %
    "citation": re.compile(r"\[(@[^\[\]]{1,500})\]"),
    "math_inline": re.compile(r"\\\((.{1,2000}?)\\\)", re.S),
    "math_inline_double": re.compile(r"\\\[(\s.{1,2000}?)\\\]", re.S),
}
NUMBERING = re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\nonumber|\\notag")
"""What numbers a formula in LaTeX, and is left out of it here."""
MATHS = ("math_inline", "math_inline_double", "math_block")
IN_CELL = re.compile(r"(?<![\\\w$])\$(?![\s$])([^$]{1,300})(?<![\s\\])\$(?![\w$])")
"""A formula between dollar signs in text that is not Markdown, such as a claim's or a requirement's."""
IN_MATHS = re.compile(r"(?<![A-Za-z^_{}\]])\{\{([^{}\\]{2,300})\}\}")
"""A placeholder in a formula. Double braces after a command or a script, as in `\\frac{{a}}{b}`, are LaTeX's own."""


def _inline(state: StateInline, silent: bool) -> bool:
    for kind, pattern in _INLINE.items():
        # A link's label is measured in silent mode, where a citation would count as a link within the link.
        if (match := pattern.match(state.src, state.pos, state.posMax)) and not (silent and kind == "citation"):
            if kind == "exhibit" and not is_exhibit(match[1].strip()):
                continue
            if not silent:
                token = state.push("placeholder" if kind == "exhibit" else kind, "", 0)
                token.content, token.info = match[1].strip(), match.groupdict().get("unit", "")
            state.pos = match.end()
            return True
    return False


def _lift_exhibits(state: StateCore) -> None:
    """A table or a plot becomes a block that holds its caption, and cuts in two a paragraph in which it stood."""
    if IN_PLACE in state.env:
        return
    tokens: list[Token] = []
    for token in state.tokens:
        if token.type != "paragraph_close" or not any(map(is_lifted, tokens[-1].children or ())):
            tokens.append(token)
            continue
        inline, opening = tokens.pop(), tokens.pop()
        for lifted, group in groupby(inline.children or (), is_lifted):
            own = list(group)
            if lifted:
                tokens += [part for exhibit in own for part in _exhibit_block(exhibit.content, state)]
            elif any(child.content.strip(" .,;") for child in own):
                tokens += [opening, inline.copy(children=own), token]
    state.tokens[:] = tokens


def is_lifted(token: Token) -> bool:
    """Whether it is a table or a plot that becomes a block of its own."""
    return token.type == "placeholder" and not token.level and is_exhibit(token.content)


def _exhibit_block(placeholder: str, state: StateCore) -> list[Token]:
    caption = Token("inline", "", 0, children=[])
    with suppress(Refusal):  # whoever draws it will say so
        caption.content = Layout.parse(placeholder).caption
    caption.children = state.md.inline.parse(caption.content, state.md, state.env, [])
    return [Token("exhibit_open", "", 1, info=placeholder), caption, Token("exhibit_close", "", -1)]


def _flatten(state: StateCore) -> None:
    """The parser limits all nesting but that of emphasis, which could exhaust the stack of whoever renders it."""
    for token in walk(state.tokens):
        if token.children:
            token.children = [child for child in token.children if not child.nesting or child.level < _MAX_DEPTH]


@cache
def parser() -> MarkdownIt:
    """CommonMark with tables, mathematics, placeholders and citations. HTML in it is text."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # As in Pandoc, so that "$5 or $6" is not a formula.
    markdown.use(
        dollarmath_plugin,
        allow_space=False,
        allow_digits=False,
        double_inline=True,
        allow_labels=False,
        allow_blank_lines=False,
    )
    markdown.block.ruler.at("table", whole_table, {"alt": ["paragraph", "reference"]})
    markdown.core.ruler.after("inline", "exhibits", _lift_exhibits)
    markdown.core.ruler.push("flatten", _flatten)
    markdown.inline.ruler.before("escape", "swarm", _inline)
    return markdown


def walk(tokens: Iterable[Token]) -> Iterator[Token]:
    """The tokens and all within them, in reading order."""
    for token in tokens:
        yield token
        yield from walk(token.children or ())


def placeholders(tokens: Iterable[Token]) -> list[str]:
    """What stands between the braces of each placeholder, those in formulas included."""
    found = []
    for token in walk(tokens):
        if token.type == "placeholder":
            found.append(token.content)
        elif token.type in MATHS:
            found += [inner.strip() for inner in IN_MATHS.findall(token.content)]
    return found


def exhibits(tokens: Iterable[Token]) -> list[str]:
    """What stands between the braces of each table and plot."""
    return [token.info for token in tokens if token.type == "exhibit_open"]


def cited(content: str) -> list[tuple[str, str]]:
    """The keys of a citation such as `@a#eq-3; @b, p. 4`, each with the words that follow it."""
    return [(key, rest.strip(" ,;\n")) for key, rest in re.findall(r"@([^\s,;@]*)([^@]*)", content)]
