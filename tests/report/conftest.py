"""A delivered run of the sample paper, put together without a model. Its metrics are fixtures, chosen for the tests."""

import json
import shutil
from pathlib import Path

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.handins import PLAN, Plan
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.results import Receipt
from research_swarm.contracts.settings import Settings
from research_swarm.demo import objective_of
from research_swarm.lab.receipts import JobResult
from research_swarm.lab.results import VALUES_CSV, compute, record_results
from research_swarm.lab.values import Values
from research_swarm.lab.values_file import write_values
from research_swarm.papers import find_papers, ingest
from research_swarm.report import publish
from research_swarm.report.sources import Sources
from research_swarm.store import files
from research_swarm.store.run import Run, start

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "research_swarm/demo/reproduce"
MEANS = {"best_10": 0.4, "half_10": 0.375, "best_100": 0.37, "half_100": 0.35}
SUCCESS = {(10, "best"): 0.4, (20, "best"): 0.385, (50, "best"): 0.375, (100, "best"): 0.37}
SUCCESS |= {(10, "half"): 0.375, (20, "half"): 0.36, (50, "half"): 0.35, (100, "half"): 0.25}
PARTS_REPORT = """# The rule holds

It wins {{success[n=10,rule=best]:.0%}} of small searches.

## O1: The rule

It is in `secretary.py`.

## O2: The table

One cell is far off.

{{table success rows=n columns=rule}}

## O3: Late cutoffs

They lose.

{{plot won x=rejected xlabel="Rejected (%)" ylabel="Share won"}}
"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><script>fetch("/svg")</script></svg>'


class Delivered:
    """A run, with the ways in which the tests change it."""

    def __init__(self, run):
        self.run = run

    def write(self, name, text):
        files.write(self.run.workspace / name, text)

    def edit(self, name, change):
        data = json.loads((self.run.workspace / name).read_text())
        change(data)
        self.write(name, json.dumps(data))

    def finish(self, stage, *outcomes, by="checks", summary="Done."):
        for event in (
            ev.StageStarted(stage=stage),
            ev.TurnEnded(stage=stage, summary=summary),
            ev.Checked(stage=stage, outcomes=list(outcomes), snapshot="0" * 40, files={}),
            ev.StageApproved(stage=stage, by=by),
        ):
            self.run.journal.append(event)

    def execute(self, seed, metrics, *, error=None, log="", sandbox="bubblewrap", **params):
        name = f"simulate-{self.run.state.seq}"
        folder = f"results/receipts/{name}"
        self.write(f"{folder}/stdout.txt", log)
        self.write(f"{folder}/out/cutoffs.svg", SVG)
        receipt = Receipt(
            id=name, key=name, experiment="simulate", command="python experiments/simulate.py", seed=seed,
            snapshot="a" * 40, code_hash="b" * 64, data_hash="c" * 64, packages={"numpy": "2.4"},
            machine={"cores": "2"}, sandbox=sandbox, exit_code=int(bool(error)), error=error,
            started_at="2026-01-01T00:00:00+00:00", seconds=0.3, metrics=metrics, params=params,
            logs=files.hashes(self.run.workspace, [f"{folder}/stdout.txt"]),
            outputs=files.hashes(self.run.workspace, [f"{folder}/out"]),
        )  # fmt: skip
        self.write(f"{folder}.json", receipt.model_dump_json())
        self.run.journal.append(ev.Executed(receipt=name, key=name, sha256="", experiment="simulate", ok=not error))
        return receipt

    def measure(self, *, spread=0.001, log="", sandbox="bubblewrap", **means):
        receipts = [
            self.execute(
                seed, {n: m + (seed - 3) * spread for n, m in (MEANS | means).items()}, log=log, sandbox=sandbox
            )
            for seed in range(1, 6)
        ]
        self.judge(receipts)

    def judge(self, receipts):
        plan = Plan.model_validate_json((self.run.workspace / "plans/plan.json").read_text())
        values = Values([JobResult(receipt, self.run.workspace) for receipt in receipts], range(1, 6))
        results = compute(plan.hypotheses, Sources.of(self.run).claims, values)
        write_values(values.jobs, self.run.workspace / VALUES_CSV)
        results.values_sha256 = files.sha256(self.run.workspace / VALUES_CSV)
        record_results(self.run, "experiment", results)

    def publish(self):
        publish(self.run)
        return (self.run.root / "report.html").read_text(), (self.run.root / "report.md").read_text()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Shared, so only for tests that change nothing."""
    with start(
        tmp_path_factory.mktemp("sample"), "Reproduce Table 1 of the secretary problem by simulation.", Settings()
    ) as run:
        ingest(find_papers([str(ROOT / "input/week_1/secretary.pdf")], ROOT), run.workspace / "papers")
        files.copy(DEMO, ["summaries", "plans", "code", "experiments", "reviews"], run.workspace)
        files.copy(Path(__file__).with_name("flat"), ["summaries", "plans", "writing"], run.workspace)
        stages = ["read", "plan", "code", "experiment", "review", "deliver"]
        run.journal.append(ev.StagesDeclared(after={name: stages[:i][-1:] for i, name in enumerate(stages)}))
        made = Delivered(run)
        for stage in stages:
            made.finish(stage, *[Outcome.passed("It notices 3 of 4.", "R2", noticed=3, mutants=4)] * (stage == "code"))
        made.measure()
        spent = {"usd": 1.25, "input_tokens": 12345, "output_tokens": 678}
        run.journal.append(ev.Spent(agent="a", role="coder", stage="code", model="opus", **spent))
        yield run


