"""The workflow that turns any request into one deliverable, and takes follow-ups. Start reading at `stages.py`."""

from research_swarm.workflows.ask.stages import ask

__all__ = ["ask"]
