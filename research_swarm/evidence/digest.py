"""Evidence for a request without a model: fetch what a search finds, and rank its passages by BM25."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.words import CJK, COMMON_WORDS
from research_swarm.evidence import catalogues
from research_swarm.evidence.records import Found, Lead, Passage
from research_swarm.evidence.searching import search
from research_swarm.evidence.sources import SourceStore

_BOUNDARY = re.compile(
    r"(?P<paragraph>\n[ \t]*\n\s*|(?<=[.!?。])\n)|(?<=[.!?])(?<!\bal\.)(?<!\b\w\.)\s+(?![a-z\d])|(?<=[。！？])(?!\n)"
)
_SHORTEST, _USUAL, _LONGEST = 25, 250, 600


def gather(request: str, store: SourceStore, max_sources: int = 8) -> Found:
    """Search for a request's keywords and store what can be fetched, or else a catalogue's abstract of it.

    The result's notes name each service and each lead that failed.
    """
    keywords = [word for word in dict.fromkeys(re.findall(r"\w[\w+-]*", request.lower())) if word not in COMMON_WORDS]
    found = search(" ".join(keywords[:12]) or request, max_sources)

    def keep(lead: Lead) -> str:
        try:
            store.fetch(lead.url)
        except Refusal as refusal:
            if lead.service not in catalogues.NAMES or not lead.snippet:
                return str(refusal).removesuffix(" Use another source.")
            store.keep_abstract(lead)
        return ""

    with ThreadPoolExecutor(4) as pool:
        found.notes += filter(None, pool.map(keep, found.leads))
    return found


def rank_passages(request: str, texts: Mapping[str, str], limit: int = 20, per_source: int = 4) -> list[Passage]:
    """The passages of `texts` (by source id) that bear most on a request, best first and without repeats.

    A passage that shares no keyword with the request is left out, so the list may be empty.
    """
    wanted = set(_terms(request))
    candidates, total, length = [], 0, 0
    for source_id, text in texts.items():
        for start, quote in _passages(text):
            terms = _terms(quote)
            total, length = total + 1, length + len(terms)
            if hits := Counter(term for term in terms if term in wanted):
                candidates.append((Passage(source_id=source_id, quote=quote, start=start, score=0), hits, len(terms)))
    spread = Counter(term for _, hits, _ in candidates for term in hits)
    rarity = {term: math.log(1 + (total - n + 0.5) / (n + 0.5)) for term, n in spread.items()}
    for passage, hits, size in candidates:
        damping = 1.2 * (0.5 + 0.5 * size * total / length)
        passage.score = sum(rarity[term] * 2.2 * n / (n + damping) for term, n in hits.items())
    ranked: list[tuple[Passage, set[str]]] = []
    taken: Counter[str] = Counter()
    for passage, _, _ in sorted(candidates, key=lambda candidate: -candidate[0].score):
        if len(ranked) < limit and taken[passage.source_id] < per_source:
            words = set(_terms(passage.quote))
            if all(len(words & other) < 0.8 * len(words | other) for _, other in ranked):
                ranked.append((passage, words))
                taken[passage.source_id] += 1
    return [passage for passage, _ in ranked]


def _terms(text: str) -> list[str]:
    """Words without their commonest endings; pairs of characters in scripts that have no spaces."""
    words = [word for word in re.findall(rf"[^\W_{CJK}]+", text.casefold()) if word not in COMMON_WORDS]
    stems = [re.sub(r"(?<=\w{3})(?:ies|ing|ed|es|(?<!s)s|e|y)$", "", word) for word in words]
    return stems + re.findall(rf"(?=([{CJK}]{{2}}))", text)


def _passages(text: str) -> Iterator[tuple[int, str]]:
    """Runs of whole sentences within a paragraph. A heading stays with what follows it."""
    start = 0
    ends = [(match.start(), match.end(), bool(match["paragraph"])) for match in _BOUNDARY.finditer(text)]
    for end, following, closes in [*ends, (len(text), len(text), True)]:
        while end - start > _LONGEST:
            cut = max(text.rfind(mark, start + _USUAL, start + _LONGEST) for mark in "\n ")
            cut = cut + 1 if cut > 0 else start + _LONGEST
            yield start, text[start:cut].rstrip()
            start = cut
        quote = text[start:end].strip()
        finished = end == len(text) or (len(quote) >= _SHORTEST and quote[-1] in '.!?。！？"”)')
        if quote and (len(quote) >= _USUAL or (closes and finished)):
            yield text.index(quote, start), quote
            start = following
