"""The default workflow: from papers to reviewed code, measured results and a report."""

from research_swarm.workflows.reproduce.stages import reproduce

__all__ = ["reproduce"]
