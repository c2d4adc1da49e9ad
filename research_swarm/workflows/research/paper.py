"""The writing stage's last check: the paper builds. Only a manuscript that passes everything replaces the last one."""

import shutil
from collections.abc import Iterator

from research_swarm.checks.handed_in import earlier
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


def paper_builds(context: Context) -> Iterator[Outcome]:
    text = context.read(REPORT)
    try:
        manuscript = Manuscript(text, Sources.of(context.run, context.outcomes))
    except Refusal as refusal:
        yield Outcome.failed(str(refusal), REPORT)
        return
    faults = list(_faulty_formulas(manuscript))
    yield from faults
    if faults or earlier(context, "prose", "failed") or earlier(context, "references", "failed"):
        yield Outcome.not_checked("It is built once the manuscript passes. Any earlier one stays.", paper.PDF)
        return
    facts = Facts(context.run)
    try:
        built = paper.build(manuscript, facts)
    except Refusal as refusal:
        yield Outcome.failed(f"The paper does not build: {refusal}", REPORT)
        return
    if not context.quick and not any(outcome.status == "failed" for outcome in context.outcomes):
        shutil.rmtree(context.workspace / paper.FIGURES, ignore_errors=True)
        ledgers = {CITATIONS: _citations(text, manuscript.sources), SELF_REVIEW: _self_review(context, facts, text)}
        write(context, {**built.files, **ledgers})
    yield Outcome.passed(f"It builds, to {built.pages} pages.", paper.PDF)


def _faulty_formulas(manuscript: Manuscript) -> Iterator[Outcome]:
    for latex in dict.fromkeys(manuscript.formulas):
        try:
            try_formula(latex)
        except Refusal as refusal:
            yield Outcome.failed(f"The formula ${latex.strip()[:200]}$ does not compile: {refusal}.", REPORT)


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


def _self_review(context: Context, facts: Facts, text: str) -> dict[str, object]:
    """What the record says about the paper. Of all this, only `review` is a model's judgement."""
    before = [(stage, outcome) for stage, outcome in facts.unchecked if stage != context.stage]
    now = [(context.stage, outcome) for outcome in context.outcomes if outcome.status == "not checked"]
    return {
        "verdicts": {row.hypothesis.id: row.verdict for row in facts.rows},
        "values": prose.values(text, context.run),
        "review": facts.review.model_dump() if facts.review else None,
        "open_findings": facts.state.open_findings,
        "overridden_stages": facts.state.overridden,
        "not_checked": [f"{stage}: {outcome}" for stage, outcome in (*before, *now)],
        "untested_claims": list(facts.untested),
    }
