"""Both ends of a search: the baseline's noise, and the test of one candidate against it on seeds new to both."""

import statistics

from research_swarm.contracts import search as se
from research_swarm.workflows.optimize import significance
from research_swarm.workflows.optimize.evaluator import Evaluator
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial

BASELINE_SEEDS = 5
SHORTLIST, SHORTLIST_SEEDS = 4, 3
MAX_TESTS = 3
"""The candidates that one launch tests. A further one is tested only if the one before it failed on a fresh seed."""


def measure_baseline(search: SearchState, evaluator: Evaluator) -> None:
    journal = search.run.journal
    if BASELINE not in search.trials:
        journal.append(
            se.TrialStarted(
                trial=BASELINE,
                parent=BASELINE,
                kind="params",
                author="engine",
                title="The baseline",
                params=search.setup.defaults,
                snapshot=search.prepared.snapshot,
                code=search.prepared.code,
                seed=evaluator.draw(1)[0],
            )
        )
    baseline = search.trials[BASELINE]
    evaluator.decide_on_private(baseline)
    missing = BASELINE_SEEDS - len(baseline.runs)
    evaluator.measure([(baseline, seed) for seed in evaluator.draw(missing)], "baseline")


def conclude(search: SearchState, evaluator: Evaluator) -> None:
    unfinished = [trial for trial in search.trials.values() if trial.test and not trial.verdict]
    for trial in unfinished:
        _test(search, evaluator, trial)
    for _ in range(MAX_TESTS):
        if not (shortlist := _shortlist(search, evaluator)):
            break
        _test(search, evaluator, challenger := shortlist[0][0], _why_first(shortlist))
        if challenger.reported is not None:
            break
    search.run.journal.append(se.WinnerChosen(trial=winner.number if (winner := _incumbent(search)) else None))


def _incumbent(search: SearchState) -> Trial | None:
    """The best tested trial, a confirmed one before any other; failing that, the baseline."""
    tested = [(t.verdict.confirmed, search.setup.gain(t.verdict.score, 0), t.number) for t in search.trials.values()
              if t.verdict and t.verdict.score is not None]  # fmt: skip
    if tested:
        return search.trials[max(tested)[-1]]
    return None if search.baseline is None else search.trials[BASELINE]


def _shortlist(search: SearchState, evaluator: Evaluator) -> list[list[Trial]]:
    """The few best candidates, ranked again on more seeds, since the best noisy score is often the luckiest."""
    incumbent = _incumbent(search)
    # Until more is tried there is no second test, so a launch that adds nothing changes nothing.
    last_trial = max((t.runs[0].seq for t in search.trials.values() if t.runs and t.number != BASELINE), default=0)
    if incumbent and incumbent.verdict and incumbent.verdict.seq > last_trial:
        return []
    shortlist = _ranked(search)[:SHORTLIST]
    if len(shortlist) > 1 and not significance.steady(search.trials[BASELINE].scores):
        seeds = evaluator.draw(SHORTLIST_SEEDS)
        work = [(same[0], seed) for same in shortlist for seed in seeds[sum(len(t.runs) for t in same) - 1 :]]
        if work:
            numbers = ", ".join(str(same[0].number) for same in shortlist)
            search.run.notice(f"The best scores may be luck, so trials {numbers} are compared on more seeds.")
        evaluator.measure(work, "shortlist")
        shortlist = _ranked(search, shortlist) or _ranked(search)[:SHORTLIST]
    return shortlist


def _why_first(shortlist: list[list[Trial]]) -> str:
    means = []
    for same in shortlist:
        scores = [score for trial in same for score in trial.scores]
        seeds = "one seed" if len(scores) == 1 else f"{len(scores)} seeds"
        means.append(f"trial {same[0].number} has {statistics.fmean(scores):.7g} on {seeds}")
    lead = "has the best mean" if len(shortlist) > 1 else "alone is ahead"
    return f"Of the untested candidates, it {lead}: {'; '.join(means)}."


def _ranked(search: SearchState, among: list[list[Trial]] | None = None) -> list[list[Trial]]:
    """The untested candidates that look better than the incumbent, best first, each as the trials that ran it."""
    incumbent, baseline = _incumbent(search), search.trials[BASELINE]
    bar = incumbent.reported if incumbent and incumbent.verdict and incumbent.verdict.confirmed else search.baseline
    flaky = 0 < len(baseline.scores) < len(baseline.runs)
    found = []
    for same in search.same.values() if among is None else among:
        scored = [trial for trial in same if trial.score is not None]
        failed = not flaky and any(run.error and run.receipts for trial in same for run in trial.runs)
        if scored and not failed and not any(trial is baseline or trial.test for trial in same):
            mean = statistics.fmean(score for trial in scored for score in trial.scores)
            if bar is None or (search.setup.gain(mean, bar) > 0 and not significance.steady([mean, bar])):
                found.append((search.setup.gain(mean, 0), scored))
    return [scored for _, scored in sorted(found, key=lambda pair: -pair[0])]


def _test(search: SearchState, evaluator: Evaluator, trial: Trial, reason: str = "") -> None:
    journal, number = search.run.journal, search.tests + 1
    test = trial.test or journal.append(
        se.ConfirmationStarted(
            trial=trial.number,
            seeds=evaluator.draw(significance.seeds_for(number)),
            level=significance.level(number),
            reason=reason,
        )
    )
    for seeds in (test.seeds[: significance.STEADY_SEEDS], test.seeds):
        pairs = [(one, seed) for seed in seeds for one in (trial, search.trials[BASELINE])]
        evaluator.measure([(one, seed) for one, seed in pairs if all(run.seed != seed for run in one.runs)], "confirm")
        if significance.nothing_varies(search, trial):
            break
    if search.setup.held_out and significance.on_fresh_seeds(search, trial).confirmed:
        for seeds in (test.seeds[: significance.STEADY_SEEDS], test.seeds):
            pairs = [(one, seed) for seed in seeds for one in (trial, search.trials[BASELINE])]
            evaluator.measure([(t, seed) for t, seed in pairs if all(r.seed != seed for r in t.held_out)], "held-out")
            if all(map(significance.steady, significance.held_out_scores(search, trial))):
                break
    journal.append(significance.judge(search, trial))
