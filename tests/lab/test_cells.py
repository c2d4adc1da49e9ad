"""Verdicts on tables, orderings and trends."""

import random

from research_swarm.contracts.handins import Claim, Hypothesis
from research_swarm.lab.values import Values
from research_swarm.lab.verdicts import judge
from tests.lab.made_up import job, table

PRINTED = {(64, 1): 0.2, (64, 2): 0.13, (256, 2): 0.06}
CELLS = [{"row": m, "column": f"k = {k}", "at": {"m": m, "k": k}, "value": value} for (m, k), value in PRINTED.items()]
CLAIMS = {"p#C1": Claim(id="C1", text="Errors", quote="Errors", anchor="p#table-1", cells=CELLS)}


def near(value, spread=0.001):
    return [value - spread, value, value + spread]


def judged(values, **fields):
    return judge(Hypothesis(**{"id": "H1", "text": "x", "metric": "x", "relation": "approx"} | fields), values, CLAIMS)


def verdicts(found):
    return {tuple(cell.at.values()): cell.verdict for cell in found.cells}


def test_a_table_is_judged_cell_by_cell_with_a_relative_tolerance():
    values = table({(64, 1): near(0.21), (64, 2): near(0.13, 0.02), (256, 2): near(0.08), (9, 9): near(1)}, "m", "k")
    found = judged(values, each=["m", "k"], target="p#C1", tolerance=0.1, relative=True)
    assert verdicts(found) == {(64, 1): "supported", (64, 2): "inconclusive", (256, 2): "contradicted"}
    assert found.verdict == "contradicted" and [cell.target for cell in found.cells] == [0.2, 0.13, 0.06]
    part = judged(values, metric="x[k=1]", each=["m"], target="p#C1", tolerance=0.1, relative=True)
    assert (part.verdict, verdicts(part)) == ("supported", {(64,): "supported"})


def test_a_cell_that_was_not_measured_is_never_passed_over():
    found = judged(table({(64, 1): near(0.2), (64, 2): near(0.13)}, "m", "k"), target="p#C1", tolerance=0.02)
    assert found.verdict == "inconclusive" and "Not measured at [m=256,k=2]" in found.notes[0]


def test_a_diverged_cell_is_a_result_and_supports_nothing():
    values = table({(64, 1): near(0.2), (64, 2): [0.13, None, 0.13], (256, 2): [None] * 3}, "m", "k")
    found = judged(values, target="p#C1", tolerance=0.02)
    assert verdicts(found) == {(64, 1): "supported", (64, 2): "inconclusive", (256, 2): "contradicted"}
    assert [(cell.mean is None, cell.diverged) for cell in found.cells] == [(False, 0), (True, 1), (True, 3)]


def test_an_ordering_is_paired_by_seed_at_each_point():
    cells = {("adam", 8): [10, 50, 90], ("sgd", 8): [11, 51.1, 90.9], ("adam", 16): near(5), ("sgd", 16): near(4)}
    fields = {"metric": "x[method=adam]", "each": ["width"], "relation": "less", "target": "x[method=sgd]"}
    assert verdicts(judged(table(cells, "method", "width"), **fields)) == {(8,): "supported", (16,): "contradicted"}


def test_a_constant_is_paired_with_every_seed_and_every_point():
    values = table({1: near(1), 2: near(3)}, "m")
    values = Values([*values.jobs, job(4321, {"chance": 2}, experiment="once", once=True)], values.seeds)
    found = judged(values, each=["m"], relation="less", target="chance")
    assert verdicts(found) == {(1,): "supported", (2,): "contradicted"}


def test_a_trend_needs_every_step_in_the_order_of_the_numbers():
    cells = {(100, "a"): near(1), (20, "a"): near(2), (3, "a"): near(3)}
    cells |= {(100, "b"): near(2.5), (20, "b"): near(2), (3, "b"): near(3)}
    found = judged(table(cells, "m", "line"), each=["line"], relation="decreasing", along="m")
    assert verdicts(found) == {("a",): "supported", ("b",): "contradicted"}
    assert [(step.at["m"], step.verdict) for step in found.cells[1].steps] == [(20, "supported"), (100, "contradicted")]
    assert judged(table({3: near(3)}, "m"), relation="decreasing", along="m").verdict == "inconclusive"


def test_names_are_ordered_as_the_selector_lists_them():
    values = table({"sgd": near(3), "adam": near(1), "rms": near(2)}, "method")
    for order, verdict in [
        ("sgd|rms|adam", "supported"),
        ("sgd|adam|rms", "contradicted"),
        ("sgd|new", "inconclusive"),
    ]:
        assert judged(values, metric=f"x[method={order}]", relation="decreasing", along="method").verdict == verdict


def test_many_cells_on_the_boundary_are_not_contradicted_more_often_than_one():
    """Without allowing for the 20 cells, four tables in ten would be."""
    draw = random.Random(0).gauss
    tables = (table({m: [draw(0, 1) for _ in range(5)] for m in range(20)}, "m") for _ in range(100))
    found = [judged(values, each=["m"], relation="less", target=0.0).verdict for values in tables]
    assert found.count("contradicted") <= 6 and "supported" not in found


def test_a_miss_that_many_cells_excuse_names_the_interval_that_decided():
    cells = {m: [0.9, 1.0, 1.1, 1.0, 1.0] for m in range(20)} | {3: [2.0, 2.1, 2.2, 2.1, 2.1]}
    asked = Hypothesis(id="H1", text="Small", metric="x", each=["m"], relation="less", target=2)
    judged = judge(asked, table(cells, "m"), {})
    assert judged.verdict == "inconclusive" and judged.cells[3].low > 2
    assert "one miss among several cells could be chance. It is 1.886 to 2.314." in " ".join(judged.notes)
