"""Sentences that the record contradicts although each number in them has a source."""

import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from research_swarm.contracts.points import label
from research_swarm.report.markup import walk
from research_swarm.report.run_values import RunValues

_COUNTS = {"three": 3, "four": 4, "five": 5, "eight": 8, "ten": 10, "twenty": 20, "thirty": 30, "fifty": 50}
_SEEDS = re.compile(rf"\b(?:over|across|on|of)\s+(\d+|{'|'.join(_COUNTS)})\s+(?:\w+\s+)?seeds\b", re.IGNORECASE)
_NOT_OURS = re.compile(
    r"\b(paper|authors?|they|their|[cw]ould|should|might|if|next|future|earlier|need\w*|stated)\b|\[@"
)
_AS_OURS = re.compile(
    r"\b(?:we (?:measured?|obtain(?:ed)?|got|get|reach(?:ed)?|achieved?)|our \w+ (?:gave|gives|reache[sd]|achieve[sd]))"
    r"(?: an? [\w ]{1,30} of)? \{\{\s*[^\s{}]+#[^\s{}]+\s*\}\}",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"(?:With|At|For) (?:an? [\w ]{1,25} of |\w+ = )?(\d+(?:\.\d+)?)(?: [a-z]+){0,2}, ([a-z\s'-]*)\{\{"
)
_SELECTED = re.compile(r"\s*(\w+)\[([^\]]*)\][^{}\[\]]*\}\}")
_ELSEWHERE = re.compile(r"\b(than|from|to|as|beyond|against|\w+ing)\b")


def misstatements(tokens: Sequence[Token], found: RunValues) -> Iterator[str]:
    seeds = len(found.results.seeds)
    for sentence in _sentences(tokens):
        for said in _SEEDS.finditer(sentence) if seeds and not _NOT_OURS.search(sentence.lower()) else ():
            if (_COUNTS.get(said[1].lower()) or int(said[1][:9])) > seeds:
                yield f'"{said[0]}" is typed in prose, but the run has {seeds} seeds. Say so, or say whose they are.'
        if ours := _AS_OURS.search(sentence):
            yield f'"{ours[0]}" gives the paper\'s value as ours. Name our metric there.'
        if found.has_coordinates and (setting := _SETTING.match(sentence)) and not _ELSEWHERE.search(setting[2]):
            yield from _other_setting(setting[1], sentence[setting.end() :], found)


def _other_setting(number: str, rest: str, found: RunValues) -> Iterator[str]:
    """A sentence that opens with a setting, as "With 30 samples," does, goes on with a value at that setting."""
    if not (selected := _SELECTED.match(rest)) or selected[1] not in found.values.metrics:
        return
    at = {name.strip(): label(value.strip()) for name, _, value in (p.partition("=") for p in selected[2].split(","))}
    names = [name for name, labels in found.values.coordinates(selected[1]).items() if label(number) in labels]
    if names and label(number) not in at.values() and all(at.get(name, "last") != "last" for name in names):
        yield f"A sentence opens with {number}, but its first value is at {names[0]}={at[names[0]]}. Make them agree."


def _sentences(tokens: Sequence[Token]) -> Iterator[str]:
    """With their placeholders and citations as they were written."""
    forms = {"text": "{}", "placeholder": "{{{{{}}}}}", "citation": "[{}]", "softbreak": " "}
    for block in (token for token in tokens if token.type == "inline"):
        words = (forms.get(one.type, "…" * (not one.nesting)).format(one.content) for one in walk(block.children or ()))
        yield from re.split(r"(?<=[.;!?])\s+", "".join(words))
