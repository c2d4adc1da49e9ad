"""What the rest of a study will take, as ranges with their basis: at the plan's gate, and after the first seed."""

import math
from collections.abc import Mapping, Sequence

from research_swarm.checks.handed_in import claims_of
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import Claim, Hypothesis, Plan
from research_swarm.contracts.outcome import Section
from research_swarm.contracts.points import Selector
from research_swarm.lab.jobs import Job
from research_swarm.lab.receipts import JobResult

_OPEN_VALUES = 5
"""The most values that a coordinate is taken to have, where neither a claim nor a selector lists them."""


def forecast(context: StageView, plan: Plan) -> Section:
    state, most_seeds = context.run.state, max(plan.seeds, plan.max_seeds or 0)
    so_far = max(1, sum(name in state.usage for name in state.stages))
    left = sum(not stage.done for stage in state.stages.values()) - 1
    # At most every later stage is taken twice as long as these, and the rounds repeat three of them.
    turns = left, 2 * (left + 3 * min(1, state.settings.rework_rounds)) + state.settings.follow_up_rounds
    basis = f"{turns[0]} to {turns[1]} more stages' worth of work, at this run's own mean over {so_far}"
    cost, seconds_left = ([mean * count / so_far for count in turns] for mean in (state.cost_usd, state.seconds))
    budget = max(0.0, state.settings.budget - state.cost_usd)
    rows = [
        ["Cost", f"${cost[0]:.2f} to ${cost[1]:.2f} more", f"{basis}; ${budget:.2f} of the budget is left"],
        ["The agents' time", _span(*seconds_left), "the same"],
    ]
    if plan.hypotheses:
        passes = 1 + sum(len(choice.others) for choice in plan.choices)
        points = sum(_points(hypothesis, claims_of(context)) for hypothesis in plan.hypotheses)
        seeds = f"{plan.seeds} seeds" if most_seeds == plan.seeds else f"{plan.seeds} to {most_seeds} seeds"
        again = f", {passes} times over if every alternative is tried" * (passes > 1)
        jobs = f"{plan.seeds:,} to {most_seeds * points * passes:,}"
        rows.append(["Jobs", jobs, f"{seeds}, with one job a seed or one for each of up to {points} points{again}"])
        if seconds := plan.seconds_a_seed:
            span = _span(seconds * plan.seeds / 3 / state.settings.jobs, 3 * seconds * most_seeds * passes)
            rows.append(["Measuring", span, f"a third to three times the planner's guess, {_time(seconds)} a seed"])
        else:
            limit = _time(state.settings.execution_timeout_s)
            rows.append(["Measuring", f"up to {limit} a job", "the limit, since the planner gave no estimate"])
    text = "The time for measuring is estimated again from the first seed's jobs."
    return Section(title="Forecast", text=text * bool(plan.hypotheses), columns=["What", "Range", "Basis"], rows=rows)


def time_left(jobs: Sequence[Job], results: Mapping[Job, JobResult], places: int) -> str:
    """A sentence on the jobs that have no result yet, from the times of those that have."""
    times: dict[str, list[float]] = {}
    for job, result in results.items():
        times.setdefault(job.experiment, []).append(result.receipt.seconds)
    every = [seconds for own in times.values() for seconds in own] or [0.0]
    left = [times.get(job.experiment, every) for job in jobs if job not in results]
    mean = sum(sum(own) / len(own) for own in left) / max(1, min(places, len(left)))
    span = _span(0.7 * mean, 1.5 * mean)
    return f"The other {len(left):,} jobs should take {span}, {places} at a time, going by the first {len(results):,}."


def _points(hypothesis: Hypothesis, claims: Mapping[str, Claim]) -> int:
    if (claim := claims.get(hypothesis.target_claim or "")) and claim.cells:
        return len(claim.cells)
    try:
        listed = Selector.parse(hypothesis.metric).where
    except Refusal:
        return 1
    names = [*hypothesis.each, *filter(None, [hypothesis.along])]
    return len(hypothesis.metrics) * math.prod(len(listed.get(name, ())) or _OPEN_VALUES for name in names)


def _span(least: float, most: float) -> str:
    return f"{_time(least)} to {_time(most)}" if _time(least) != _time(most) else f"about {_time(most)}"


def _time(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
