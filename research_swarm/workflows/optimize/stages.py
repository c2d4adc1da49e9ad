"""A search for a better score: measure the baseline's noise, try candidates, and test the winner on fresh seeds."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Paused, UserError
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.workflow import Stage, Workflow
from research_swarm.engine.context import Context
from research_swarm.lab.queue import recorded_queue
from research_swarm.lab.receipts import load_result
from research_swarm.workflows.optimize import confirmation
from research_swarm.workflows.optimize.audit import verify_search
from research_swarm.workflows.optimize.evaluator import Evaluator, search_lab
from research_swarm.workflows.optimize.manager import Manager, Proposer
from research_swarm.workflows.optimize.setup import Launch
from research_swarm.workflows.optimize.state import BASELINE, SearchState


def measure_baseline(context: Context) -> None:
    with _evaluator(context) as evaluator:
        confirmation.measure_baseline(evaluator.search, evaluator)


def search(context: Context) -> None:
    launch = Launch.model_validate(context.settings.options)
    with _evaluator(context) as evaluator:
        try:
            Manager(evaluator, launch, _proposer(context, evaluator, launch)).run()
        except Paused:
            # The money is gone, but what it bought can be tested for nothing.
            if context.run.state.cost_usd >= context.settings.budget:
                confirmation.conclude(evaluator.search, evaluator)
            raise


def confirm(context: Context) -> None:
    with _evaluator(context) as evaluator:
        confirmation.conclude(evaluator.search, evaluator)


def baseline_scores(context: Context) -> Outcome:
    """Without a baseline no win could be confirmed, and the trials would most likely fail as it does."""
    baseline = SearchState(context.run).trials[BASELINE]
    if baseline.scores:
        return Outcome.passed()
    log = load_result(context.run, baseline.runs[0].receipts[-1]).log_ends(1200)
    return Outcome.failed(f"It failed all {len(baseline.runs)} times, so nothing is searched: {baseline.error}\n{log}")


def publish(context: Context) -> None:
    from research_swarm.workflows.optimize.report import write

    write(context.run)


@contextmanager
def _evaluator(context: Context) -> Iterator[Evaluator]:
    with SearchState(context.run).following() as found:
        owner = se.SearchOwned(pid=os.getpid(), created=psutil.Process().create_time())
        if not found.owner or (found.owner.pid, found.owner.created) != (owner.pid, owner.created):
            context.run.journal.append(owner)
        with recorded_queue(search_lab(context.lab, found), context.stage) as queue:
            yield Evaluator(queue, found)


def _proposer(context: Context, evaluator: Evaluator, launch: Launch) -> Proposer:
    if launch.proposer == "optuna":
        from research_swarm.workflows.optimize.sampler import Sampler

        return Sampler(evaluator.search)
    from research_swarm.workflows.optimize.agent_proposer import AgentProposer

    if evaluator.search.setup.private and context.lab.sandbox.kind == "none" and context.settings.bash != "deny":
        raise UserError("Without a sandbox, the agents' commands could read the private files. Give --bash deny.")
    return AgentProposer(context, evaluator, launch)


WORKFLOW = Workflow(
    "optimize",
    [
        Stage("baseline", run=measure_baseline, checks=[baseline_scores], gate=False),
        Stage("search", run=search, gate=False),
        Stage("confirm", run=confirm, gate=False),
    ],
    revise_from="search",
    publish=publish,
    verify=verify_search,
)
