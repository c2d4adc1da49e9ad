"""The picture of a search: every score, the best so far, and the baseline's noise."""

from markupsafe import Markup

from research_swarm.report import page
from research_swarm.workflows.optimize import summary
from research_swarm.workflows.optimize.state import BASELINE, SearchState

_LEFT, _RIGHT, _TOP, _BOTTOM = 84, 860, 14, 290
_TICKS = 5


def staircase(search: SearchState) -> Markup:
    trials = [trial for trial in search.trials.values() if trial.number != BASELINE and trial.runs]
    scores = [trial.score for trial in trials if trial.score is not None]
    band, best = summary.band(search), search.best
    baseline = sum(band) / 2 if band else None
    fresh = best.verdict.score if best and best.verdict else None
    if not scores and not band:
        return Markup()
    # The worst quarter would flatten the rest, so it is drawn at the edge.
    ranked = sorted(scores, key=lambda score: -search.setup.gain(score, 0))
    shown = [*ranked[: len(ranked) - len(ranked) // 4], *band, *([] if fresh is None else [fresh])]
    margin = (max(shown) - min(shown)) * 0.06 or abs(shown[0]) * 0.05 or 1.0
    low, high, last = min(shown) - margin, max(shown) + margin, max((trial.number for trial in trials), default=1)

    def x(number: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT - 40) * number / last, 1)

    def y(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (min(max(score, low), high) - low) / (high - low), 1)

    record, steps = baseline, "" if baseline is None else f"M{_LEFT} {y(baseline)}"
    for trial in trials:
        if trial.score is not None and (record is None or search.setup.gain(trial.score, record) > 0):
            record = trial.score
            steps += f"H{x(trial.number)}V{y(record)}" if steps else f"M{x(trial.number)} {y(record)}"
    levels = [low + margin + (high - low - 2 * margin) * tick / (_TICKS - 1) for tick in range(_TICKS)]
    return page.fragment(
        "optimize/templates/staircase.html",
        box={"left": _LEFT, "right": _RIGHT, "bottom": _BOTTOM},
        metric=search.setup.primary_metric,
        direction=search.setup.direction,
        levels={y(level): f"{level:.5g}" for level in levels},
        numbers={x(number): number for number in {round(last * tick / _TICKS) for tick in range(_TICKS + 1)}},
        band=baseline is not None and {"top": y(band[1]), "bottom": y(band[0]), "middle": y(baseline)},
        dots=[(x(t.number), y(t.score), t.number, low <= t.score <= high) for t in trials if t.score is not None],
        failures=[(x(trial.number), trial.number) for trial in trials if trial.score is None],
        dominated=bool(summary.baseline_caution(search)),
        steps=f"{steps}H{x(last)}",
        fresh=None if fresh is None else y(fresh),
    )
