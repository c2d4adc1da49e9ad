"""What the index holds of one run."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from research_swarm.checks.handed_in import claims_of, plan_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import REVIEW, Review
from research_swarm.contracts.paper import Paper
from research_swarm.report import VALUES
from research_swarm.report.verdicts import Row
from research_swarm.store import handins
from research_swarm.store.run import Run

_NOT_NOTES = ("code/", "experiments/")


@dataclass(frozen=True)
class IndexEntry:
    kind: str
    """`objective`, `paper`, `claim`, `verdict`, `finding` or `text`."""
    title: str
    text: str
    paper: Paper | None = None


def entries_of(run: Run) -> Iterator[IndexEntry]:
    """Only what a stage's approval covers is recalled, and no draft."""
    view = StageView(run=run, stage="")
    approved = {name for stage in run.state.stages.values() if stage.status == "approved" for name in stage.files}
    for request in (run.state.objective, *(event.text for event in run.state.follow_ups)):
        yield IndexEntry("objective", "", request)
    for paper in view.papers.values():
        text = _text(run, f"papers/{paper.id}/{paper.text}")
        yield IndexEntry("paper", f"{paper.title} ({paper.id})", f"{', '.join(paper.authors)} {text}", paper)
    for key, claim in claims_of(view).items():
        yield IndexEntry("claim", key, claim.text)
    yield from _verdicts(view)
    if REVIEW in approved and (review := handins.load_if_valid(run.workspace, REVIEW, Review)):
        yield from (IndexEntry("finding", f"{f.severity}, {f.where}", f.text) for f in review.findings)
    for name in sorted(name for name in approved if name.endswith(".md") and not name.startswith(_NOT_NOTES)):
        yield IndexEntry("text", name, _filled(run, _text(run, name)))


def _verdicts(view: StageView) -> Iterator[IndexEntry]:
    plan, results = plan_of(view), view.run.state.results
    planned = {hypothesis.id: hypothesis for hypothesis in plan.hypotheses} if plan else {}
    for judged in results.hypotheses if results else ():
        if results and (h := planned.get(judged.id)):
            row = Row(h, None, judged, results.metrics.get(h.metric), None)
            title = f"{h.id} {row.qualified}"
            yield IndexEntry("verdict", title, f"{h.text} Holds if {row.criterion}. Measured: {row.measured}.")


def _filled(run: Run, text: str) -> str:
    """With the values that the run's report printed in place of their placeholders."""
    printed: dict[str, object] = {}
    with suppress(ValueError):
        printed = json.loads(_text(run, VALUES)) if "{{" in text else {}
    return re.sub(r"\{\{\s*([^{}]*?)\s*\}\}", lambda found: str(printed.get(found[1], found[0])), text)


def _text(run: Run, name: str) -> str:
    with suppress(Refusal):
        return handins.read(run.workspace, name)
    return ""
