"""How raised and lowered characters are written in a paper's text: `10⁻³` and `β₁`, or else `x^T` and `x_{t−1}`."""

import re

_PLAIN = "0123456789+-−–"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
LOWERED = "₀₁₂₃₄₅₆₇₈₉₊₋"
_UP, _DOWN = str.maketrans(_PLAIN, RAISED + "⁻⁻"), str.maketrans(_PLAIN, LOWERED + "₋₋")
SUPERSCRIPT = rf"[{RAISED}]+|\^\{{[^{{}}]*\}}|\^[^\s{{]"
"""A pattern for what `raised` writes."""


def raised(text: str) -> str:
    """The text as a superscript. Signs such as † and ′ are marks wherever they stand, and stay as they are."""
    return text if re.fullmatch(r"[\s*∗†‡§¶′'’”°◦®™]*", text) else _written(text, _UP, "^")


def lowered(text: str) -> str:
    """The text as a subscript."""
    return _written(text, _DOWN, "_") if text.strip() else text


def _written(text: str, characters: dict[int, int], sign: str) -> str:
    text = " ".join(text.split())
    if re.fullmatch(r"[-+−–]? ?[0-9]+", text):
        return text.replace(" ", "").translate(characters)
    return f"{sign}{text}" if len(text) == 1 else f"{sign}{{{text}}}"


def from_markup(text: str) -> str:
    """The text with HTML's `<sup>` and `<sub>`, and LaTeX's `^{-3}` and `_1`, written as above."""
    text = re.sub(r"(?i)<su([pb])>([^<>]*)</su\1>", lambda m: (raised if m[1] in "pP" else lowered)(m[2]), text)
    text = re.sub(r"\^(?:\{([^{}]*)\}|([-−]?[0-9]+(?![.,]?[0-9]))\^?)", lambda m: raised(m[1] or m[2] or ""), text)
    return re.sub(r"_\{([^{}]*)\}", lambda match: lowered(match[1]), text)
