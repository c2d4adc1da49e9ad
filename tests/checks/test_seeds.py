"""Seeds that are added, seeds that fail, and what stands beside a verdict in the report and the terminal."""

from research_swarm.engine.verify import results as verify_results
from research_swarm.lab.seeds import draw_seeds
from research_swarm.report.facts import Facts
from research_swarm.workflows.reproduce.results_gate import verdict_table
from tests.checks.checked_run import refusals
from tests.checks.corpus.project import measures, plan

FREE = {"claim": None, "tolerance": None, "relation": "less"}


def seeded(bench, count):
    """Draws the seeds now, so that a script can tell them apart by their place."""
    return f"place = {draw_seeds(bench.run, count)}.index(int(os.environ['SEED']))\n"


def with_max_seeds(target, most):
    planned = plan(seeds=3, target=target, **FREE)
    return {"plans/plan.json": planned["plans/plan.json"] | {"max_seeds": most}}


def test_seeds_are_added_until_the_verdict_is_settled(project):
    bench = project(with_max_seeds(2.2, 24))
    bench.write(measures(seeded(bench, 24) + "metrics = {'error': mean([place % 3])}"))
    assert refusals(bench.check("experiment")) == []
    results = bench.run.state.results
    assert (len(results.seeds), results.looks, results.hypotheses[0].verdict) == (12, [3, 6, 12, 24], "supported")
    assert results.notes[0] == "Seeds were added, from 3 to 12, while a verdict was inconclusive."
    assert not refusals(verify_results(bench.run))
    assert refusals(bench.check("experiment")) == [] and bench.run.state.results == results


def test_no_seeds_are_added_for_a_settled_verdict_or_a_refused_hand_in(project):
    settled = project(with_max_seeds(1000.0, 24))
    refused = project(with_max_seeds(0.5, 24), measures("mean([1])\nmetrics = {'error': rng.random()}"))
    assert not refusals(settled.check("experiment")) and refusals(refused.check("experiment"))
    assert len(settled.run.state.seeds) == len(refused.run.state.seeds) == 3


def test_on_the_last_attempt_a_seed_that_crashes_does_not_stop_the_others(project):
    bench = project(plan(seeds=4, target=100.0, **FREE))
    bench.write(measures(seeded(bench, 4) + "assert place\nmetrics = {'error': mean([place])}"))
    assert "AssertionError" in refusals(bench.check("experiment"))[0]
    outcomes = bench.check("experiment", last_attempt=True)
    results, (judged,) = bench.run.state.results, bench.run.state.results.hypotheses
    assert refusals(outcomes) == [] and results.metrics["error"].values == [1, 2, 3]
    assert (judged.verdict, judged.caveats) == ("inconclusive", ["failed seeds"])
    assert judged.notes == ["The seeds that failed could overturn what the others give: supported."]
    assert results.failures[0].startswith(f"1 of 4 jobs of error failed, at [seed={results.seeds[0]}]")
    assert results.failures in [notice.items for notice in Facts(bench.run).notices]
    assert not refusals(verify_results(bench.run))


def test_an_experiment_that_only_fails_is_given_up_and_refused(project):
    bench = project(plan(seeds=20), measures("raise SystemExit(3)"), jobs=1)
    assert refusals(bench.check("experiment", last_attempt=True))
    assert len(bench.run.state.results.receipts) == 5


def test_a_metric_that_was_not_checked_says_so_beside_its_verdict(project):
    bench = project(plan(seeds=4, tolerance=0.025), mutation_budget_s=0.001)
    assert refusals(bench.check("experiment")) == []
    (row,) = verdict_table(bench.run).rows
    assert row[3] == "supported (metric not checked, weak test)" and "; would meet ± 0.0" in row[2]
