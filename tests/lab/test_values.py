"""Selectors, and the series that they pick."""

import csv
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.points import Selector, label, named, unlabel
from research_swarm.lab.outputs import read_rows
from research_swarm.lab.values import Values
from research_swarm.lab.values_file import write_values
from tests.lab.made_up import job, table

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
words = st.from_regex(r"[a-z][a-z0-9_+-]{0,8}", fullmatch=True)
numbers = st.integers(-(10**18), 10**18) | st.floats(-1e30, 1e30)


@seeded
@given(numbers)
def test_a_number_has_one_label_however_it_is_written(number):
    assert label(label(number)) == label(number)
    assert math.isclose(float(label(number)), number, rel_tol=1e-11)
    if abs(number) > 1e-99:
        assert label(f" {number!r} ") == label(number) == label(unlabel(label(number)))


def test_labels_that_people_would_call_equal_are():
    assert {label(value) for value in (0.1, "1e-1", ".10", 0.3 - 0.2)} == {"0.1"}
    assert {label(value) for value in (64, 64.0, "064", "6.4e1")} == {"64"}
    assert [label(value) for value in (True, "True", None, [0.9, 1])] == ["true", "true", "null", "[0.9, 1]"]


@seeded
@given(words, st.dictionaries(words, words | numbers, max_size=4))
def test_a_selector_reads_back_as_the_point_that_it_was_written_from(metric, point):
    selector = Selector.parse(named(metric, point))
    assert (selector.metric, selector.fixed) == (metric, {name: label(value) for name, value in point.items()})
    assert selector.admits(point)


@seeded
@given(st.text("ab[]=,| 1", max_size=12))
def test_any_text_is_a_selector_or_is_refused(text):
    try:
        assert all(name and values for name, values in Selector.parse(text).where.items())
    except Refusal as refusal:
        assert "is not a selector" in str(refusal)


@seeded
@given(st.dictionaries(st.tuples(st.integers(-5, 200), words), st.tuples(st.integers(), st.integers()), min_size=1))
def test_a_selection_gives_each_point_its_own_values_in_order(cells):
    cells = {point: [float(value % 1000) for value in values] for point, values in cells.items()}
    found = [
        ((at["m"], at["kind"]), series.values) for at, series in table(cells, "m", "kind").select("x", ["m", "kind"])
    ]
    assert dict(found) == cells and len(found) == len(cells)
    assert [m for (m, _), _ in found] == sorted(m for m, _ in cells)


@pytest.fixture
def curves(tmp_path):
    """Two methods on two seeds. sgd stops an epoch sooner, and only adam also has a final loss."""

    def run(seed, method, epochs, final):
        rows = [{"epoch": epoch, "loss": 10 * seed + epoch, "method": method} for epoch in range(1, epochs + 1)]
        return job(seed, final, params={"method": method}, by=["epoch"], rows=rows, root=tmp_path, experiment="train")

    jobs = [run(seed, "sgd", 2, {}) for seed in (1, 2)] + [run(seed, "adam", 3, {"loss": -seed}) for seed in (1, 2)]
    return Values([job(99, {"loss": 7}, experiment="tune", once=True, params={"lr": 0.1}), *jobs], [1, 2])


def test_nothing_is_averaged_over_a_coordinate_in_silence(curves):
    with pytest.raises(Refusal, match=r"differ in epoch \(1, 2\)\. Select one, as by epoch=2"):
        curves.one("loss[method=sgd]")
    assert curves.one("loss[method=sgd, epoch=2.0]").values == [12, 22]


def test_a_value_with_no_further_coordinate_wins_over_its_curve(curves):
    assert curves.one("loss[method=adam]").values == [-1, -2]


def test_last_is_each_jobs_own(curves):
    assert curves.select("loss[epoch=last]", ["method"]).numbers.tolist() == [[12, 22], [13, 23]]


def test_a_selector_takes_several_values_and_an_experiment(curves):
    assert curves.select("loss[method=adam,epoch=3|1]", ["epoch"]).points == [("1",), ("3",)]
    tuned = curves.one("loss[experiment=tune]")
    assert (tuned.once, tuned.values) == (True, [7])


def test_what_is_not_there_is_explained_by_what_is(curves):
    assert curves.one("loss[method=rms]") is curves.one("los") is curves.one("loss[depth=1]") is None
    assert curves.why_none("loss[method=rms]", {}) == "loss has no value at method=rms. Its method is: sgd, adam."
    assert curves.why_none("loss", {"depth": 1}) == "loss has no coordinate depth. It has: lr, method, epoch."


def test_a_released_metrics_name_is_never_read_as_a_selector():
    assert Values([job(1, {"acc[k=5]": 0.5})], [1]).one("acc[k=5]").values == [0.5]


def test_values_csv_has_a_row_a_value(tmp_path):
    rows = [{"epoch": 1, "loss": float("nan"), "acc": 0.5}]
    first = job(5, {"size": 3}, params={"lr": 1e-1}, by=["epoch"], rows=rows, root=tmp_path)
    write_values([first], tmp_path / "values.csv")
    assert list(csv.reader((tmp_path / "values.csv").read_text().splitlines())) == [
        ["experiment", "metric", "lr", "epoch", "seed", "value", "receipt", "kind"],
        ["e", "size", "0.1", "", "5", "3.0", first.receipt.id, "planned"],
        ["e", "loss", "0.1", "1", "5", "nan", first.receipt.id, "planned"],
        ["e", "acc", "0.1", "1", "5", "0.5", first.receipt.id, "planned"],
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"epoch": 1, "x": 1}\n{"x": 2}', "line 2, lacks 'epoch'"),
        ('{"epoch": 1, "x": 1}\n{"epoch": 1.0, "x": 2}', "gives x at epoch=1 again"),
        ('{"epoch": 1, "split": "test", "x": 1}', "belongs in `by`"),
        ('{"epoch": 1, "m": 3, "x": 1}', "the job's m is 2"),
        ("epoch,x\n1,2", "line 1, is not one JSON object"),
        ("[1, 2]", "line 1, is not one JSON object"),
    ],
)
def test_rows_that_cannot_be_read_are_refused_by_line(tmp_path, text, says):
    (tmp_path / "rows.jsonl").write_text(text)
    with pytest.raises(Refusal, match=says):
        read_rows(tmp_path, {"m": 2}, ["epoch"], resumed=False)


def test_rows_may_share_a_point_and_be_saved_as_on_windows(tmp_path):
    (tmp_path / "rows.jsonl").write_bytes(b'\xef\xbb\xbf{"epoch": 1, "a": 1}\r\n\r\n{"epoch": 1, "b": null}\r\n')
    assert list(read_rows(tmp_path, {}, ["epoch"], resumed=False)) == [({"epoch": "1"}, {"a": 1, "b": None})]
