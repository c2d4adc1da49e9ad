"""What a person is shown at each gate. A stage that failed has a gate too, so any file may be missing."""

from collections.abc import Iterator, Mapping, Sequence

from research_swarm.checks.altered_results import ALTERED_RESULTS
from research_swarm.checks.handed_in import claims_of, plan_of, trace_of
from research_swarm.checks.linked_tests import LINKED_TESTS
from research_swarm.checks.overview import OVERVIEW
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import REVIEW, Cell, Claim, Hypothesis, Plan, Review
from research_swarm.contracts.outcome import Outcome, Section
from research_swarm.contracts.parts import parts_of
from research_swarm.contracts.points import describe, label
from research_swarm.engine.context import Context
from research_swarm.report import verdicts as table
from research_swarm.report.audit import Audit
from research_swarm.report.numbers import exact
from research_swarm.store import files
from research_swarm.store.handins import load_if_valid
from research_swarm.workflows.reproduce.forecast import forecast
from research_swarm.workflows.reproduce.results_gate import waivers

_MAX_CELLS = 120
_LONGEST = 20_000
"""Characters of one file or diff. A gate is kept in the journal, and nobody reads more at one."""


def reading(context: Context) -> list[Section]:
    """The summaries, and the claims beside their crops."""
    sections = list(file(context, "Overview", OVERVIEW))
    for paper in context.papers.values():
        sections += file(context, f"Summary of {paper.title}", f"summaries/{paper.id}.md")
    claims = claims_of(context)
    rows = [[name, c.text, _value(c), c.quote, c.anchor] for name, c in claims.items()]
    images = [_crop(context, claim.anchor) for claim in claims.values()]
    columns = ["Claim", "Text", "Value", "Quote", "Where"]
    text = "" if rows else "None."
    return [
        *sections,
        Section(title="Claims", text=text, columns=columns, rows=rows, images=images, quote_column="Quote"),
        *(_cells(f"Cells of {name}", claim.cells) for name, claim in claims.items() if claim.cells),
    ]


def plan(context: Context) -> list[Section]:
    """The plan, its requirements, and the hypotheses with their tolerances."""
    sections = list(file(context, "Plan", "plans/plan.md"))
    if (planned := plan_of(context)) is None:
        return sections
    sections += _parts(context, planned)
    rows = [[r.id, r.text, r.source] for r in planned.requirements]
    images = [_crop(context, requirement.source) for requirement in planned.requirements]
    sections.append(Section(title="Requirements", columns=["Id", "Text", "Source"], rows=rows, images=images))
    if rows := [[s.file, ", ".join(s.metrics), ", ".join(s.by), s.repeat or ""] for s in planned.supplied]:
        sections.append(Section(title="Supplied results", columns=["File", "Metrics", "By", "Repeat"], rows=rows))
    if not planned.hypotheses:
        return [
            *sections,
            Section(title="Hypotheses", text="None, so nothing will be measured."),
            forecast(context, planned),
        ]
    claims = claims_of(context)
    rows = [
        [h.id, h.text, table.criterion(h, claims.get(h.cited or "")), h.cited or "", " ".join(waivers(h))]
        for h in planned.hypotheses
    ]
    more = f", and up to {planned.max_seeds} while a verdict is inconclusive" * (
        (planned.max_seeds or 0) > planned.seeds
    )
    text = f"Fixed once you approve. Seeds for each experiment: {planned.seeds}{more}."
    return [
        *sections,
        Section(title="Hypotheses", text=text, columns=["Id", "Text", "Test", "Claim", "Notes"], rows=rows),
        *cells_to_test(planned.hypotheses, claims),
        *_choices(planned),
        forecast(context, planned),
    ]


def cells_to_test(hypotheses: Sequence[Hypothesis], claims: Mapping[str, Claim]) -> Iterator[Section]:
    """For each hypothesis whose target is a table, the cells that it will be judged on."""
    for h in hypotheses:
        if (claim := claims.get(h.target_claim or "")) and claim.cells:
            cells = table.cells_under(h, claim)
            yield _cells(f"{h.id} tests {len(cells)} of the {len(claim.cells)} cells of {h.target_claim}", cells)


