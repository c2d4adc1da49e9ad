"""Takes hand-ins through the real checks of the `reproduce` workflow, journalled as the engine does, with no model."""

import json
from dataclasses import dataclass, field
from functools import cache
from textwrap import dedent

from research_swarm.contracts import events as ev
from research_swarm.contracts.paper import Anchor
from research_swarm.contracts.settings import Settings
from research_swarm.engine.checking import run_checks
from research_swarm.engine.context import Context
from research_swarm.lab.lab import Lab
from research_swarm.lab.sandbox import find_sandbox
from research_swarm.papers import find_papers, ingest, stored
from research_swarm.papers.labels import Reading
from research_swarm.store import files
from research_swarm.store.run import start
from research_swarm.workflows.reproduce.stages import reproduce

PAGES = [
    "Averages of uniform numbers\n1 The estimator\nThe mean of n draws is their sum divided by n. (1)\n"
    "We ﬁnd that it is an efﬁcient, well-\nbehaved estimator, with a relative error of 5.8% at 100 draws.",
    "Table 1: Error by sample size\n10 0.091\n100 0.029\nThe bias is −0.002, and the variance is 8.3 × 10−4.",
    "",
]
sandbox = cache(find_sandbox)


@dataclass
class Case:
    """A hand-in for one stage: files that replace those of the small honest project, or remove them (None)."""

    name: str
    stage: str
    files: dict = field(default_factory=dict)
    says: str = ""
    """Words that its refusal must have."""


class CheckedRun:
    def __init__(self, folder, *projects, paper=None, objective="Estimate the mean.", **settings):
        settings = Settings(**settings)
        self.run = start(folder / "run", objective, settings)
        self.lab = Lab(self.run, sandbox())
        self.stages = {stage.name: stage for stage in reproduce(settings).stages}
        names = list(self.stages)
        self.run.journal.append(ev.StagesDeclared(after={name: names[:n][-1:] for n, name in enumerate(names)}))
        if paper:
            ingest(find_papers([str(paper)], folder), self.run.workspace / "papers")
        else:
            self._add_paper()
        self.run.record(["workspace/papers"])
        for project in projects:
            self.write(project)

    def _add_paper(self):
        folder = self.run.workspace / "papers/mean"
        folder.mkdir(parents=True)
        anchors = [Anchor(id="eq-1", page=1), Anchor(id="table-1", page=2, image="table-1.png")]
        paper = stored.write(Reading(title="Averages", pages=PAGES, anchors=anchors, pages_without_text=[3]), folder)
        stored.save(paper.model_copy(update={"id": "mean"}), folder)

    def write(self, project):
        for name, content in project.items():
            if content is None:
                (self.run.workspace / name).unlink(missing_ok=True)
            else:
                files.write(
                    self.run.workspace / name, dedent(content) if isinstance(content, str) else json.dumps(content)
                )

    def context(self, stage, **options):
        loop = self.stages[stage].loop
        return Context(run=self.run, stage=stage, lab=self.lab, can_loop=bool(loop and loop.limit), **options)

    def check(self, name, **options):
        """The stage's outcomes. Unless they are `quick`, they are journalled."""
        stage = self.stages[name]
        if options.get("quick"):
            return run_checks(stage, self.context(name, **options))
        if self.run.state.stages[name].status != "running":
            self.run.journal.append(ev.StageStarted(stage=name, writes=stage.paths))
        return self._checked(name, run_checks(stage, self.context(name, **options)))

    def approve(self, *names):
        """Approves stages, without running the checks of those that were not checked."""
        for name in names:
            if self.run.state.stages[name].status != "running":
                self.run.journal.append(ev.StageStarted(stage=name, writes=self.stages[name].paths))
                self._checked(name, [])
            self.run.journal.append(ev.StageApproved(stage=name, by="user"))

    def _checked(self, name, outcomes):
        hashes = files.hashes(self.run.workspace, self.stages[name].paths)
        self.run.journal.append(
            ev.Checked(stage=name, outcomes=outcomes, snapshot=self.run.snapshot(name), files=hashes)
        )
        return outcomes


def refusals(outcomes):
    return [str(outcome) for outcome in outcomes if outcome.status == "failed"]


def unchecked(outcomes):
    return [str(outcome) for outcome in outcomes if outcome.status == "not checked"]
