"""Runs an experiment on a mutated copy of the code. No such run gives a result or a receipt."""

from collections.abc import Iterable
from dataclasses import dataclass

from research_swarm.checks.mutation.mutants import Mutant, add_probe, watched
from research_swarm.checks.mutation.targets import source_modules, targets_of
from research_swarm.engine.context import Context
from research_swarm.lab.execution import Execution, Job, execute, fresh_copy
from research_swarm.store import handins


@dataclass(frozen=True)
class Probed:
    execution: Execution
    called: list[str]
    """Symbols, and files that were run as scripts, in the order of their first call."""
    altered: bool


def probe(context: Context, job: Job, mutants: Iterable[Mutant]) -> Probed:
    with fresh_copy(context.lab, context.workspace) as copy, context.lab.scratch() as out:
        folder = add_probe(copy)
        for mutant in mutants:
            mutant.apply(copy)
        execution = execute(context.lab, copy, job, out)
        log = [line.partition(" ") for line in handins.read(folder, "log").splitlines()]
    called = dict.fromkeys(target for what, _, target in log if what == "called")
    return Probed(execution, list(called), any(what == "altered" for what, _, _ in log))


def watchers(context: Context, change: str) -> list[Mutant]:
    """The code with every call into it logged. With the change `stop`, the first call ends the run."""
    modules = source_modules(context.workspace)
    return [watched([module, *targets_of(module)], change, as_script=True) for module in modules]
