"""A hypothesis metric that repeats exactly on one seed is moved by some mutation of `code/`."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from research_swarm.checks import symbols
from research_swarm.checks.calls_code import metrics_of
from research_swarm.checks.defect import refuse
from research_swarm.checks.handed_in import earlier, plan_of, trace_of
from research_swarm.checks.mutation.mutants import FOR_EXPERIMENTS, Mutant, alterations
from research_swarm.checks.mutation.operators import operator_mutants, text_mutants
from research_swarm.checks.mutation.runs import probe, watchers
from research_swarm.checks.mutation.targets import source_modules, targets_of
from research_swarm.contracts.handins import EXPERIMENTS, Experiment, Experiments
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.execution import Job, try_out
from research_swarm.lab.seeds import TRIAL_SEED
from research_swarm.store import files

FAST_S = 2.0
"""An experiment this fast is mutated in full, which leaves its quick_command no room to differ from it."""
_OPERATOR_MUTANTS = 8
_UNMOVED = (
    "The metric repeats exactly on one seed, and no mutation of code/ moves it, so it does not measure our code. "
    "Compute it from what the implementation in code/ returns, built from its source; do not type, copy or simulate it."
)


def metrics_move(context: Context) -> Iterator[Outcome]:
    plan, refused = plan_of(context), {outcome.subject for outcome in earlier(context, "calls_code", "failed")}
    if plan is None or EXPERIMENTS in refused:
        return
    wanted = {hypothesis.metric for hypothesis in plan.hypotheses if not hypothesis.independent} - refused
    for hypothesis in plan.hypotheses:
        if hypothesis.independent and hypothesis.metric not in wanted:
            yield Outcome.not_checked(f"Planned not to move with our code: {hypothesis.independent}", hypothesis.metric)
    experiments = {experiment.name: experiment for experiment in context.load(EXPERIMENTS, Experiments).experiments}
    deadline = time.monotonic() + context.settings.mutation_budget_s
    for ran in earlier(context, "executions", "passed"):
        if metrics := [name for name in metrics_of(ran) if name in wanted]:
            yield from _Search(context, metrics, deadline).run(experiments[ran.subject], ran)


class _Search:
    """Looks for mutants that move the metrics of one experiment."""

    def __init__(self, context: Context, metrics: list[str], deadline: float) -> None:
        self.context, self.pending, self.deadline = context, metrics, deadline
        self.repeats: dict[str, bool] = {}

    def run(self, experiment: Experiment, ran: Outcome) -> Iterator[Outcome]:
        for outcome in self._outcomes(experiment, ran):
            outcome.data["repeats"] = {**self.repeats}
            yield outcome

    def _outcomes(self, experiment: Experiment, ran: Outcome) -> Iterator[Outcome]:
        context, seconds, reference = self.context, cast(float, ran.data["seconds"]), metrics_of(ran)
        command = (context.quick and experiment.quick_command) or experiment.command
        job = Job(experiment.name, command, cast(int, ran.data["seed"]), build=trace_of(context).build_command)
        if experiment.quick_command and seconds > FAST_S and not context.quick and self._left > 0:
            job = replace(job, command=experiment.quick_command, seed=TRIAL_SEED, timeout=self._left)
            quick = try_out(context.lab, context.workspace, job)
            seconds, reference = quick.finished.seconds, quick.metrics
            if not quick.finished.limit and not reference.keys() >= set(self.pending):
                why = quick.explain() if quick.error else f"it wrote only {', '.join(reference)}"
                yield refuse(context, f"Its quick_command must give the same metrics, in small: {why}", job.experiment)
                return
        if 2 * seconds >= self._left or not reference:
            yield from self._give_up("It is too slow for the time budget for mutation; a quick_command would help.")
            return
        job = replace(job, timeout=2 + 5 * seconds)
        again = probe(context, self._timed(job), watchers(context, "none"))
        if again.execution.error:
            yield from self._give_up(f"Watched for calls, it did not run to the end ({again.execution.error}).")
            return
        self.repeats = {name: again.execution.metrics.get(name) == value for name, value in reference.items()}
        for name in [name for name in self.pending if not self.repeats[name]]:
            self.pending.remove(name)
            yield Outcome.not_checked(
                "Like a timing, it does not repeat exactly, so its dependence on the code cannot be tested.",
                name,
            )
        yield from self._mutate(job, reference, again.called)

    def _mutate(self, job: Job, reference: dict[str, float], called: list[str]) -> Iterator[Outcome]:
        tried, ended = [], []
        for mutant in _mutants(self.context, called) if self.pending else ():
            if self._left <= 0:
                break
            probed = probe(self.context, self._timed(job), [mutant])
            tried.append(mutant)
            if not probed.execution.error and (probed.altered or not mutant.target):
                ended.append(mutant)
            for name in list(self.pending):
                if probed.execution.metrics.get(name, reference[name]) != reference[name]:
                    self.pending.remove(name)
                    yield Outcome.passed(f"It moves when {mutant.target or mutant.file} is mutated.", name)
            if not self.pending:
                return
        # A slip may change nothing, so where results were altered, only those runs show that none mattered.
        telling = [mutant for mutant in ended if mutant.target] if any(mutant.target for mutant in tried) else ended
        if self._left <= 0:
            yield from self._give_up("The time budget for mutation ran out before any mutant moved it.")
        elif telling or not (called or _other_files(self.context)):
            yield from (refuse(self.context, _UNMOVED, name) for name in self.pending)
        else:
            yield from self._give_up("No mutant ran to the end." if tried else "There is nothing to mutate.")

    def _give_up(self, reason: str) -> list[Outcome]:
        return [Outcome.not_checked(f"Whether it moves with our code is unknown. {reason}", n) for n in self.pending]

    def _timed(self, job: Job) -> Job:
        return replace(job, timeout=max(0.1, min(job.timeout or self._left, self._left)))

    @property
    def _left(self) -> float:
        return self.deadline - time.monotonic()


def _mutants(context: Context, called: list[str]) -> Iterator[Mutant]:
    """Of what the experiment called, the linked symbols first."""
    modules = list(source_modules(context.workspace))
    linked = tuple(link.symbol for link in trace_of(context).links)
    targets = [target for module in modules for target in targets_of(module) if target.id in called]
    targets.sort(key=lambda target: (not target.id.startswith(linked), -called.index(target.id)))
    yield from alterations(targets, FOR_EXPERIMENTS)
    scripts = [module for module in modules if module.id in called]
    yield from islice((mutant for target in targets for mutant in operator_mutants(target, 2)), _OPERATOR_MUTANTS)
    yield from (mutant for script in scripts for mutant in operator_mutants(script, 10 * _OPERATOR_MUTANTS))
    for file in _other_files(context):
        yield from text_mutants(file, (context.workspace / "code" / file).read_text("utf-8", "replace"))


def _other_files(context: Context) -> list[str]:
    """The linked files in other languages."""
    linked = (symbols.file_of(link) for link in trace_of(context).links if not symbols.is_python(link))
    return files.walk(context.workspace / "code", linked)