def _cells(title: str, cells: Sequence[Cell]) -> Section:
    rows = [[cell.row, cell.column, describe(cell.at), exact(cell.value)] for cell in cells[:_MAX_CELLS]]
    text = f"The first {_MAX_CELLS} of {len(cells):,}." if len(cells) > _MAX_CELLS else ""
    return Section(title=title, text=text, columns=["Row", "Column", "Setting", "Paper"], rows=rows)


def _value(claim: Claim) -> str:
    return f"{len(claim.cells)} cells" if claim.cells else "" if claim.value is None else exact(claim.value)


def _parts(context: Context, planned: Plan) -> Iterator[Section]:
    if len(parts := parts_of(context.objective)) > 1:
        rows = [
            [name, text, "; ".join(planned.answers(name)) or f"Nothing. {planned.reason(name)}".strip()]
            for name, text in parts.items()
        ]
        yield Section(title="What you asked for", columns=["Part", "Text", "Answered by"], rows=rows)


def _choices(planned: Plan) -> Iterator[Section]:
    if rows := [[c.text, f"{c.name} = {label(c.chosen)}", ", ".join(map(label, c.others))] for c in planned.choices]:
        yield Section(title="Open choices", columns=["What is open", "Chosen", "Tried after a miss"], rows=rows)


def code(context: Context) -> list[Section]:
    """The files, and how the linked tests did."""
    sizes = [
        [name, f"{(context.workspace / name).stat().st_size:,}"] for name in files.walk(context.workspace, ["code"])
    ]
    outcomes = context.outcomes or context.run.state.stages[context.stage].outcomes
    rows = []
    for link in trace_of(context).links:
        own = [outcome for outcome in outcomes if outcome.subject == link.requirement]
        linked = [outcome for outcome in own if outcome.data.get("symbol", link.symbol) == link.symbol]
        share = [f"{o.data['noticed']} of {o.data['mutants']}" for o in own if "mutants" in o.data]
        statuses = [_status(linked, LINKED_TESTS), _status(linked, ALTERED_RESULTS)]
        rows.append([link.requirement, link.symbol, *statuses, share[0] if share else "not checked"])
    columns = ["Requirement", "Symbol", "Tests", "Notice an altered result", "Other mutations noticed"]
    sections = [Section(title="Files", purpose="files", columns=["File", "Bytes"], rows=sizes[:200])]
    if audit := Audit.of(context.run, _LONGEST):
        sections = audit.sections()
    missed = "\n".join(str(o) for o in outcomes if o.data.get("noticed") != o.data.get("mutants"))
    return [*sections, Section(title="Linked tests", text=missed, columns=columns, rows=rows)]


def findings(context: Context) -> list[Section]:
    """The review's verdict and findings."""
    if (review := load_if_valid(context.workspace, REVIEW, Review)) is None:
        return list(file(context, "Review", "reviews/review.md"))
    rows = [[finding.severity, finding.where, finding.text] for finding in review.findings]
    text = f"{review.verdict}, {review.score:g} of 10.{'' if rows else ' No findings.'}"
    return [Section(title="Findings", text=text, columns=["Severity", "Where", "Finding"], rows=rows)]


def file(context: Context, title: str, name: str) -> Iterator[Section]:
    try:
        text = _cut(context.read(name).strip())
        yield Section(title=title, text=text, kind="markdown" if name.endswith(".md") else "text")
    except Refusal:
        return


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}\n[{len(text) - _LONGEST:,} characters left out]"


def _crop(context: Context, anchor: str) -> str | None:
    name, _, place = anchor.partition("#")
    part = paper.find(place) if (paper := context.papers.get(name)) else None
    return f"papers/{name}/{part.image}" if part and part.image else None


def _status(outcomes: list[Outcome], check: str) -> str:
    found = {outcome.status for outcome in outcomes if outcome.check == check}
    return "failed" if "failed" in found else "passed" if found == {"passed"} else "not checked"
