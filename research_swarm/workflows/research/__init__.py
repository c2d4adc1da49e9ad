"""The workflow that leads from a goal to a paper."""

from research_swarm.workflows.research.stages import research

__all__ = ["research"]
