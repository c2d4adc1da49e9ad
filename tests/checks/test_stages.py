"""What the checks do beyond passing or refusing: dropping, looping, trying out, and coping with overrides."""

import json

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Refusal
from research_swarm.engine.revision import revision
from research_swarm.lab.sandbox import Sandbox
from research_swarm.store import files
from tests.checks.checked_run import refusals, unchecked
from tests.checks.corpus import PROJECT
from tests.checks.corpus.project import CLAIM, MEASURE, checked_by, experiments, plan, review, script, source
from tests.harness import needs_sandbox

DEFECT = {"text": "It divides by zero.", "command": "python -c 'import average; average.mean([])'"}


def loop(bench, stage, outcomes):
    return bench.stages[stage].loop.when(bench.context(stage, outcomes=outcomes))


def test_the_last_attempt_drops_refused_claims_and_goes_on_listing_them(project):
    invented = CLAIM | {"id": "C2", "text": "Invented", "quote": "It is perfect."}
    bench = project({"summaries/mean.claims.json": {"claims": [CLAIM, invented]}})
    assert refusals(bench.check("read", quick=True, last_attempt=True))
    for outcomes in (bench.check("read", last_attempt=True), bench.check("read")):
        assert refusals(outcomes) == []
        assert [outcome.data["dropped"] for outcome in outcomes if "dropped" in outcome.data] == [invented]
    assert json.loads((bench.run.workspace / "summaries/mean.claims.json").read_text()) == {"claims": [CLAIM]}


def test_the_share_of_mutations_tells_a_thorough_test_from_a_thin_one(project):
    code = source(
        "def mean(values):\n    if len(values) == 0:\n        return 0.0\n    return sum(values) / len(values)\n"
    )
    shares = []
    for test in ("assert mean([5]) == 5", "assert mean([]) == 0 and mean([5]) == 5 and mean([1, 3]) == 2"):
        bench = project(code, checked_by(test))
        shares += [(o.subject, o.data) for o in bench.check("code") if o.check == "mutation_share"]
    missed = "average.py:3: `0.0` to `1.0`\naverage.py:4: `sum(values) / len(values)` to `sum(values) * len(values)`"
    assert shares == [
        ("R1", {"noticed": 2, "mutants": 4, "unnoticed": missed}),
        ("R1", {"noticed": 4, "mutants": 4, "unnoticed": ""}),
    ]
    assert bench.stages["code"].show(bench.context("code"))[1].rows == [
        ["R1", "average.py::mean", "passed", "passed", "4 of 4"]
    ]


def test_past_the_budget_mutation_is_not_checked(project):
    bench = project(
        checked_by("mean([1])"),
        script("import average\naverage.mean([1])\nmetrics = {'error': 1}"),
        mutation_budget_s=0,
    )
    for stage in ("code", "experiment"):
        outcomes = bench.check(stage)
        assert refusals(outcomes) == [] and "budget" in unchecked(outcomes)[0]


def test_trying_the_checks_records_nothing_and_uses_a_seed_of_its_own(project):
    quick = experiments("error", first={"command": "exit 1", "quick_command": "python experiments/error.py"})
    bench = project(quick)
    before = bench.run.state.seq, files.hashes(bench.run.workspace)
    outcomes = bench.check("experiment", quick=True)
    assert [outcome.status for outcome in outcomes] == ["passed"] * 5
    assert (bench.run.state.seq, files.hashes(bench.run.workspace)) == before
    assert bench.run.state.seeds == []


def test_a_slow_experiment_is_mutated_in_small(project, monkeypatch):
    monkeypatch.setattr("research_swarm.workflows.reproduce.movements.FAST_S", 0)
    bench = project(experiments("error", first={"quick_command": "exit 3"}))
    assert "quick_command must give the same metrics" in refusals(bench.check("experiment"))[0]
    bench.write(experiments("error", first={"quick_command": "python experiments/error.py"}))
    assert [o.status for o in bench.check("experiment") if o.check == "metrics_move"] == ["passed"]


def test_a_confirmed_defect_returns_to_the_coder_before_anything_is_measured(project):
    bench = project(experiments("error", defect=DEFECT))
    outcomes = bench.check("experiment")
    assert refusals(outcomes) == [] and bench.run.state.results is None
    (fix,) = loop(bench, "experiment", outcomes)
    assert DEFECT["text"] in fix and "ZeroDivisionError" in fix


def test_with_the_rounds_spent_what_can_be_measured_is(project):
    broken = script("import average\naverage.mean([])", "broken")
    bench = project(broken, experiments("error", "broken", defect=DEFECT), rework_rounds=0)
    outcomes = bench.check("experiment")
    results = bench.run.state.results
    assert refusals(outcomes) == [] and loop(bench, "experiment", outcomes)
    assert len(results.metrics["error"].values) == 2
    assert (results.experiments_executed, results.exit_code) == (False, 1)


