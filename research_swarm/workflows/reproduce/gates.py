"""What a person is shown at each gate. A stage that failed has a gate too, so any file may be missing."""

from collections.abc import Iterator

from research_swarm.checks.altered_results import ALTERED_RESULTS
from research_swarm.checks.handed_in import claims_of, plan_of, trace_of
from research_swarm.checks.linked_tests import LINKED_TESTS
from research_swarm.checks.overview import OVERVIEW
from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import PLAN, REVIEW, Hypothesis, Plan, Review
from research_swarm.contracts.outcome import Outcome, Section
from research_swarm.engine.context import Context
from research_swarm.report import verdicts as table
from research_swarm.report.placeholders import exact, number
from research_swarm.report.sources import Sources
from research_swarm.store import files
from research_swarm.store.handins import load_if_valid
from research_swarm.store.run import Run

_LONGEST = 20_000
"""Characters of one file or diff. A gate is kept in the journal, and nobody reads more at one."""


def reading(context: Context) -> list[Section]:
    """The summaries, and the claims beside their crops."""
    sections = list(file(context, "Overview", OVERVIEW))
    for paper in context.papers.values():
        sections += file(context, f"Summary of {paper.title}", f"summaries/{paper.id}.md")
    claims = claims_of(context)
    rows = [[name, c.text, "" if c.value is None else exact(c.value), c.quote, c.anchor] for name, c in claims.items()]
    images = [_crop(context, claim.anchor) for claim in claims.values()]
    columns = ["Claim", "Text", "Value", "Quote", "Where"]
    text = "" if rows else "None."
    return [
        *sections,
        Section(title="Claims", text=text, columns=columns, rows=rows, images=images, quote_column="Quote"),
    ]


def plan(context: Context) -> list[Section]:
    """The plan, its requirements, and the hypotheses with their tolerances."""
    sections = list(file(context, "Plan", "plans/plan.md"))
    if (planned := plan_of(context)) is None:
        return sections
    rows = [[r.id, r.text, r.source] for r in planned.requirements]
    images = [_crop(context, requirement.source) for requirement in planned.requirements]
    sections.append(Section(title="Requirements", columns=["Id", "Text", "Source"], rows=rows, images=images))
    if not planned.hypotheses:
        return [*sections, Section(title="Hypotheses", text="None, so nothing will be measured.")]
    rows = [[h.id, h.text, table.criterion(h), h.claim or "", " ".join(waivers(h))] for h in planned.hypotheses]
    text = f"Fixed once you approve. Seeds for each experiment: {planned.seeds}."
    return [
        *sections,
        Section(title="Hypotheses", text=text, columns=["Id", "Text", "Test", "Claim", "Notes"], rows=rows),
        *_changes(context),
    ]


def code(context: Context) -> list[Section]:
    """The files, how the linked tests did, and what changed since the stage's previous round."""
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
    missed = "\n".join(str(o) for o in outcomes if o.data.get("noticed") != o.data.get("mutants"))
    return [*sections, Section(title="Linked tests", text=missed, columns=columns, rows=rows), *_changes(context)]


def verdicts(context: Context) -> list[Section]:
    """The verdict table, every metric, and the figures."""
    if (results := context.run.state.results) is None:
        return [verdict_table(context.run)]
    metrics = [[name, table.with_interval(metric), str(len(metric.values))] for name, metric in results.metrics.items()]
    figures = list(results.figures.values())
    return [
        verdict_table(context.run),
        Section(title="Metrics", columns=["Metric", "Mean (95% interval)", "Seeds"], rows=metrics),
        Section(title="Figures", columns=["File"], rows=[[path] for path in figures], images=[*figures]),
    ]


def verdict_table(run: Run) -> Section:
    """The report's own, as text."""
    if run.state.results is None:
        return Section(title="Verdicts", text="Nothing was measured.")
    rows = []
    for row in table.rows(load_if_valid(run.workspace, PLAN, Plan), run.state, Sources.of(run)):
        h, ours = row.hypothesis, table.with_interval(row.ours) if row.ours else ""
        if row.ours and row.other:
            ours = f"{number(row.ours.mean)} vs {number(row.other.mean)}, difference {row.difference}"
        verdict = row.verdict + " on our setting" * row.on_our_setting
        rows.append([f"{h.id} {h.text}", row.criterion, ours, verdict, " ".join([*row.notes, *waivers(h)])])
    return Section(
        title="Verdicts", columns=["Hypothesis", "Holds if", "Ours (95% interval)", "Verdict", "Notes"], rows=rows
    )


def findings(context: Context) -> list[Section]:
    """The review's verdict and findings."""
    if (review := load_if_valid(context.workspace, REVIEW, Review)) is None:
        return list(file(context, "Review", "reviews/review.md"))
    rows = [[finding.severity, finding.where, finding.text] for finding in review.findings]
    text = f"{review.verdict}, {review.score:g} of 10.{'' if rows else ' No findings.'}"
    return [Section(title="Findings", text=text, columns=["Severity", "Where", "Finding"], rows=rows)]


def _changes(context: Context) -> Iterator[Section]:
    journal, stage = context.run.journal, context.run.state.stages[context.stage]
    began = max((event.seq for event in journal.find(ev.StageStarted) if event.stage == context.stage), default=0)
    before = [event for event in journal.find(ev.Checked) if event.stage == context.stage and event.seq < began]
    if before and stage.snapshot:
        diff = context.run.snapshots.diff(before[-1].snapshot, stage.snapshot, stage.writes, limit=_LONGEST)
        yield Section(title="Changes since the last round", kind="diff", text=diff)


def file(context: Context, title: str, name: str) -> Iterator[Section]:
    try:
        yield Section(title=title, text=_cut(context.read(name).strip()))
    except Refusal:
        return


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}\n[{len(text) - _LONGEST:,} characters left out]"


def _crop(context: Context, anchor: str) -> str | None:
    name, _, label = anchor.partition("#")
    part = paper.find(label) if (paper := context.papers.get(name)) else None
    return f"papers/{name}/{part.image}" if part and part.image else None


def _status(outcomes: list[Outcome], check: str) -> str:
    found = {outcome.status for outcome in outcomes if outcome.check == check}
    return "failed" if "failed" in found else "passed" if found == {"passed"} else "not checked"


def waivers(hypothesis: Hypothesis) -> Iterator[str]:
    if hypothesis.deviation:
        yield f"Deviation: {hypothesis.deviation}"
    if hypothesis.independent:
        yield f"Need not move with our code: {hypothesis.independent}"
    if hypothesis.deterministic:
        yield "Deterministic."
