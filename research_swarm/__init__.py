"""From papers and an objective to working code, measured results and a report that a stranger can check.

The names in `__all__` are the Python API, and are kept stable. The modules below this one are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from research_swarm.api.public import Gate, Revise, resume, resume_async, rollback, run, run_async, workflow
    from research_swarm.api.result import Result
    from research_swarm.contracts.errors import UserError
    from research_swarm.contracts.events import Event
    from research_swarm.contracts.outcome import Outcome
    from research_swarm.contracts.workflow import Loop, Revisit, Stage, Workflow
    from research_swarm.engine.context import Context

__all__ = [
    "Context",
    "Event",
    "Gate",
    "Loop",
    "Outcome",
    "Result",
    "Revise",
    "Revisit",
    "Stage",
    "UserError",
    "Workflow",
    "resume",
    "resume_async",
    "rollback",
    "run",
    "run_async",
    "workflow",
]

# Loaded at first use, so that `--help` and `status` start quickly.
_HOMES = {
    **dict.fromkeys(
        ("Gate", "Revise", "resume", "resume_async", "rollback", "run", "run_async", "workflow"), "api.public"
    ),
    **dict.fromkeys(("Loop", "Revisit", "Stage", "Workflow"), "contracts.workflow"),
    "Context": "engine.context",
    "Event": "contracts.events",
    "Outcome": "contracts.outcome",
    "Result": "api.result",
    "UserError": "contracts.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
