"""Finds a quote in a text, spacing, hyphens, case, accents, ligatures and the level of its characters aside."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property

from research_swarm.checks.values import EXPRESSION

_ALIKE = str.maketrans("‘’‚‛`′“”„‟⁄∗⋅", "''''''\"\"\"\"/*·")
_NEGATION = "\u0338"


@cache
def _fold_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold()).translate(_ALIKE)
    kept = (part for part in parts if part == _NEGATION or not _is_layout(part))
    # TeX writes a double quote as two single ones.
    return "".join(kept).replace('"', "''")


def _is_layout(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "ZC" or category in ("Pd", "Mn") or character in "−^_{}"


def fold(text: str) -> str:
    """The text without all that typesetting and extraction may change."""
    return "".join(map(_fold_character, text))


class SearchableText:
    """A text in which quotes are looked up."""

    def __init__(self, text: str) -> None:
        self._text, self._folded = text, fold(text)

    @cached_property
    def _origins(self) -> list[int]:
        return [index for index, character in enumerate(self._text) for _ in _fold_character(character)]

    def __contains__(self, quote: str) -> bool:
        return bool(wanted := fold(quote)) and wanted in self._folded

    def passages(self, quote: str) -> Iterator[str]:
        """Each place where the quote stands, as printed there. A number that the quote cuts is made whole."""
        for match in re.finditer(re.escape(fold(quote)) or "(?!)", self._folded):
            start, end = self._origins[match.start()], self._origins[match.end() - 1] + 1
            for number in EXPRESSION.finditer(self._text, max(0, start - 40), end + 40):
                if number.start() < end and start < number.end():
                    start, end = min(start, number.start()), max(end, number.end())
            # A hyphen after a word or a number is no sign, which shows only with the character before it.
            start -= start > 0 and self._text[start] in "-−–"
            yield self._text[start : end + (self._text[end : end + 1] == "}")]

    def nearest(self, quote: str) -> str:
        """The passage that shares most with a quote that was not found; empty if none shares much."""
        wanted, size, votes = fold(quote)[:2000], 10, dict[int, list[int]]()
        for offset in range(0, len(wanted) - size + 1, 3):
            for match in re.finditer(re.escape(wanted[offset : offset + size]), self._folded):
                votes.setdefault((match.start() - offset) // 40, []).append(match.start() - offset)
        starts = max(votes.values(), key=len, default=[])
        if len(starts) < max(2, len(wanted) // 15):
            return ""
        first, last = max(0, starts[0] - 15), min(len(self._folded) - 1, starts[0] + len(wanted) + 15)
        return " ".join(self._text[self._origins[first] : self._origins[last] + 1].split())[:600]
