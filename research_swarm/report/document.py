"""The standard report: the verdicts first, then the argument, then the evidence."""

import json
from functools import partial
from urllib.parse import unquote

import jinja2

from research_swarm.contracts.study import SUMMARY_FIGURE
from research_swarm.report import VALUES, links, markup, page, prose, to_html, to_markdown, verdicts
from research_swarm.report.facts import Facts
from research_swarm.report.maths import mathml
from research_swarm.report.placeholders import exact, number
from research_swarm.report.quoted import Quoted
from research_swarm.store import files
from research_swarm.store.run import Run

_PARTS = {
    "verdicts": "Verdicts",
    "prose": "Report",
    "trace": "From paper to code",
    "review": "Review",
    "limits": "What is not established",
    "sources": "Sources",
    "receipts": "Receipts",
    "run": "The run",
}


def write(run: Run) -> None:
    facts = Facts(run)
    save(facts, html(facts), markdown(facts))


def save(facts: Facts, as_html: str, as_markdown: str) -> None:
    """Writes a report's files with the values in its prose, and journals their hashes."""
    values = json.dumps(prose.values(facts.prose, facts.run), indent=2) + "\n"
    contents = {"report.html": as_html, "report.md": as_markdown, f"workspace/{VALUES}": values}
    for name, content in contents.items():
        files.write(facts.run.root / name, content)
    facts.run.record(contents)


def html(facts: Facts) -> str:
    """The text of `report.html`."""
    values = html_values(facts)
    parts = [
        page.Part(title, page.fragment(f"{name}.html", **values), headed=name not in ("verdicts", "prose"))
        for name, title in _PARTS.items()
    ]
    return page.render(facts.state.objective, parts, facts=facts.header, notices=facts.notices)


def html_values(facts: Facts) -> dict[str, object]:
    """What the HTML templates are given."""
    return _values(facts) | {
        "id": links.element_id,
        "image": partial(page.image, facts.run.workspace),
        "mathml": mathml,
        "as_printed": Quoted(facts.sources.papers, facts.run.workspace).picture,
        "inline": partial(to_html.inline, sources=facts.sources, workspace=facts.run.workspace),
        "render": partial(to_html.to_html, sources=facts.sources, workspace=facts.run.workspace),
    }


def markdown(facts: Facts, template: str = "report.md", **more: object) -> str:
    """The text of `report.md`."""
    environment = jinja2.Environment(
        loader=page.LOADER,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # As HTML is escaped: everything is literal unless it is marked `safe`.
        finalize=lambda value: value if hasattr(value, "__html__") else to_markdown.literal(value),
    )
    render = partial(to_markdown.to_markdown, sources=facts.sources)
    environment.globals["inline"] = partial(to_markdown.inline, sources=facts.sources)
    text = environment.get_template(template).render(_values(facts) | more, render=render, address=to_markdown.address)
    return page.printable(text)


def _values(facts: Facts) -> dict[str, object]:
    tokens = markup.walk(markup.parser().parse(facts.prose))
    shown = {unquote(str(token.attrs["src"])) for token in tokens if token.type == "image"}
    shown.add(SUMMARY_FIGURE)  # the verdict table has the same plots
    return {
        "f": facts,
        "other_figures": {name: path for name, path in facts.sources.figures.items() if name not in shown},
        "number": number,
        "exact": exact,
        "interval": verdicts.interval,
        "place": links.place,
    }
