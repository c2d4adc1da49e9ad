"""What a person is shown at a study's own gates."""

from research_swarm.checks.handed_in import claims_of
from research_swarm.contracts.handins import REPORT
from research_swarm.contracts.outcome import Section
from research_swarm.contracts.study import HYPOTHESES, Hypotheses
from research_swarm.engine.context import Context
from research_swarm.report.paper import LOG
from research_swarm.report.sources import Sources
from research_swarm.report.verdicts import criterion
from research_swarm.workflows.reproduce import gates
from research_swarm.workflows.reproduce.results_gate import waivers
from research_swarm.workflows.research import derived
from research_swarm.workflows.research.checks import SURVEY


def survey(context: Context) -> list[Section]:
    return [*gates.file(context, "Survey", SURVEY), *gates.reading(context), _sources(Sources.of(context.run))]


def hypotheses(context: Context) -> list[Section]:
    found, claims = context.load(HYPOTHESES, Hypotheses), claims_of(context)
    rows = [[p.id, p.text, "not tested", ""] for p in found.theoretical_propositions]
    rows += [
        [h.id, h.text, criterion(h, claims.get(h.cited or "")), " ".join(waivers(h))]
        for h in found.empirical_hypotheses
    ]
    rows += [[c.id, c.text, f"rests on {', '.join(c.rests_on)}", ""] for c in found.paper_claims]
    table = Section(
        title="Hypotheses", text="Fixed once you approve.", columns=["Id", "Text", "Test", "Notes"], rows=rows
    )
    return [
        *gates.file(context, "Reasons", "notes/hypotheses.md"),
        table,
        *gates.cells_to_test(found.empirical_hypotheses, claims),
    ]


def analysis(context: Context) -> list[Section]:
    return [*gates.file(context, "Analysis", derived.ANALYSIS), *gates.findings(context)]


def paper(context: Context) -> list[Section]:
    text = context.read(REPORT)
    sections = [*gates.file(context, "Manuscript", REPORT), *gates.file(context, "Build", LOG)]
    return [*sections, _sources(Sources.of(context.run).cited_in(text))]


def release(context: Context) -> list[Section]:
    note, readiness = derived.RELEASE
    return [*gates.file(context, "Release note", note), *gates.file(context, "Readiness", readiness)]


def _sources(sources: Sources) -> Section:
    rows = [[key, c.title, c.url or c.detail, c.status] for key, c in sources.citables.items()]
    return Section(title="Sources", columns=["Key", "Title", "Where", "Status"], rows=rows)
