"""Each claim's quote is in its stored source, and each reference is a real work."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from research_swarm.checks.claims import check_quote
from research_swarm.checks.handed_in import repeated
from research_swarm.checks.quotes import SearchableText
from research_swarm.checks.sources import evidence_files, store_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.evidence import EVIDENCE, Evidence
from research_swarm.contracts.outcome import Outcome
from research_swarm.evidence import ReferenceCheck


@dataclass(frozen=True)
class LookUps:
    """What the catalogues say of a stage's references."""

    by_key: Mapping[str, ReferenceCheck]


def quotes(context: StageView) -> Iterator[Outcome]:
    name, store = own_evidence(context), store_of(context.run)
    claims, altered = context.load(name, Evidence).claims, store.altered()
    others = (evidence for path, evidence in evidence_files(context.run).items() if path != name)
    taken = {claim.key: claim for evidence in others for claim in evidence.claims}
    text_of = cache(lambda source: SearchableText(store.text(source)))
    yield from repeated((claim.key for claim in claims), name)
    for claim in claims:
        try:
            if claim.source in altered:
                raise Refusal(f"The text of {claim.source} has changed since it was stored, so it cannot be quoted.")
            if taken.get(claim.key, claim) != claim:
                raise Refusal("Another stage has a claim with this id on this source. Give yours another id.")
            file = f"sources/{claim.source}/text.txt"
            yield check_quote(claim.as_claim(), claim.key, text_of(claim.source), "source", file)
        except Refusal as refusal:
            yield Outcome.failed(str(refusal), claim.key)


def references(context: StageView) -> Iterator[Outcome]:
    """`not found` is refused, and `could not check` is shown."""
    name = own_evidence(context)
    cited = context.load(name, Evidence).references
    others = (evidence for path, evidence in evidence_files(context.run).items() if path != name)
    taken = {reference.key.lower(): reference for evidence in others for reference in evidence.references}
    yield from repeated((reference.key.lower() for reference in cited), name)
    for reference in cited:
        key = reference.key.lower()
        paper = context.papers.get(key)
        other_paper = paper and (paper.id, paper.title.casefold()) != (reference.key, reference.title.casefold())
        if re.fullmatch(r"s\d+", key) or other_paper or taken.get(key, reference) != reference:
            yield Outcome.failed("This key is taken. If it is the same work, remove this entry.", reference.key)
            continue
        check = context.record(LookUps).by_key[reference.key]
        outcome, words = {
            "verified": (Outcome.passed, "is verified"),
            "not found": (Outcome.failed, "was not found"),
            "could not check": (Outcome.not_checked, "could not be checked"),
        }[check.status]
        yield outcome(f"The reference {words}. {check.detail}", reference.key, reference=check.model_dump())


def own_evidence(context: StageView) -> str:
    """The path of the `evidence.json` that the stage writes."""
    return next(path for path in context.run.state.stages[context.stage].writes if path.endswith(f"/{EVIDENCE}"))
