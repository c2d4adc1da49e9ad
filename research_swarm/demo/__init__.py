"""A whole run with no key and no network. Only the model's replies are scripted."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path

from research_swarm.api.launch import Inputs
from research_swarm.controllers.claude.credentials import KEYS, PROVIDERS
from research_swarm.demo.server import ScriptedModel


def objective_of(workflow: str) -> str:
    return (Path(__file__).parent / workflow / "objective.txt").read_text(encoding="utf-8")


def inputs_of(workflow: str) -> AbstractContextManager[Inputs]:
    """The papers or the sources that a workflow's script was written for."""
    inputs: AbstractContextManager[Inputs] = import_module(f"{__name__}.{workflow}_script").inputs()
    return inputs


@contextmanager
def scripted_model(workflow: str) -> Iterator[dict[str, str]]:
    """Serves a workflow's script. Yields the variables that lead the CLI to it, and away from any real account."""
    with ScriptedModel(import_module(f"{__name__}.{workflow}_script").script) as model:
        yield {**dict.fromkeys((*KEYS, *PROVIDERS), ""), **model.env}
