"""What a person is shown of the results: the report's own verdicts, tables and plots."""

from collections.abc import Iterator

from research_swarm.contracts.handins import Hypothesis
from research_swarm.contracts.outcome import Section
from research_swarm.engine.context import Context
from research_swarm.report import verdicts as table
from research_swarm.report.exhibits.gallery import plots, save_plots
from research_swarm.report.exhibits.of_hypothesis import hypothesis_table
from research_swarm.report.exhibits.table import ResultTable
from research_swarm.report.numbers import number
from research_swarm.report.overview import overview
from research_swarm.report.sources import Sources
from research_swarm.store.run import Run

_MAX_ROWS, _MAX_FIGURES = 200, 24


def verdicts(context: Context) -> list[Section]:
    """The verdict table, each hypothesis's cells, every metric, and the figures."""
    run, sources = context.run, Sources.of(context.run)
    if (results := run.state.results) is None:
        return [verdict_table(run)]
    found, metrics = sources.run_values, overview(sources.run_values)
    tables = {h.id: own for h in found.hypotheses if (own := hypothesis_table(h, found))}
    sections = [_section(f"{id}: {own.title}", own) for id, own in tables.items()]
    shown = {key for own in tables.values() for key in own.series}
    sections += [_section(m.table.title, m.table) for m in metrics if m.table and not m.table.series <= shown]
    flat = [
        [name + " (supplied)" * one.supplied, table.with_interval(one), str(len(one.values))]
        for name, one in results.metrics.items()
    ]
    added = [one for one in sources.gallery.added_to("") if not isinstance(one.exhibit, ResultTable)]
    save_plots(run, drawn := list(plots(one.exhibit for one in added)))
    figures = [[f"{one.caption} {plot.note}", plot.path] for one, plot in zip(added, drawn, strict=True)]
    figures += [[name + sources.figure_note(name), path] for name, path in results.figures.items()][:_MAX_FIGURES]
    return [
        verdict_table(run),
        *sections,
        Section(title="Metrics", columns=["Metric", "Mean (95% interval)", "Seeds"], rows=flat[:_MAX_ROWS]),
        Section(title="Coordinates", columns=["Metric", "Measured at"], rows=[[m.name, m.spans] for m in metrics]),
        Section(
            title="Figures", kind="figures", columns=["Figure", "File"], rows=figures, images=[f[1] for f in figures]
        ),
    ]


def verdict_table(run: Run) -> Section:
    """The report's own, as text."""
    if run.state.results is None:
        return Section(title="Verdicts", text="Nothing was measured.")
    rows, sources = [], Sources.of(run)
    for row in table.rows(sources.run_values.plan, run.state, sources):
        h, ours = row.hypothesis, row.measured
        if row.ours and row.other and not row.cells:
            ours = f"{number(row.ours.mean)} vs {number(row.other.mean)}, difference {row.difference}"
        ours += f"; {row.tightest}" * bool(row.tightest)
        rows.append([f"{h.id} {h.text}", row.criterion, ours, row.qualified, " ".join([*row.notes, *waivers(h)])])
    columns = [
        "Hypothesis",
        "Holds if",
        f"{'Mean' if run.state.results.supplied else 'Ours'} (95% interval)",
        "Verdict",
        "Notes",
    ]
    return Section(title="Verdicts", text=" ".join(run.state.results.notes), columns=columns, rows=rows)


def waivers(hypothesis: Hypothesis) -> Iterator[str]:
    if hypothesis.deviation:
        yield f"Deviation: {hypothesis.deviation}"
    if hypothesis.independent:
        yield f"Need not move with our code: {hypothesis.independent}"
    if hypothesis.one_run:
        yield "The paper's value is one run."
    if hypothesis.trials > 1:
        yield f"{hypothesis.trials:,} trials a seed."
    if hypothesis.deterministic:
        yield "Deterministic."


def _section(title: str, results: ResultTable) -> Section:
    columns, *rows = results.as_text()
    return Section(title=title, text=results.note, columns=columns, rows=rows)
