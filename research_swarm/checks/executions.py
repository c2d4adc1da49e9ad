"""The engine runs every experiment on every seed, and each gives the metrics that the plan needs.

The outcome of an experiment carries what the later checks build on: `receipts`, and the `metrics`, `seed` and
`seconds` of its first execution.
"""

from collections.abc import Iterator, Sequence

from research_swarm.checks.defect import confirmed_defect, refuse, returns_to_code
from research_swarm.checks.handed_in import earlier, plan_of, repeated, trace_of
from research_swarm.checks.metric_names import metric_problems
from research_swarm.contracts.handins import EXPERIMENTS, PLAN, Experiment, Experiments, Plan
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab import receipts
from research_swarm.lab.batch import Batch
from research_swarm.lab.execution import Job, fresh_copy, try_out
from research_swarm.lab.seeds import TRIAL_SEED, draw_seeds

QUICK_LIMIT_S = 120


def executions(context: Context) -> Iterator[Outcome]:
    experiments, plan = context.load(EXPERIMENTS, Experiments).experiments, plan_of(context)
    if returns_to_code(context):
        yield Outcome.not_checked("Nothing is measured until the defect is mended.")
    elif plan is None:
        yield Outcome.not_checked(f"{PLAN} is missing or invalid, so there is nothing to measure.")
    elif not experiments:
        yield refuse(context, "It lists no experiment, and the plan has hypotheses to test.", EXPERIMENTS)
    elif twice := list(repeated((experiment.name for experiment in experiments), EXPERIMENTS)):
        yield from twice
    elif any(outcome.status != "passed" for outcome in earlier(context, "prepared_data")):
        yield Outcome.not_checked("The experiments cannot run until their data and packages are there.")
    else:
        yield from (_try if context.quick else _measure)(context, plan, experiments)


def _try(context: Context, plan: Plan, experiments: Sequence[Experiment]) -> Iterator[Outcome]:
    written, build = {}, trace_of(context).build_command
    for experiment in experiments:
        if not experiment.quick_command:
            yield Outcome.not_checked("It has no quick_command, so it runs only at the hand-in.", experiment.name)
            continue
        job = Job(experiment.name, experiment.quick_command, TRIAL_SEED, QUICK_LIMIT_S, build)
        done = try_out(context.lab, context.workspace, job)
        if done.error:
            yield refuse(context, f"Its quick_command gave no result: {done.explain()}", experiment.name)
        else:
            written[experiment.name] = [done.metrics]
            seconds, metrics = done.finished.seconds, done.metrics
            yield Outcome.passed(
                "Its quick_command ran.", job.experiment, metrics={**metrics}, seed=job.seed, seconds=seconds
            )
    for name, problem in metric_problems(plan, written, complete=len(written) == len(experiments)):
        yield refuse(context, problem, name)


def _measure(context: Context, plan: Plan, experiments: Sequence[Experiment]) -> Iterator[Outcome]:
    lab, build = context.lab, trace_of(context).build_command
    seeds = draw_seeds(context.run, plan.seeds)
    jobs = {e.name: [Job(e.name, e.command, seed, e.timeout_s, build) for seed in seeds] for e in experiments}

    def problems() -> list[tuple[str, str]]:
        done = {name: [batch.receipts[job] for job in own if job in batch.receipts] for name, own in jobs.items()}
        written = {name: [r.metrics for r in found] for name, found in done.items() if name not in batch.failures}
        return list(metric_problems(plan, written, complete=not batch.failures))

    with fresh_copy(lab, context.workspace) as source:
        batch = Batch(lab, receipts.inputs_of(lab, source), len(seeds) * len(jobs))
        batch.run([own[0] for own in jobs.values()])
        # A repair would supersede every receipt, so the other seeds wait for it, unless none can follow.
        if not (batch.failures or problems()) or context.last_attempt or confirmed_defect(context):
            batch.run([job for own in jobs.values() for job in own[1:]])
    for name, own in jobs.items():
        done = [batch.receipts[job] for job in own if job in batch.receipts]
        if failure := batch.failures.get(name):
            outcome = refuse(context, f"`{failure.command}` gave no result: {receipts.explain(lab.run, failure)}", name)
        else:
            first, message = done[0], f"It ran on {len(done)} of {len(seeds)} seeds."
            outcome = Outcome.passed(message, name, metrics={**first.metrics}, seed=first.seed, seconds=first.seconds)
        outcome.data["receipts"] = [receipt.id for receipt in done]
        yield outcome
    yield from (refuse(context, problem, name) for name, problem in problems())
