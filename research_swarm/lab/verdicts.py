"""The verdicts on a plan's hypotheses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import Claim, Hypothesis
from research_swarm.contracts.results import Estimate, Judged, JudgedCell, Verdict
from research_swarm.lab import verdict_notes
from research_swarm.lab.comparisons import comparisons, has_cells, is_whole
from research_swarm.lab.decisions import Decision, Rule, surviving
from research_swarm.lab.values import Values

_LATEST = Rule()


def judge(hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim], rule: Rule = _LATEST) -> Judged:
    """With cells, a hypothesis is supported when all of them are, and contradicted when one is."""
    return _judge(hypothesis, values, claims, rule)[0]


def judge_all(
    hypotheses: Sequence[Hypothesis], values: Values, claims: Mapping[str, Claim], rule: Rule = _LATEST
) -> list[Judged]:
    """Where several rest on chance, each says whether its verdict survives a correction for their number."""
    found = [_judge(hypothesis, values, claims, rule) for hypothesis in hypotheses]
    by_chance = [(judged, own) for judged, own in found if any(map(_rests_on_chance, own))]
    if rule.version > 1:
        _correct(by_chance)
    for judged in (judged for judged, _ in by_chance if judged.survives_correction is False):
        judged.caveats.append("not after correction")
    return [judged for judged, _ in found]


def more_seeds_could_settle(hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim], rule: Rule) -> bool:
    judged, decisions = _judge(hypothesis, values, claims, rule)
    open_ones = (one for one in decisions if one.verdict == "inconclusive" and one.decisive)
    return judged.verdict == "inconclusive" and any(s.by_seed for one in open_ones for s in one.comparison.sides)


def _judge(
    hypothesis: Hypothesis, values: Values, claims: Mapping[str, Claim], rule: Rule
) -> tuple[Judged, list[Decision]]:
    try:
        found = comparisons(hypothesis, values, claims)
    except Refusal as refusal:
        return Judged(id=hypothesis.id, verdict="inconclusive", notes=[str(refusal)]), []
    decisions = [Decision(hypothesis, one, values, rule, len(found)) for one in found]
    judged = Judged(id=hypothesis.id, verdict=_together(one.verdict for one in decisions))
    if not has_cells(hypothesis, claims):
        judged.difference = found[0].difference if _is_shown(decisions[0]) else None
    else:
        judged.cells = list(map(_cell, decisions))
        # A hypothesis that needs all its cells is corrected as one. A cell that is read by itself is not.
        if rule.version > 1 and judged.verdict != "supported" and not hypothesis.is_trend:
            cells = zip(judged.cells, decisions, strict=True)
            _correct([(cell, [one]) for cell, one in cells if _rests_on_chance(one)], ("supported",))
    judged.tightest_tolerance = _tightest(decisions) if rule.version > 1 and hypothesis.relation == "approx" else None
    verdict_notes.add(judged, decisions, claims.get(hypothesis.cited or ""))
    judged.cells = list(_trends(hypothesis, judged.cells)) if hypothesis.is_trend else judged.cells
    return judged, decisions


def _together(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return "contradicted" if "contradicted" in found else "supported" if found == {"supported"} else "inconclusive"


def _rests_on_chance(decision: Decision) -> bool:
    return bool(decision.sample and (decision.sample.deviation or decision.is_rate))


def _correct(
    family: Sequence[tuple[Judged | JudgedCell, Sequence[Decision]]],
    verdicts: Sequence[Verdict] = ("supported", "contradicted"),
) -> None:
    def stands(verdict: Verdict, decisions: Sequence[Decision], times: int) -> bool:
        return _together(one.corrected(times) for one in decisions) == verdict

    decided = {n: one for n, one in enumerate(family) if one[0].verdict in verdicts and len(family) > 1}
    found = {*surviving({n: partial(stands, one.verdict, own) for n, (one, own) in decided.items()}, len(family))}
    for place, (one, _) in decided.items():
        one.survives_correction = place in found


def _is_shown(decision: Decision) -> bool:
    return decision.is_whole or (decision.rule.version > 1 and decision.values.has_failures)


def _cell(decision: Decision) -> JudgedCell:
    one, shown = decision.comparison, _is_shown(decision)
    ours = one.ours.metric if one.ours and (shown or is_whole(one.ours, decision.values.seeds)) else None
    difference = one.difference if shown else None
    return JudgedCell(
        at=one.at,
        verdict=decision.verdict,
        **ours.model_dump(include={"mean", "low", "high"}) if ours else {"mean": None},
        diverged=sum(side.values.count(None) for side in one.sides),
        target=one.number,
        difference=difference and Estimate(mean=difference.mean, low=difference.low, high=difference.high),
    )


def _tightest(decisions: Sequence[Decision]) -> float | None:
    needed = []
    for one in decisions:
        scale = abs(one.comparison.number or 0) if one.hypothesis.relative else 1
        if not (interval := one.interval(one.alpha)) or not one.is_whole or not scale:
            return None
        needed += [abs(end - one.comparison.goal) / scale for end in interval]
    return max(needed)


def _trends(hypothesis: Hypothesis, steps: Sequence[JudgedCell]) -> Iterator[JudgedCell]:
    """A cell for each line, with the estimate at its end, and the mean at its start as the target."""
    for at, group in groupby(steps, key=lambda step: {n: v for n, v in step.at.items() if n != hypothesis.along}):
        own = list(group)
        verdict = _together(step.verdict for step in own)
        fields = {"at": at, "verdict": verdict, "target": own[0].target, "difference": None, "steps": own}
        yield own[-1].model_copy(update=fields | {"diverged": max(step.diverged for step in own)})
