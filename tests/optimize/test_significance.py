"""A win is confirmed on fresh seeds, and luck is not. The rates are measured in benchmarks/optimize.py."""

import random
import statistics
from types import SimpleNamespace

import pytest
from scipy import stats

from research_swarm.contracts import search as se
from research_swarm.workflows.optimize import significance
from research_swarm.workflows.optimize.setup import Setup
from research_swarm.workflows.optimize.state import Trial
from tests.optimize.kit import Experiment, X
from tests.optimize.simulated import confirmed, simulate


def noise(*key):
    return random.Random(repr(key)).gauss(0, 1)


def test_the_sign_flip_test_agrees_with_scipys():
    gains = [0.3, -1.2, 2.0, 0.0, 0.7, 0.7, -0.1, 1.5, 0.2]
    exact = stats.permutation_test([gains], statistics.fmean, permutation_type="samples", alternative="greater")
    assert significance.sign_flip_p(gains) == pytest.approx(exact.pvalue)


def test_all_the_launches_of_a_search_share_one_chance_of_a_false_win():
    assert sum(significance.level(number) for number in range(1, 10_000)) < 0.02
    assert all(2 ** -significance.seeds_for(number) < significance.level(number) for number in range(1, 100))


@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_a_clear_gain_is_confirmed_and_its_score_is_the_fresh_one(tmp_path, direction, sign):
    (search,) = simulate(tmp_path, lambda x, seed: noise(x, seed) + sign * 8 * (x > 0.3), direction=direction)
    best = search.best
    fresh = [run for run in best.runs if run.purpose == "confirm"]
    assert confirmed(search) and best.reported == statistics.mean(run.score for run in fresh)
    earlier = {run.seed for trial in search.trials.values() for run in trial.runs if run.purpose != "confirm"}
    assert len(fresh) == 12 and not earlier & {run.seed for run in fresh}


def test_pure_noise_is_confirmed_as_often_as_the_level_allows():
    """Each candidate was chosen for a lucky score, as a search would choose it, which must not count for it."""
    draws, seeds, setup = random.Random(0), list(range(significance.seeds_for(1))), Setup(runner="runner.py")

    def trial(number, *chosen_for):
        runs = [se.Scored(trial=number, purpose="search", seed=-1, score=score) for score in chosen_for]
        runs += [se.Scored(trial=number, purpose="confirm", seed=seed, score=draws.gauss(0, 1)) for seed in seeds]
        test = se.ConfirmationStarted(trial=number, seeds=seeds, level=significance.level(1))
        return Trial(SimpleNamespace(trial=number), runs, test)

    searches = (SimpleNamespace(setup=setup, trials={0: trial(0, 0.0), 1: trial(1, -3.0)}) for _ in range(4000))
    wins = sum(significance.judge(search, search.trials[1]).confirmed for search in searches)
    assert 25 <= wins <= 55  # 40 are expected at one in a hundred, and 80 at twice that


def test_launching_again_gives_no_second_test_until_more_is_tried(tmp_path):
    assert [search.tests for search in simulate(tmp_path, lambda x, seed: noise(x, seed) - 9 * x, [12, 0, 0])] == [
        1
    ] * 3


def test_a_candidate_that_pins_a_lucky_seed_is_not_confirmed(tmp_path):
    baseline = iter([1, -1, 0.5, -0.5, 0] * 4)
    (search,) = simulate(tmp_path, lambda x, _: -2.0 if x else next(baseline))
    assert search.best.verdict.p < 0.01 and not confirmed(search) and "ignores SEED" in search.best.verdict.reason


def test_a_stochastic_experiment_that_ignores_the_seed_confirms_nothing(tmp_path):
    (search,) = simulate(tmp_path, lambda x, _: -x, stochastic=True)
    assert search.best.number and not confirmed(search)


def test_a_candidate_that_fails_on_fresh_seeds_gives_way_to_the_next(tmp_path):
    seen = []

    def score(x, _):
        again = x in seen
        seen.append(x)
        return None if again and x and x == max(seen) else -x

    (search,) = simulate(tmp_path, score, [6])
    assert confirmed(search) and search.best.started.params["x"] == sorted(set(seen))[-2]


def test_a_seed_in_the_search_space_is_the_engines(keyless):
    body = 'assert params["seed"] == seed\nreport(random.Random(params["seed"]).gauss(0, 1))'
    mine = Experiment(keyless, body, search_space={**X, "seed": {"low": 0, "high": 999, "default": 0}})
    mine.launch("--max-trials", 10, "--jobs", 2)
    status = mine.status()
    assert status["failed"] == 0 and status["noise"] > 0 and not status["best"]["confirmed"]
