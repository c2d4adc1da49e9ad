"""The data that the experiments need has been fetched."""

from collections.abc import Iterator

from research_swarm.contracts.handins import EXPERIMENTS, REQUIREMENTS, Experiments
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context
from research_swarm.lab.data import is_prepared, prepare
from research_swarm.store import files


def prepared_data(context: Context) -> Iterator[Outcome]:
    # A run that was moved has lost its environment. Where the coder's list was overruled, it stays so.
    listed = any(o.check == "packages" and o.status == "passed" for o in context.run.state.outcomes)
    if listed and not context.quick and files.walk(context.workspace, [REQUIREMENTS]):
        context.lab.install(context.read(REQUIREMENTS))
    if not (command := context.load(EXPERIMENTS, Experiments).prepare_command):
        return
    if context.quick and not is_prepared(context.run, command):
        yield Outcome.not_checked(
            "It needs the network, so it runs only when the stage is handed in.", "prepare_command"
        )
        return
    if not context.quick:
        prepare(context.lab, command)
    yield Outcome.passed("The data is in $DATA_DIR.", "prepare_command")
