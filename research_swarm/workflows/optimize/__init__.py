"""The workflow that searches for a better score. Start reading at `stages.py`; its events are `contracts/search.py`."""

from research_swarm.contracts.settings import Settings
from research_swarm.contracts.workflow import Workflow


def optimize(settings: Settings) -> Workflow:
    """Loads the stages only now, since `status` reads a search through this package and needs no engine."""
    from research_swarm.workflows.optimize.stages import WORKFLOW

    return WORKFLOW