def test_refused_results_say_that_they_were(project):
    bench = project(script("metrics = {'error': 0.058}"))
    assert refusals(bench.check("experiment")) == bench.run.state.results.problems != []


def test_only_serious_findings_of_a_review_that_is_not_pass_return(project):
    assert loop(project(review("NEEDS_CHANGES", "minor")), "review", []) == []
    assert loop(project(review("FAIL", "critical")), "review", []) == [
        "critical, code/average.py:2: An empty list divides by zero."
    ]


def test_no_hypotheses_skip_the_experiments(project):
    bench = project()
    skip = bench.stages["experiment"].skip
    assert skip(bench.context("experiment")) is None
    bench.write({"plans/plan.json": PROJECT["plans/plan.json"] | {"hypotheses": []}})
    assert "no hypotheses" in skip(bench.context("experiment"))


@needs_sandbox
def test_data_is_fetched_once_with_leave_and_is_then_read_only(project):
    fetch = 'cat "$DATA_DIR/mine.txt" > "$DATA_DIR/fetched.txt"; echo spoilt > "$DATA_DIR/mine.txt"; true'
    reads = "metrics['size'] = len(open(os.environ['DATA_DIR'] + '/fetched.txt').read())"
    writes = "metrics['writable'] = int(os.access(os.environ['DATA_DIR'], os.W_OK))"
    bench = project(script(f"{MEASURE}    {reads}\n    {writes}"), experiments("error", prepare_command=fetch))
    (bench.run.data / "mine.txt").write_text("12345")

    def refuse(command):
        raise Refusal("The user said no.")

    bench.lab.permit = refuse
    assert refusals(bench.check("experiment")) == ["The user said no."]
    asked = []
    bench.lab.permit = asked.append
    assert refusals(bench.check("experiment")) == refusals(bench.check("experiment")) == []
    assert asked == [f"{fetch}  # with network"]
    assert [bench.run.state.results.metrics[name].mean for name in ("size", "writable")] == [5, 0]
    assert (bench.run.data / "mine.txt").read_text() == "12345"


@pytest.mark.parametrize("broken", [None, "{"])
@pytest.mark.parametrize("name", [name for name in PROJECT if name.endswith(".json")])
def test_checks_and_gates_cope_with_an_overridden_hand_in(project, name, broken):
    bench = project({name: broken}, mutation_budget_s=0)
    stages = list(bench.stages.values())
    first = next(place for place, stage in enumerate(stages) if files.is_under(name, stage.paths))
    (refusal,) = refusals(bench.check(stages[first].name))
    assert refusal.startswith(f"{name} {'is not valid' if broken else 'does not exist'}")
    # What cites a claim or a value that is now gone is refused. Every other stage works with what there is.
    citing = {"summaries/mean.claims.json": ["plan", "deliver"], "code/trace.json": [], "reviews/review.json": []}
    refused = [stage.name for stage in stages[first + 1 :] if refusals(bench.check(stage.name))]
    assert refused == citing.get(name, ["deliver"]) + ["deliver"] * (first == 4)
    for stage in stages[first:-1]:
        assert stage.show(bench.context(stage.name)) or stage.name == "read"
        assert not stage.loop or loop(bench, stage.name, []) == []


def test_gates_show_crops_tolerances_verdicts_and_changes(project):
    bench = project(plan(source="mean#table-1", deviation="Fewer trials."))

    def show(stage):
        return {section.title: section for section in bench.stages[stage].show(bench.context(stage))}

    assert show("read")["Claims"].rows[0][:3] == ["mean#C1", "Relative error", "0.058"]
    assert show("plan")["Requirements"].images == ["papers/mean/table-1.png"]
    assert "error = 0.058 ± 0.025" in show("plan")["Hypotheses"].rows[0]
    bench.approve("code")
    bench.check("experiment")
    assert "on our setting" in show("experiment")["Verdicts"].rows[0][3]
    bench.run.journal.append(ev.StageReopened(stage="code", cause="revise", feedback=["Say more."]))
    bench.write({"code/USAGE.md": "More."})
    bench.approve("code")
    feedback, changes = revision(bench.run, "code")
    assert feedback.text == "Say more." and "+More." in changes.text


def test_the_checks_also_run_where_there_is_no_sandbox(project):
    bench = project(no_sandbox=True)
    bench.lab.sandbox = Sandbox("none")
    assert {outcome.status for outcome in [*bench.check("code"), *bench.check("experiment")]} == {"passed"}
