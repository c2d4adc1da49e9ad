"""How a run stands when a call returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from research_swarm.contracts.events import RunStatus
from research_swarm.contracts.results import Results
from research_swarm.store.run import Run


@dataclass(frozen=True, kw_only=True)
class Result:
    """How a run stands."""

    status: RunStatus
    exit_code: int
    """As the command line would give it: 0 delivered, 1 failed, 3 paused, 4 delivered with reservations."""
    run_root: Path
    approved_stages: list[str]
    failed_stage: str | None
    errors: list[str]
    cost_usd: float
    results: Results | None
    """The metrics and verdicts, if anything was measured."""
    state: dict[str, Any]
    """The workflow's shared state."""

    @property
    def success(self) -> bool:
        """Delivered, whatever the verdicts, with no unanswered part, open finding or overruled check."""
        return self.exit_code == 0


def result_of(run: Run, shared: dict[str, Any] | None = None) -> Result:
    state, status = run.state, run.status
    errors = [state.last_error] if state.last_error else []
    exit_code = {"completed": 0, "failed": 1, "cancelled": 130}.get(status, 3)
    if status == "completed":
        errors += [f"Unanswered, {part}: {text}" for part, text in state.unanswered.items()]
        errors += [f"Open finding: {finding}" for finding in state.open_findings]
        errors += [f"{name} was approved although its checks failed." for name in state.overridden]
        errors += state.results.failures if state.results else []
        exit_code = 4 if errors else 0
    return Result(
        status=status,
        exit_code=exit_code,
        run_root=run.root,
        approved_stages=[name for name, stage in state.stages.items() if stage.status == "approved"],
        failed_stage=next((name for name, stage in state.stages.items() if stage.status == "failed"), None),
        errors=errors,
        cost_usd=state.cost_usd,
        results=state.results,
        state=shared or {},
    )
