"""What a check is given: a stage's files and records, to read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from research_swarm.contracts.errors import NotChecked
from research_swarm.contracts.paper import Paper
from research_swarm.contracts.settings import Settings
from research_swarm.store import handins
from research_swarm.store.run import Run

M = TypeVar("M", bound=BaseModel)
R = TypeVar("R")


@dataclass(kw_only=True)
class StageView:
    """The part of the engine's `Context` that only reads. The built-in checks ask for no more than this."""

    run: Run
    stage: str
    quick: bool = False
    """Whether an agent is only trying the checks. Nothing may then be recorded or changed, nor anything slow run."""
    last_attempt: bool = False
    """Whether a refusal now would fail the run."""
    records: dict[type, object] = field(default_factory=dict)
    """What the stage's actions have returned so far, by type."""
    last_read: str = field(default="", init=False, repr=False)
    """The file that a check was last looking at, which tells whose its outcome is."""

    @property
    def workspace(self) -> Path:
        return self.run.workspace

    @property
    def objective(self) -> str:
        return self.run.state.objective

    @property
    def settings(self) -> Settings:
        return self.run.state.settings

    @property
    def papers(self) -> dict[str, Paper]:
        from research_swarm.papers import load_papers

        return load_papers(self.workspace / "papers")

    def read(self, name: str) -> str:
        """The text of a file under the workspace. Raises `Refusal`, which fails a check, if there is none."""
        self.last_read = name
        return handins.read(self.workspace, name)

    def load(self, name: str, model: type[M]) -> M:
        """A JSON file under the workspace, validated. Raises `Refusal` with what is wrong in it."""
        self.last_read = name
        return handins.load(self.workspace, name, model)

    def record(self, kind: type[R]) -> R:
        """The record of this type that one of the stage's actions returned. Without one, a check is "not checked"."""
        if not isinstance(found := self.records.get(kind), kind):
            raise NotChecked(f"No action of this stage returned a {kind.__name__}.")
        return found
