"""Prose about sources: a decimal or a percentage may be typed where a quote that is cited beside it has that number."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from markdown_it.token import Token

from research_swarm.checks.quotes import SearchableText
from research_swarm.checks.sources import store_of
from research_swarm.checks.values import has_value
from research_swarm.checks.view import StageView
from research_swarm.contracts.outcome import Outcome
from research_swarm.report import markup
from research_swarm.report.prose import names_in, unresolved
from research_swarm.report.sources import Sources
from research_swarm.report.typed_numbers import typed_numbers


def sourced_prose(context: StageView, name: str) -> list[Outcome]:
    """The user's own numbers may be repeated anywhere."""
    sources, tokens, state = Sources.of(context.run), markup.parser().parse(context.read(name)), context.run.state
    said = [state.objective, *(note.text for note in state.notes)]
    text_of = cache(lambda source: SearchableText(store_of(context.run).text(source)))

    def printed(key: str) -> list[str]:
        """A quote as its source prints it, since it could have been cut in the middle of a number."""
        quote, source = sources.claims[key].quote, key.partition("#")[0]
        return list(text_of(source).passages(quote)) if source in sources.stored else [quote]

    problems = unresolved(tokens, sources)
    for block in _blocks(tokens):
        keys = {key for t in markup.walk(block) if t.type == "citation" for key, _ in markup.cited(t.content)}
        for tail, around in typed_numbers(block, names_in(sources)):
            grouped = re.search(rf"(?:\d{{1,3}},)+(?=\d{{3}}\.){re.escape(tail)}", around)  # as in 1,234.5
            number = grouped[0] if grouped else tail
            cited = (key for key in sources.claims if key in keys or key.partition("#")[0] in keys)
            if not _stands_in(number, [*said, *(passage for key in cited for passage in printed(key))]):
                problems.append(
                    f'{number} ("{around}") is in no quote that is cited in the same paragraph, item or table row. '
                    "Cite the claim that quotes it, as [@S1#C1]. Work a number out as {{S1#C1 / S2#C1:.1f}}. "
                    "Put a version, or a figure that you only propose, in a code span."
                )
    found = [Outcome.failed(problem, name) for problem in dict.fromkeys(problems)]
    return found or [Outcome.passed("Every decimal, percentage and citation has a source.", name)]


def _blocks(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Each paragraph, heading and table row."""
    block: list[Token] = []
    for token in tokens:
        block.append(token)
        if token.type in ("paragraph_close", "heading_close", "tr_close"):
            yield block
            block = []


def _stands_in(number: str, passages: Sequence[str]) -> bool:
    if any(re.search(rf"(?<![\d.,]){re.escape(number)}(?!\d)", passage) for passage in passages):
        return True
    digits = re.sub(r"[^\d.,]", "", number)
    value = float(re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", digits).replace(",", "."))
    value /= 1 if digits == number else 100
    return any(has_value(passage, signed) for passage in passages for signed in (value, -value))
