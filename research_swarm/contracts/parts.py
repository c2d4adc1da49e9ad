"""Cuts an objective into its parts, `O1`, `O2` and so on, each of which the plan must cover and the report answer."""

import re
from itertools import pairwise

MAX_PARTS = 20
"""An objective with more is a document and no list of requests. Its last part then takes the rest."""
_MARKS = (
    r"^[ \t]*(?:#+[ \t]*)?\**\(?(?P<n>\d{1,2})[.):]\**[ \t]+",
    r"(?<!\S)\(?(?P<n>\d{1,2})\)\s+",
    r"(?:^|(?<=[:;.?!,])\s+|(?<=\band)\s+)(?P<n>\d{1,2})\.\s+",
    r"(?<!\S)\(?(?P<n>[a-z])\)\s+",
)
_BULLET = re.compile(r"^[-*•][ \t]+", re.MULTILINE)
_SHORT = "eqs?|eqn|figs?|secs?|tabs?|algs?|thm|refs?"
_CITED = re.compile(rf"\b(?:{_SHORT}|(?:equation|figure|table|section|algorithm)s?)\.?\s*$", re.IGNORECASE)
_ABBREVIATION = re.compile(rf"\b(?:e\.g|i\.e|et al|cf|vs|approx|resp|pp|dr|prof|{_SHORT})\.$", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!][\"”')]*\s+(?=[^a-z\s])|[.?!][ \t]*\n\s*|\n[ \t]*\n\s*|[。？！]")


def parts_of(objective: str) -> dict[str, str]:
    """By its numbered, lettered or bulleted items, or else its sentences. Words before the items are context."""
    text = objective.replace("\r\n", "\n").strip()
    found = [" ".join(part.split()) for part in _items(text) or _sentences(text) if re.search(r"[^\W\d]", part)]
    found[MAX_PARTS - 1 :] = [" ".join(found[MAX_PARTS - 1 :])] if len(found) >= MAX_PARTS else []
    return {f"O{number}": part for number, part in enumerate(found or [text], 1)}


def _items(text: str) -> list[str]:
    for marks in (*(_counting(pattern, text) for pattern in _MARKS), list(_BULLET.finditer(text))):
        if len(marks) > 1:
            ends = [mark.start() for mark in marks[1:]]
            items = (text[mark.end() : end] for mark, end in zip(marks, [*ends, len(text)], strict=True))
            return [re.sub(r"[,;]?(\s+and)?\s*$", "", item) for item in items]
    return []


def _counting(pattern: str, text: str) -> list[re.Match[str]]:
    """The marks that count up from 1 or a. Markdown lets every item of a list be 1."""
    marks = re.finditer(pattern, text, re.MULTILINE)
    found = [m for m in marks if pattern == _MARKS[0] or not _CITED.search(text, max(0, m.start() - 14), m.start())]
    if pattern == _MARKS[0] and {mark["n"] for mark in found} == {"1"}:
        return found
    counted: list[re.Match[str]] = []
    for mark in found:
        if mark["n"] in (str(len(counted) + 1), chr(ord("a") + len(counted))):
            counted.append(mark)
    return counted


def _sentences(text: str) -> list[str]:
    ends = [
        m.end()
        for m in _SENTENCE_END.finditer(text)
        if not _ABBREVIATION.search(text, max(0, m.start() - 8), m.start() + 1)
    ]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
