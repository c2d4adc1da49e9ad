"""Finds decimals and percentages that were typed into prose, and so have no receipt."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from markdown_it.token import Token

from research_swarm.report.markup import IN_MATHS, MATHS, cited, walk

_NUMBER = re.compile(
    r"(?<![\d.])\d+(?:[.,]\d+)?\s?(?:[%％]|per\s?cent\b)"
    r"|(?<![A-Za-z\d.])\d+\.\d+(?!\.?\d)"  # neither v1.2 nor 1.2.3
    r"|(?<![\w.)\]…])\.\d+(?!\.?\d)"
)
_PART = r"\(?[A-Z1-9]\d?(?:\.\d{1,2})+[a-z]?\)?(?![\d%])"
_KINDS = "(?:sub)?section|sec|chapter|appendix|equation|eqn?|table|figure|fig|algorithm|alg|theorem|thm|lemma"
_KINDS += "|proposition|definition|remark|assumption"
_SOFTWARE = (
    "version|c?python|pypy|numpy|scipy|(?:py)?torch|tensorflow|jax|pandas|matplotlib|scikit-learn|sklearn|pytest"
)
_SOFTWARE += "|cuda|cudnn|gcc|clang|ubuntu|debian|macos|linux|julia|rust|llama|apache"
_NO_QUANTITY = re.compile(
    rf"(?:\b(?:(?:{_KINDS})s|corollaries)\.?|§§)\s*{_PART}(?:\s*(?:,|, and|and|or|to|[-–&])\s*{_PART})*"
    rf"|(?:\b(?:{_KINDS}|corollary)\.?|§)[\s-]*{_PART}(?:[-–]{_PART})?"
    r"|\bhttps?://\S+|\b10\.\d{4,9}/\S+|\barXiv[:\s]\s?\d{4}\.\d{4,5}"
    r"|\b9[059]\s?%\s(?:confidence|(?:(?:t|prediction|bootstrap|credible)[\s-])?(?:intervals?|CIs?)|bands?)\b"
    r"|\b(?:the|a)\s(?:(?:9[059]|10|[15])\s?%|0?\.0[15])\s(?:significance\s)?level\b"
    r"|\b(?:confidence|significance)(?:\slevel)?\s(?:of|is|was)\s(?:(?:9[059]|[15])\s?%|0?\.0[15]\b)"
    rf"|\b(?:{_SOFTWARE})\s(?:[≥>]=?\s?)?\d{{1,2}}\.\d+(?!\s?%|\d|x\b)"
    r"|(?-i:[A-Z]{2})-\d\.\d\b"  # a name, such as GPT-3.5
    r"|^[1-9]\d?(?:\.\d{1,2})+[.)](?= \w)",  # an item of a nested list
    re.IGNORECASE | re.MULTILINE,
)
_SHARES = re.compile(
    r"\d\d?\s?%?(?:\s?[/:–-]\s?\d\d?\s?%?){1,2}(?=[\w\s/-]{0,30}\bsplit)|(?<=split )(?:of |into )?[\d%/: ]+"
)
_RESULT_IN_MATHS = re.compile(r"[\d.]\s?%|^[^A-Za-z]*(?:\b(?:ms|s|x))?\s*$")
"""A formula that has a percentage or only numbers."""
_DRESS = re.compile(r"\\(?:text\w*|math\w+|boldsymbol|approx|sim|pm|times|left|right)|\\[,;! %]|[{}~]")
_AS_RESULT = r"(?:\b(?:reach|achiev|obtain|scor|measur)e?[sd]?|\bgot{})(?:\s(?:of|is|was|about|only|just))*[\s=≈:]*$"
_HEADING_NUMBER = re.compile(r"^[1-9]\d?(?:\.\d{1,2})+\s(?!%)")


def typed_numbers(
    tokens: Sequence[Token], names: Sequence[str] = (), settings: Container[float] = (), metrics: Sequence[str] = ()
) -> Iterator[tuple[str, str]]:
    """Each such number with the words around it. `names` are ids and titles, whose digits are no quantities.

    One of the `settings` may be typed, but not as what was reached or as the value of one of the `metrics`.
    """
    spoken = (re.escape(name).replace("_", "[_ ]") for name in metrics if len(name) > 2)
    as_result = re.compile(_AS_RESULT.format("".join(rf"|\b{name}" for name in spoken)), re.IGNORECASE)
    for before, block in pairwise([Token("", "", 0), *tokens]):
        parts = walk(block.children or ()) if block.type == "inline" else [block] * (block.type in MATHS)
        text = "".join(_maths(part.content, as_result) if part.type in MATHS else _words(part) for part in parts)
        if before.type == "heading_open":
            text = _HEADING_NUMBER.sub("", text)
        exempt = [match.span() for match in _NO_QUANTITY.finditer(text)]
        exempt += [m.span() for m in _SHARES.finditer(text) if sum(map(int, re.findall(r"\d{1,3}", m[0]))) == 100]
        exempt += [match.span() for name in names for match in re.finditer(rf"{re.escape(name)}(?!\d)", text)]
        covered = {place for span in exempt for place in range(*span)}
        for match in _NUMBER.finditer(text):
            lead = text[max(0, match.start() - 60) : match.start()]
            is_setting = _value(match[0]) in settings and not as_result.search(lead)
            if not (is_setting or covered.issuperset(range(*match.span()))):
                yield match[0], " ".join(text[max(0, match.start() - 30) : match.end() + 20].split())


def numbers_in(text: str) -> set[float]:
    """The decimals and percentages of a plain text, as `typed_numbers` takes its settings."""
    return {_value(number) for number in _NUMBER.findall(text)}


def _value(number: str) -> float:
    digits = re.sub(r"[^\d.,]", "", number)
    return float(f"{float(digits.replace(',', '.')) / (1 if digits == number else 100):.12g}")


def _maths(latex: str, as_result: re.Pattern[str]) -> str:
    """A formula that only dresses up a number counts as prose."""
    plain = _DRESS.sub(lambda match: "%" * match[0].endswith("%"), IN_MATHS.sub("…", latex)).replace(r"\_", "_")
    valued = (as_result.search(plain[max(0, m.start() - 60) : m.start()]) for m in _NUMBER.finditer(plain))
    return plain if _RESULT_IN_MATHS.search(plain) or any(valued) else "…"


def _words(token: Token) -> str:
    """What a reader sees of a token as prose. Emphasis leaves no gap, so it cannot split a number."""
    if token.type in ("text", "text_special"):
        return token.content
    if token.type == "citation":
        return f" [{'; '.join(words for _, words in cited(token.content))}]"
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    return "" if token.nesting else "…"