@pytest.fixture
def delivered(sample, tmp_path):
    with Run(shutil.copytree(sample.root, tmp_path / "run")) as run:
        yield Delivered(run)


@pytest.fixture(scope="session")
def grid_sample(sample, tmp_path_factory):
    """The demo's objective, plan and claims. One cell misses the paper's, and one point of a curve diverges."""
    with Run(shutil.copytree(sample.root, tmp_path_factory.mktemp("grid") / "run")) as run:
        made = Delivered(run)
        files.copy(DEMO, ["summaries", "plans"], run.workspace)
        made.write("writing/report.md", PARTS_REPORT)
        run.journal.append(ev.RunStarted(run_id="run", objective=objective_of("reproduce"), settings=Settings()))
        stages = list(sample.state.stages)
        run.journal.append(ev.StagesDeclared(after={name: stages[:i][-1:] for i, name in enumerate(stages)}))
        for stage in stages:
            made.finish(stage)
        covered = [Outcome.passed(subject="O1", part="O1")]
        run.journal.append(ev.Checked(stage="plan", outcomes=covered, snapshot="0" * 40, files={PLAN: ""}))
        cells = [({"n": n, "rule": rule}, "success", mean) for (n, rule), mean in SUCCESS.items()]
        cells += [({"n": 10, "rejected": r}, "won", (100 - r) / 140) for r in (50, 60, 70, 80, 90)]
        cells += [({"n": 10, "rejected": 95}, "won", None)]
        made.judge(
            [
                made.execute(seed, {metric: mean and mean + (seed - 3) / 1000}, **point)
                for point, metric, mean in cells
                for seed in range(1, 6)
            ]
        )
        yield run


@pytest.fixture
def tabled(grid_sample, tmp_path):
    with Run(shutil.copytree(grid_sample.root, tmp_path / "run")) as run:
        yield Delivered(run)


@pytest.fixture
def bare(tmp_path):
    """A user's own graph: no paper, plan, results or prose."""
    with start(tmp_path, "Count the words.", Settings(workflow="mine")) as run:
        run.journal.append(ev.StagesDeclared(after={"count": []}))
        yield Delivered(run)


@pytest.fixture
def hostile(delivered):
    """A run in which every text from a user, paper, model or program tries to be markup."""
    attack = "<img src=/x onerror=alert(1)><script>alert(2)</script> \x1b[2J | [go](/x) ![](/x) ``` </pre> INERT"
    run = delivered.run

    def spoil(key, *fields):
        return lambda data: [item.update(dict.fromkeys(fields, attack)) for item in data[key]]

    run.journal.append(ev.RunStarted(run_id="run", objective=attack * 4, settings=Settings()))
    delivered.edit("papers/secretary/paper.json", lambda paper: paper.update(title=attack, authors=[attack]))
    delivered.edit("summaries/secretary.claims.json", spoil("claims", "text", "quote"))
    delivered.edit("plans/plan.json", spoil("hypotheses", "text", "deviation"))
    delivered.edit("plans/plan.json", spoil("requirements", "text"))
    delivered.edit("reviews/review.json", spoil("findings", "text", "where"))
    delivered.write("code/secretary.py", f"def choose():\n    return {attack!r}\n")
    delivered.execute(9, {}, error=attack, log=attack)
    delivered.measure(log=attack, **{'"><b>x': 1.0})
    delivered.finish("code", Outcome.not_checked(attack, attack), Outcome.failed(attack), by="override")
    run.journal.append(ev.LoopLeft(stage="review", open_findings=[attack]))
    formulas = r"$\text{<img src=/x onerror=alert(3)>}$ $\href{javascript:alert(4)}{x}$ $\style{background:url(/x)}{x}$"
    prose = f'# {attack}\n\n{attack}\n\n{formulas}\n\n![" onload="alert(5)](cutoffs.svg) [a](javascript:alert(6))'
    prose += f'\n\n<https://example.org> {{{{"><b>x}}}} [@secretary, <b>] [@<b>]\n\n````{attack}\n{attack}\n````'
    delivered.write("writing/report.md", prose)
    delivered.write("reviews/review.md", prose)
    return delivered
