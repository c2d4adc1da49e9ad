"""A short piece of LaTeX, such as a table's cell or an author's name, as it would be printed."""

import re
from functools import cache
from typing import Any

from pylatexenc import latex2text

from research_swarm.papers.superscripts import from_markup

_SCRIPT = re.compile(r"(?<!\\)([_^])\s*(?:\{((?:[^{}]|\{[^{}]*\})*)\}|(\\[a-zA-Z]+(?:\{[^{}]*\})?|[^\s{\\$]))")


@cache
def _converter() -> Any:
    return latex2text.LatexNodes2Text(math_mode="text")


def as_plain(source: str) -> str:
    """The text with symbols for its commands, and with its superscripts and subscripts written as such."""
    source = re.sub(r"\\(?:math(?:bf|rm|it|sf|tt)|bm|boldsymbol|text(?:bf|rm|it)?)\b", "", source)
    source = _SCRIPT.sub(lambda match: f"{match[1]}\ue010{match[2] or match[3] or ''}\ue011", source)
    text = _converter().latex_to_text(source).replace("±", " ± ")
    return from_markup(" ".join(text.replace("\ue010", "{").replace("\ue011", "}").split()))
