import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from research_swarm.contracts.handins import Hypothesis
from research_swarm.lab.statistics import compare, summarize
from research_swarm.lab.verdicts import judge
from tests.lab.made_up import flat

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
numbers = st.integers(-(10**5), 10**5).map(lambda n: n / 100)
samples = st.lists(numbers, min_size=2, max_size=30).filter(lambda values: len(set(values)) > 1)


def judged(values, relation="approx", target=1.0, other=(), **fields):
    hypothesis = Hypothesis(id="H1", text="x", metric="x", relation=relation, target=target, **fields)
    return judge(hypothesis, flat(x=values, y=other), {})


@seeded
@given(samples)
def test_the_interval_is_scipys(values):
    metric, expected = summarize(values), stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert (metric.low, metric.high) == pytest.approx(tuple(expected), abs=1e-8)


@seeded
@given(samples, numbers, st.sampled_from(["less", "greater"]))
def test_a_bound_is_a_one_sided_t_test(values, target, relation):
    p = stats.ttest_1samp(values, target, alternative=relation).pvalue
    assume(abs(abs(p - 0.5) - 0.475) > 1e-9)
    expected = "supported" if p < 0.025 else "contradicted" if p > 0.975 else "inconclusive"
    assert judged(values, relation, target).verdict == expected


@seeded
@given(samples, numbers, numbers.map(abs))
def test_approx_is_two_one_sided_t_tests(values, target, tolerance):
    above = stats.ttest_1samp(values, target - tolerance, alternative="greater").pvalue
    below = stats.ttest_1samp(values, target + tolerance, alternative="less").pvalue
    worst = max(above, below)
    assume(abs(abs(worst - 0.5) - 0.475) > 1e-9)
    expected = "supported" if worst < 0.025 else "contradicted" if worst > 0.975 else "inconclusive"
    assert judged(values, target=target, tolerance=tolerance).verdict == expected


@seeded
@given(st.lists(st.tuples(numbers, numbers), min_size=2, max_size=30))
def test_two_metrics_are_paired_by_seed(pairs):
    assume(len({round(a - b, 6) for a, b in pairs}) > 1)
    ours, theirs = zip(*pairs, strict=True)
    difference = judged(ours, "less", "y", theirs).difference
    expected = stats.ttest_rel(ours, theirs).confidence_interval(0.95)
    assert (difference.low, difference.high) == pytest.approx(tuple(expected), abs=1e-8)


def test_pairing_sees_a_small_gain_under_much_noise():
    assert judged([10, 50, 90], "less", "y", [11, 51.1, 90.9]).verdict == "supported"


def test_one_seed_is_inconclusive_unless_deterministic():
    assert judged([1.0], tolerance=0.1).verdict == "inconclusive"
    assert judged([1.0], tolerance=0.1, deterministic=True).verdict == "supported"
    assert judged([2.0], tolerance=0.1, deterministic=True).verdict == "contradicted"


def test_edges_are_read_as_decimals():
    assert compare(0.06, 0.07, "approx", 0.065, 0.005) == "supported"
    assert compare(1, 1, "less", 1) == compare(1, 1, "greater", 1) == "contradicted"
    assert judged([0.1] * 3, target=0.1, tolerance=0).verdict == "supported"


def test_notes():
    assert "never varies" in judged([1.0, 1.0], tolerance=0.1).notes[0]
    assert "another unit" in judged([6.4, 6.6], target=0.065, tolerance=0.01).notes[0]
    assert judged([0.001, 0.002], "less").notes == []
    assert judged([1, 2], "less", "y").notes == ["Not measured. There is no metric y. There are: x."]


def test_an_inconclusive_mean_says_when_one_seed_dominates_or_the_target_is_an_ordinary_draw():
    (note,) = judged([4.9, 5.0, 5.1, 5.0, 114.5], target=5.122, tolerance=0.25).notes
    assert note == "One seed, at 114.5, dominates the mean; the other 4 lie between 4.9 and 5.1."
    (note,) = judged([5, 1200, 1900, 2600, 4235], target=2526.9, tolerance=500).notes
    assert note == "The target lies among the seeds' own values, which run from 5 to 4235."
