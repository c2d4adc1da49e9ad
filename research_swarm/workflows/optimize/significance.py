"""Tells a gain from luck. Every function here is pure, so that `verify` can work a verdict out again."""

import math
import statistics
from collections.abc import Sequence

from research_swarm.contracts import search as se
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial

FALSE_WINS = 0.02
"""The most that the chance of a false confirmation adds up to, over all the launches of one search."""
STEADY_SEEDS = 3
"""Fresh seeds that suffice while no score has varied."""


def level(number: int) -> float:
    """The level of a search's nth test. The levels sum to `FALSE_WINS`, so launching again and again cannot win."""
    return FALSE_WINS / (number * (number + 1))


def seeds_for(number: int) -> int:
    """The fresh seeds of a search's nth test: more for a stricter one, so that it keeps its power."""
    return min(10 + 2 * number, 20)


def sign_flip_p(gains: Sequence[float]) -> float:
    """The chance of so large a sum if each gain were as likely a loss. Exact, whatever the noise's distribution."""
    import numpy

    sums = numpy.zeros(1)
    for gain in gains:
        sums = numpy.concatenate([sums + gain, sums - gain])
    return float(numpy.mean(sums >= sums[0] - 1e-12 * sum(map(abs, gains))))


def steady(scores: Sequence[float | None]) -> bool:
    """Whether there are scores and all are the same, but for rounding."""
    first = scores[0] if scores else None
    return first is not None and all(s is not None and math.isclose(s, first, rel_tol=1e-12) for s in scores)


def nothing_varies(search: SearchState, trial: Trial) -> bool:
    """Whether neither the trial's score nor the baseline's has varied, as far as the trial's test has got."""
    return all(steady([run.score for run in _until_verdict(one, trial)]) for one in (search.trials[BASELINE], trial))


def judge(search: SearchState, trial: Trial) -> se.ConfirmationEnded:
    """A win on fresh seeds must also hold with the held-out command, if there is one."""
    verdict = on_fresh_seeds(search, trial)
    if verdict.confirmed and search.setup.held_out:
        verdict.confirmed, reason = _on_held_out(search, trial)
        verdict.reason += f" {reason}"
    return verdict


def held_out_scores(search: SearchState, trial: Trial) -> list[list[float | None]]:
    """The trial's and the baseline's, each in the order of the test's seeds."""
    assert trial.test
    found = [{run.seed: run.score for run in one.held_out} for one in (trial, search.trials[BASELINE])]
    return [[scores[seed] for seed in trial.test.seeds if seed in scores] for scores in found]


def _on_held_out(search: SearchState, trial: Trial) -> tuple[bool, str]:
    assert trial.test
    for who, one in (("it", trial), ("the baseline", search.trials[BASELINE])):
        if errors := [run.error for run in one.held_out if run.error and run.seed in trial.test.seeds]:
            return False, f"But with the held-out command {who} failed: {errors[0]}"
    ours, theirs = ([score or 0.0 for score in scores] for scores in held_out_scores(search, trial))
    gains = [0.0 if steady(pair) else search.setup.gain(*pair) for pair in zip(ours, theirs, strict=True)]
    found = f"{statistics.mean(ours):.7g} against the baseline's {statistics.mean(theirs):.7g}"
    if sum(gains) <= 0:
        return False, f"But with the held-out command it scores {found}, so the gain may be overfitting."
    if not (steady(ours) and steady(theirs)) and (p := sign_flip_p(gains)) > trial.test.level:
        return False, f"But its lead with the held-out command, {found}, could be luck (p = {p:.2g})."
    return True, f"It wins with the held-out command too, by {found}."


def on_fresh_seeds(search: SearchState, trial: Trial) -> se.ConfirmationEnded:
    """The verdict from the fresh seeds alone: the scores by which the trial was chosen are partly luck."""
    assert trial.test
    baseline = _until_verdict(search.trials[BASELINE], trial)
    ours, theirs = (
        {run.seed: run.score for run in runs if run.seed in trial.test.seeds and run.score is not None}
        for runs in (trial.runs, baseline)
    )
    errors = [run.error for run in trial.runs if run.seed in trial.test.seeds and run.error]
    # A runner that fails now and then whatever it is given says nothing against this candidate.
    flaky = len({run.score is None for run in baseline}) == 2
    if not ours or (errors and not flaky):
        reason = f"It failed on {len(errors)} of the fresh seeds: {errors[0]}"
        return se.ConfirmationEnded(trial=trial.number, confirmed=False, score=None, baseline=None, reason=reason)
    confirmed, p, reason = _compare(search, trial, [(ours[seed], theirs[seed]) for seed in ours if seed in theirs])
    score, over = statistics.mean(ours.values()), statistics.mean(theirs.values()) if theirs else None
    return se.ConfirmationEnded(trial=trial.number, confirmed=confirmed, score=score, baseline=over, p=p, reason=reason)


def _compare(search: SearchState, trial: Trial, pairs: list[tuple[float, float]]) -> tuple[bool, float | None, str]:
    assert trial.test
    if not pairs:
        return False, None, "The baseline has no score on the fresh seeds, so there is nothing to beat."
    gains = [0.0 if steady(pair) else search.setup.gain(*pair) for pair in pairs]
    seeds, level = f"{len(pairs)} fresh seeds", trial.test.level
    if sum(gains) <= 0:
        return False, None, f"It does not beat the baseline on {seeds}."
    if nothing_varies(search, trial):
        if search.setup.stochastic:
            return False, None, "The experiment is stochastic, yet no score moves with SEED, so luck is not ruled out."
        return True, None, f"It beats the baseline on all {seeds}, and neither score varies with the seed."
    p = sign_flip_p(gains)
    if p > level:
        return False, p, f"Its lead on {seeds} could be luck (p = {p:.2g}, and a win needs {level:.2g})."
    if _could_be_a_fixed_seed(search, trial, pairs):
        return False, p, "Its score ignores SEED, and is no better than the luckiest of so many trials would be."
    return True, p, f"It beats the baseline on {seeds} (p = {p:.2g}, and a win needs {level:.2g})."


def _could_be_a_fixed_seed(search: SearchState, trial: Trial, pairs: list[tuple[float, float]]) -> bool:
    """Whether the candidate may only repeat one lucky draw, so that fresh seeds are no evidence for it."""
    from scipy.special import stdtrit

    assert trial.test
    noise = [run.score for run in _until_verdict(search.trials[BASELINE], trial) if run.score is not None]
    if not steady([ours for ours, _ in pairs]) or steady(noise):
        return False
    draws = sum(other.started.seq < trial.test.seq for other in search.trials.values())
    spread = statistics.stdev(noise) * math.sqrt(1 + 1 / len(noise))
    luckiest = -float(stdtrit(len(noise) - 1, trial.test.level / draws)) * spread
    return search.setup.gain(pairs[0][0], statistics.mean(noise)) <= luckiest


def _until_verdict(one: Trial, judged: Trial) -> list[se.Scored]:
    return [run for run in one.runs if not judged.verdict or run.seq < judged.verdict.seq]
