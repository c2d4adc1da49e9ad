"""The experiments call into `code/`.

It is the real command that is watched, not the quick one; the first call ends it, so this costs little.
"""

import shutil
import time
from collections.abc import Iterator
from dataclasses import replace

from research_swarm.checks.defect import refuse
from research_swarm.checks.handed_in import earlier, plan_of, trace_of
from research_swarm.checks.mutation.mutants import Mutant
from research_swarm.checks.mutation.runs import probe, watchers
from research_swarm.checks.symbols import is_python
from research_swarm.contracts.handins import EXPERIMENTS, Experiments
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.execution import Job, execute, fresh_copy
from research_swarm.lab.seeds import TRIAL_SEED

_FIX = "Import the implementation from code/ and measure what it returns; do not copy it or type its results."
_LEAST_S = 20
"""Whether the code is called at all is worth knowing even where mutation is given no time."""


def calls_code(context: Context) -> Iterator[Outcome]:
    ran = {outcome.subject: outcome for outcome in earlier(context, "executions", "passed")}
    experiments, build = context.load(EXPERIMENTS, Experiments).experiments, trace_of(context).build_command
    deadline, tripwires = (
        time.monotonic() + max(_LEAST_S, context.settings.mutation_budget_s),
        watchers(context, "stop"),
    )
    calls: dict[str, bool | None] = {}
    for experiment in (experiment for experiment in experiments if experiment.name in ran):
        command = (context.quick and experiment.quick_command) or experiment.command
        job = Job(experiment.name, command, TRIAL_SEED, max(1, deadline - time.monotonic()), build)
        calls[job.experiment] = _calls(context, job, tripwires)
        if calls[job.experiment]:
            yield Outcome.passed("It calls into code/.", job.experiment)
        elif calls[job.experiment] is None:
            yield Outcome.not_checked("Watched for calls into code/, it did not run to the end.", job.experiment)
    idle = [name for name, called in calls.items() if called is False]
    if idle and len(idle) == len(experiments):
        yield refuse(context, f"The experiments never call into code/. {_FIX}", EXPERIMENTS)
        return
    # One experiment may be a baseline that needs none of our code, but not the one that a hypothesis is about.
    unrelated = {metric for name in idle for metric in metrics_of(ran[name])}
    for hypothesis in plan.hypotheses if (plan := plan_of(context)) else []:
        if not hypothesis.independent and unrelated.issuperset(hypothesis.metrics):
            yield refuse(context, f"The experiment that writes it never calls into code/. {_FIX}", hypothesis.metric)


def metrics_of(execution: Outcome) -> dict[str, float]:
    """Those of an experiment's first execution."""
    found = execution.data["metrics"]
    assert isinstance(found, dict)
    return {name: value for name, value in found.items() if isinstance(value, int | float)}


def _calls(context: Context, job: Job, tripwires: list[Mutant]) -> bool | None:
    other_languages = not all(map(is_python, trace_of(context).links))
    if tripwires or not other_languages:
        probed = probe(context, job, tripwires)
        if probed.called or not other_languages:
            return True if probed.called else None if probed.execution.error else False
    # A call into another language cannot be watched, but an experiment that makes one cannot do without the code.
    with fresh_copy(context.lab, context.workspace) as copy, context.lab.scratch() as out:
        shutil.rmtree(copy / "code", ignore_errors=True)
        done = execute(context.lab, copy, replace(job, build=None), out)
    return None if done.finished.limit else done.error is not None
