"""The registry of the built-in workflows. A further one is a package in this folder, and a line in `BUILT_IN`.

The package has a function of its own name, which makes the `Workflow` from the run's settings.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from research_swarm.contracts.errors import UserError

if TYPE_CHECKING:  # `--help` reads the registry, and must not wait for pydantic
    from research_swarm.contracts.settings import Settings
    from research_swarm.contracts.workflow import Workflow


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What the terminal and the room must know of a workflow without loading it. The rest is on its `Workflow`."""

    label: str = ""
    """Its name in the room's form for a new run. Without one, it is not offered there."""
    command: str = ""
    """The command that starts it, if that is not `--workflow NAME`."""
    needs_papers: bool = False
    """Whether it works from papers alone: it takes the newest week's unless given some, and takes no `--source`."""
    revise_from: str | None = None
    """The stage that feedback on a delivered run goes to, unless the user names another."""
    follow_ups: bool = False
    """Whether a delivered run takes further requests, which its `expand` finds in `RunState.follow_ups`."""
    trials: bool = False
    """Whether it is a search, which is shown as a tree of trials in place of hand-ins."""

    @property
    def is_study(self) -> bool:
        """Whether its runs can be exported, compared and started from."""
        return not (self.trials or self.follow_ups)


BUILT_IN = {
    "reproduce": Traits(label="Reproduce papers", needs_papers=True, revise_from="code"),
    "research": Traits(label="Study a question", revise_from="07_writing"),
    "ask": Traits(label="Ask, in a thread", command="ask", follow_ups=True),
    "optimize": Traits(command="optimize", trials=True),
}


def traits(settings: Settings) -> Traits:
    """The traits of a run's workflow. A user's own workflow has the defaults."""
    return BUILT_IN.get(settings.workflow, Traits())


def find_built_in(settings: Settings) -> Workflow | None:
    """Loads a run's workflow. Returns None for a user's own, which only their program has."""
    name = settings.workflow
    return getattr(import_module(f"{__name__}.{name}"), name)(settings) if name in BUILT_IN else None


def built_in(settings: Settings) -> Workflow:
    """Loads a run's workflow, and refuses a user's own."""
    if workflow := find_built_in(settings):
        return workflow
    raise UserError(
        f"The workflow {settings.workflow!r} is not built in. Use it from Python, as in resume(workflow=...)."
    )
