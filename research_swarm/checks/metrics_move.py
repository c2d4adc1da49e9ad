"""Each value that a hypothesis judges, if it repeats exactly on one seed, is moved by some mutation of `code/`.

None is typed, rests on a typed seed, or is compared with itself under another name.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from research_swarm.checks.defect import refuse
from research_swarm.checks.handed_in import plan_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import listing
from research_swarm.contracts.handins import EXPERIMENTS, Hypothesis
from research_swarm.contracts.outcome import Outcome

_REFUSED = {
    "still": "The metric repeats exactly on one seed, and no mutation of code/ moves it, so it does not measure our "
    "code. Compute it from what the implementation in code/ returns, built from its source; do not type, copy or "
    "simulate it.",
    "typed": "It is the number typed at {}, and no mutation of code/ moves it. Measure it, a baseline too, on the same "
    "data and seed as the rest.",
    "fixed seed": "It is the same on every seed, but changes with the seed at {}, so the seeds are "
    "copies of one draw. Take all that is random from SEED. If code/ gives no way to, hand in a `defect`.",
    "its own target": "It equals {} on every seed, and both come from the same functions given the same arguments. "
    "Measure each side by its own method.",
    "the paper's": "It changes with the paper's own values, which are typed at {}. Measure it without them.",
    "bad quick_command": "Its quick_command must give the same metrics, in small: {}",
}
_NOISY = "Like a timing, it does not repeat exactly, so its dependence on the code cannot be tested."


@dataclass(frozen=True)
class Movement:
    """What mutation showed of one value."""

    metric: str
    point: str
    found: Literal[
        "moves",
        "still",
        "noisy",
        "unknown",
        "bad quick_command",
        "typed",
        "fixed seed",
        "its own target",
        "the paper's",
    ]
    detail: str = ""
    """What moved it, why that is not known, or where the fault lies."""


@dataclass(frozen=True)
class Movements:
    values: Sequence[Movement] = ()
    repeats: Mapping[str, bool] = field(default_factory=dict)
    """Whether a metric came out the same when its jobs were run twice."""
    judged: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    """For each hypothesis, the metric and the point of each value that was to move."""
    untested: Sequence[str] = ()
    """The files of `code/` that the measurement calls, if no link and no test has to do with any."""


def metrics_move(context: StageView) -> Iterator[Outcome]:
    found, plan = context.record(Movements).values, plan_of(context)
    hypotheses = plan.hypotheses if plan else []
    tested = {hypothesis.metric for hypothesis in hypotheses if not hypothesis.independent}
    for hypothesis in (hypothesis for hypothesis in hypotheses if hypothesis.metric not in tested):
        yield Outcome.not_checked(f"Planned not to move with our code: {hypothesis.independent}", hypothesis.metric)
    if untested := context.record(Movements).untested:
        fix = "Measure the linked code, or hand in a `defect` so that the coder tests and links this."
        yield refuse(context, f"They call only {listing(untested)}, which no test imports. {fix}", EXPERIMENTS)
    alike: dict[tuple[str, str, str], list[Movement]] = {}
    for one in found:
        alike.setdefault((one.metric, one.found, one.detail if one.found == "unknown" else ""), []).append(one)
    for (metric, kind, _), group in alike.items():
        total, detail = sum(one.metric == metric for one in found), group[0].detail
        points = listing((f"[{one.point}]" for one in group), 8)
        where = "" if total == 1 else f"At {len(group)} of {total} points, {points}: "
        if kind == "moves":
            where = "" if total == 1 else f" at {len(group)} of {total} points"
            yield Outcome.passed(
                f"It moves{where} when {listing(sorted({one.detail for one in group}), 3)} is mutated.", metric
            )
        elif kind in _REFUSED:
            yield refuse(context, where + _REFUSED[kind].format(detail), metric)
        else:
            why = _NOISY if kind == "noisy" else f"Whether it moves with our code is unknown. {detail}"
            yield Outcome.not_checked(
                f"At all {total} points: {why}" if 1 < total == len(group) else where + why, metric
            )


def why_unchecked(found: Movements, hypothesis: Hypothesis) -> str:
    """A sentence, if some value that the hypothesis judges was not shown to depend on the code."""
    if hypothesis.independent:
        return "Its metric was planned not to move with our code."
    kinds, judged = {(one.metric, one.point): one.found for one in found.values}, found.judged.get(hypothesis.id, ())
    if not (left := [kinds.get(key) for key in judged if kinds.get(key) != "moves"]):
        return ""
    where = f" at {len(left)} of {len(judged)} points" * (len(left) < len(judged))
    why = ": like a timing, it does not repeat" * ({*left} == {"noisy"})
    why += ": the check could not get that far" * ({*left} <= {None, "unknown"})
    return f"Its metric was not shown to depend on our code{where}{why}."
