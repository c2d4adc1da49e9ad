"""Each hypothesis tests the claim that it cites, and could come out false."""

import math
from collections.abc import Iterator, Mapping

from research_swarm.checks.handed_in import claims_of, listing, repeated
from research_swarm.checks.view import StageView
from research_swarm.contracts.handins import PLAN, Claim, Hypothesis, Plan
from research_swarm.contracts.outcome import Outcome

_OR_DEVIATE = "or, if our setting differs from the paper's, say how in `deviation`."


def hypotheses(context: StageView) -> Iterator[Outcome]:
    yield from testable(context, context.load(PLAN, Plan).hypotheses, PLAN)


def testable(context: StageView, planned: list[Hypothesis], file: str) -> Iterator[Outcome]:
    claims = claims_of(context)
    yield from repeated((hypothesis.id for hypothesis in planned), file)
    for hypothesis in planned:
        claim = claims.get(hypothesis.claim or "")
        if problems := list(_problems(hypothesis, claims)):
            yield Outcome.failed(" ".join(problems), hypothesis.id)
        elif claim and claim.value is None and not isinstance(hypothesis.target, str) and not hypothesis.deviation:
            yield Outcome.not_checked(f"{hypothesis.claim} has no value to compare the target with.", hypothesis.id)
        else:
            yield Outcome.passed(subject=hypothesis.id)


def _problems(hypothesis: Hypothesis, claims: Mapping[str, Claim]) -> Iterator[str]:
    target, tolerance, claim = hypothesis.target, hypothesis.tolerance, claims.get(hypothesis.claim or "")
    if hypothesis.claim and not claim:
        yield f"The claim {hypothesis.claim} is unknown. Cite one of these, or none: {listing(claims)}."
    if hypothesis.relation == "approx" and tolerance is None:
        yield "The relation approx needs a `tolerance`, in the metric's own unit."
    if target == hypothesis.metric:
        yield "It compares a metric with itself. The target is a number or another metric."
    if isinstance(target, str) or hypothesis.deviation:
        return
    if claim and claim.value is not None and not math.isclose(target, claim.value, rel_tol=1e-9):
        yield (
            f"The target {target:.12g} is not the value of {hypothesis.claim}, {claim.value:.12g}. "
            f"Use that value and measure in its unit {_OR_DEVIATE}"
        )
    if tolerance and target and tolerance > abs(target) / 2:
        yield (
            f"The tolerance {tolerance:g} is over half the target {target:g}, so almost any result would meet it. "
            f"Make it at most {abs(target) / 2:g} {_OR_DEVIATE}"
        )
