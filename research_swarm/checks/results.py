"""Records the results of the executions, with what the checks before this one found."""

from collections.abc import Iterator
from typing import cast

from research_swarm.checks.defect import returns_to_code
from research_swarm.checks.handed_in import earlier, plan_of
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.receipts import load_receipt
from research_swarm.lab.results import RESULTS, compute, record_results


def results(context: Context) -> Iterator[Outcome]:
    """No verdict fails it: a miss is a result."""
    run, plan = context.run, plan_of(context)
    if context.quick or plan is None or returns_to_code(context):
        return
    ids = [id_ for o in earlier(context, "executions") for id_ in cast(list[str], o.data.get("receipts", []))]
    found = compute(plan.hypotheses, run.state.seeds[: plan.seeds], [load_receipt(run, id_) for id_ in ids])
    for outcome in context.outcomes:
        found.repeats |= cast(dict[str, bool], outcome.data.get("repeats", {}))
        if outcome.status == "failed":
            found.problems.append(str(outcome))
    record_results(run, context.stage, found)
    if found.experiments_executed and not found.problems:
        yield Outcome.passed("Every value has a receipt.", RESULTS)
