"""Builds the paper, and checks that it built. Only a manuscript that passes everything replaces the last one."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from research_swarm.checks.evidence import references
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import REPORT
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.report import markup, paper, prose
from research_swarm.report.facts import Facts
from research_swarm.report.paper.manuscript import Manuscript
from research_swarm.report.paper.typst import try_formula
from research_swarm.report.sources import Sources
from research_swarm.workflows.research.derived import write

CITATIONS, SELF_REVIEW = "artifacts/citation_verification.json", "artifacts/self_review.json"
WRITTEN = (paper.TEX, paper.BIB, paper.FIGURES, paper.PDF, paper.LOG, CITATIONS, SELF_REVIEW)


@dataclass(frozen=True)
class PaperBuild:
    pages: int = 0
    """0 if it was not built."""
    faults: Sequence[str] = ()


def build_paper(context: Context) -> PaperBuild:
    text, outcomes = context.read(REPORT), [*context.outcomes, *references(context)]
    try:
        manuscript = Manuscript(text, Sources.of(context.run, outcomes))
    except Refusal as refusal:
        return PaperBuild(faults=[str(refusal)])
    if (faults := list(_faulty_formulas(manuscript))) or any(outcome.status == "failed" for outcome in outcomes):
        return PaperBuild(faults=faults)
    facts = Facts(context.run)
    try:
        built = paper.build(manuscript, facts)
    except Refusal as refusal:
        return PaperBuild(faults=[f"The paper does not build: {refusal}"])
    if not context.quick:
        shutil.rmtree(context.workspace / paper.FIGURES, ignore_errors=True)
        review = _self_review(context.stage, outcomes, facts, text)
        write(context, {**built.files, CITATIONS: _citations(text, manuscript.sources), SELF_REVIEW: review})
    return PaperBuild(built.pages)


def paper_builds(context: StageView) -> Iterator[Outcome]:
    context.read(REPORT)
    build = context.record(PaperBuild)
    yield from (Outcome.failed(fault, REPORT) for fault in build.faults)
    if build.pages:
        yield Outcome.passed(f"It builds, to {build.pages} pages.", paper.PDF)
    else:
        yield Outcome.not_checked("It is built once the manuscript passes. Any earlier one stays.", paper.PDF)


def _faulty_formulas(manuscript: Manuscript) -> Iterator[str]:
    for latex in dict.fromkeys(manuscript.formulas):
        try:
            try_formula(latex)
        except Refusal as refusal:
            yield f"The formula ${latex.strip()[:200]}$ does not compile: {refusal}."


def _citations(text: str, sources: Sources) -> dict[str, object]:
    cited = [
        {
            "key": key,
            "title": c.title,
            "status": c.status or "verified",
            "detail": c.basis or "One of the run's papers.",
        }
        for key, c in sources.citables.items()
    ]
    coverage = []
    for block in (token for token in markup.parser().parse(text) if token.type == "inline"):
        keys = [key for t in markup.walk([block]) if t.type == "citation" for key, _ in markup.cited(t.content)]
        names = list(dict.fromkeys(key.partition("#")[0] for key in keys))
        quotes = {key: sources.claims[key].quote for key in keys if key in sources.claims}
        coverage += [{"claim": block.content, "citation_keys": names, "quotes": quotes}] if keys else []
    return {
        "overall_status": "verified" if all(entry["status"] == "verified" for entry in cited) else "could not check",
        "total_citations": len(cited),
        "citations": cited,
        "claim_coverage": coverage,
    }


def _self_review(writing: str, outcomes: Sequence[Outcome], facts: Facts, text: str) -> dict[str, object]:
    """What the record says about the paper. Of all this, only `review` is a model's judgement."""
    before = [(stage, outcome) for stage, outcome in facts.unchecked if stage != writing]
    now = [(writing, outcome) for outcome in outcomes if outcome.status == "not checked"]
    return {
        "verdicts": {row.hypothesis.id: row.verdict for row in facts.rows},
        "values": prose.values(text, facts.run),
        "review": facts.review.model_dump() if facts.review else None,
        "open_findings": facts.state.open_findings,
        "overridden_stages": facts.state.overridden,
        "not_checked": [f"{stage}: {outcome}" for stage, outcome in (*before, *now)],
        "untested_claims": list(facts.untested),
    }
