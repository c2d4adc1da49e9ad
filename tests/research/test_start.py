import json
import sys

import pytest

import research_swarm
from research_swarm.lab.results import values_of
from research_swarm.store.run import Run
from tests.harness import Swarm


def test_a_missing_paper_extra_is_said_before_anything_starts(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    with pytest.raises(research_swarm.UserError, match="make setup"):
        research_swarm.run("A goal", workflow="research", runs_dir=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


def test_a_python_program_can_give_sources(tmp_path):
    (tmp_path / "notes.txt").write_text("A die has six faces.")
    stage = research_swarm.Stage("look", run=lambda context: {"text": context.read("sources/S1/text.txt")}, gate=False)
    workflow = research_swarm.Workflow("mine", [stage])
    result = research_swarm.run("A goal", workflow=workflow, sources=tmp_path / "notes.txt", runs_dir=tmp_path / "runs")
    assert result.success and result.state == {"text": "A die has six faces."}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workflow", "research", "--require", "../outside.txt"], "must name a file under the workspace"),
        (["--workflow", "research", "--source", "nowhere.pdf"], "nowhere.pdf"),
        (["--source", "dice.md"], "--source is for"),
    ],
)
def test_bad_input_leaves_no_run(swarm, flags, cause):
    assert cause in swarm.cli("--objective", "A goal", *flags, code=2).stderr
    assert not list(swarm.runs.glob("*")) and not swarm.requests()


def test_the_demo_really_compares_the_classifiers(tmp_path):
    with Swarm(tmp_path) as swarm:
        swarm.cli("demo", "--workflow", "research", "--run-id", "run", "--quiet", code=0)
        with Run(swarm.root) as run:
            values = values_of(run)
        assert not swarm.requests() and not [o for o in swarm.state.outcomes if o.status != "passed"]
    held_out = {at["model"]: series.metric for at, series in values.select("held_out", ["model"])}
    for model in ("svm", "forest", "knn", "logistic"):
        assert held_out[model].mean > 0.94 > held_out["tree"].mean
        assert values.one(f"validation[model={model}]").metric.mean > 0.94
    counts = json.loads((swarm.workspace / "results/confusion_matrices.json").read_text())["svm"]
    assert sum(counts[digit][digit] for digit in range(10)) / 450 == held_out["svm"].values[0]
    assert len(held_out["linear_svm"].values) == len(values.seeds) == 4
    figures = {path.name for path in (swarm.workspace / "figures").iterdir()}
    assert figures == {"confusion_matrices.png", "summary.svg"}
    assert r"\begin{table}" in (swarm.workspace / "writing/main.tex").read_text()
    assert "Figures: 3." in (swarm.workspace / "artifacts/build_log.txt").read_text()
