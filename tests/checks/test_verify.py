import json
import shutil

import pytest

from research_swarm.contracts import events as ev
from research_swarm.engine.verify import verify
from research_swarm.report import publish
from research_swarm.store import files
from research_swarm.store.run import Run
from tests.checks.checked_run import CheckedRun, refusals, sandbox, unchecked
from tests.checks.corpus import PROJECT
from tests.checks.corpus.project import HYPOTHESIS, MEASURE, script
from tests.harness import needs_sandbox

TIMED = {"id": "H2", "text": "Time", "metric": "seconds", "relation": "less", "target": 1e12}
EXTRAS = """
    metrics["seconds"] = time.perf_counter()
    metrics["zone"] = len(os.environ.get("TZ", ""))
    metrics["seconds"] += 1e13 * (os.environ.get("TZ") == "Slow")
    open(os.environ["OUT_DIR"] + "/errors.svg", "w").write('<svg xmlns="http://www.w3.org/2000/svg"/>')
"""


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    plan = {"plans/plan.json": PROJECT["plans/plan.json"] | {"hypotheses": [HYPOTHESIS, TIMED]}}
    bench = CheckedRun(tmp_path_factory.mktemp("delivered"), PROJECT, plan, script(MEASURE + EXTRAS))
    with bench.run as run:
        (run.data / "points.csv").write_text("1,2\n")
        bench.approve("read", "plan", "code")
        assert refusals(bench.check("experiment")) == []
        bench.approve("experiment", "review", "deliver")
        publish(run)
        run.journal.append(ev.RunStopped(status="completed"))
    return run.root


@pytest.fixture
def copy(delivered, tmp_path):
    """As an archive leaves it: elsewhere, with no environment and no empty folder."""
    names = [name for name in files.walk(delivered) if not name.startswith(".state/env")]
    files.copy(delivered, names, tmp_path / "sent here")
    with Run(tmp_path / "sent here") as run:
        yield run


@needs_sandbox
def test_a_copy_verifies_and_reruns_and_is_left_untouched(copy):
    before = files.hashes(copy.root)
    assert {outcome.status for outcome in verify(copy, rerun=False, sandbox=None)} == {"passed"}
    outcomes = verify(copy, rerun=True, sandbox=None)
    assert refusals(outcomes) == []
    assert [reason.partition(":")[0] for reason in unchecked(outcomes)] == ["seconds"]
    assert "error: It matches on all 2 seeds." in map(str, outcomes)
    assert files.differences(before, files.hashes(copy.root)) in ([], [".state/journal.db-shm"])


@pytest.mark.parametrize("remove", [False, True])
@pytest.mark.parametrize(
    "pattern",
    [
        "report.html",
        "report.md",
        "data/points.csv",
        "workspace/code/average.py",
        "workspace/papers/mean/text.txt",
        "workspace/papers/mean/paper.json",
        "workspace/plans/plan.json",
        "workspace/summaries/mean.claims.json",
        "workspace/writing/report.md",
        "workspace/results/results.json",
        "workspace/results/report_values.json",
        "workspace/results/receipts/*.json",
        "workspace/results/receipts/*/stdout.txt",
        "workspace/results/receipts/*/out/metrics.json",
        "workspace/results/receipts/*/out/errors.svg",
    ],
)
def test_a_changed_or_removed_file_is_named(copy, pattern, remove):
    path = next(copy.root.glob(pattern))
    path.unlink() if remove else path.write_text(path.read_text() + "0")
    name = path.relative_to(copy.root).as_posix().removeprefix("workspace/")
    assert any(name in refusal for refusal in refusals(verify(copy, rerun=True, sandbox=None)))


@pytest.mark.parametrize("name", ["data/more.csv", "workspace/code/more.py", "workspace/results/receipts/more.json"])
def test_an_added_file_is_named(copy, name):
    (copy.root / name).write_text("{}")
    assert refusals(verify(copy, rerun=False, sandbox=None))[0].startswith(name)


def test_what_a_system_or_an_editor_leaves_is_no_difference(copy):
    for folder in ("data", "workspace/code", "workspace/results/receipts"):
        for name in ("._average.py", "Thumbs.db", "average.py~", ".average.py.swp", "a.py:Zone.Identifier"):
            (copy.root / folder / name).write_bytes(b"\0\5")
    assert refusals(verify(copy, rerun=False, sandbox=None)) == []


def test_an_edited_objective_is_named(copy):
    (copy.root / "goal.md").write_text("Something easier.")
    (refusal,) = refusals(verify(copy, rerun=False, sandbox=None))
    assert refusal.startswith("goal.md")


def test_a_number_changed_in_the_journal_too_does_not_follow_from_the_receipts(copy):
    results = copy.state.results.model_copy(deep=True)
    results.metrics["error"].mean = 0.5
    copy.journal.append(ev.Measured(stage="experiment", results=results))
    (copy.workspace / "results/results.json").write_text(results.model_dump_json())
    first, second = refusals(verify(copy, rerun=False, sandbox=None))
    assert "metrics.error.mean is 0.5" in first and "report_values.json" in second


def test_an_edited_verdict_is_named(copy):
    file = copy.workspace / "results/results.json"
    results = json.loads(file.read_text())
    results["hypotheses"][1]["verdict"] = "contradicted"
    file.write_text(json.dumps(results))
    (refusal,) = refusals(verify(copy, rerun=False, sandbox=None))
    assert "hypotheses[1].verdict is 'contradicted', not 'supported'" in refusal


def test_a_rerun_finds_a_repeatable_metric_that_differs_and_a_verdict_that_changes(copy, monkeypatch):
    monkeypatch.setenv("TZ", "Slow")
    metric, verdict = refusals(verify(copy, rerun=True, sandbox=sandbox()))
    assert "zone was" in metric and "receipts/error-" in metric
    assert "H2 was supported, and is now contradicted" in verdict


def test_an_unfinished_run_is_not_called_verified(project):
    bench = project()
    shutil.rmtree(bench.run.data)
    outcomes = verify(bench.run, rerun=True, sandbox=None)
    assert refusals(outcomes) == [] and "unfinished" in unchecked(outcomes)[0]
