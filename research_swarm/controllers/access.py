"""The sandbox as an agent's commands see it."""

from pathlib import Path

from research_swarm.controllers.base import Turn
from research_swarm.controllers.policy import Scope, skills_of
from research_swarm.lab.access import Access


def scope_of(turn: Turn, workspace: Path | None = None) -> Scope:
    run, sandboxed = turn.context.run, turn.context.lab.sandbox.kind != "none"
    large = [Path(path) for path in run.state.data_linked.shown] if run.state.data_linked else []
    return Scope(run.state.settings, turn.team, turn.stage, run.root, workspace or run.workspace, sandboxed, large)


def access_of(turn: Turn, scope: Scope, role: str) -> Access:
    """The role's folders and a home of its own are writable; the workspace and its skills are readable."""
    lab, workspace = turn.context.lab, scope.workspace
    home = lab.run.private / "homes" / role
    (home / "out").mkdir(parents=True, exist_ok=True)
    own = [workspace / name for name in turn.stage.paths_of(role)]
    return lab.access(
        cwd=workspace,
        home=home,
        writable=[path for path in own if path.exists() and path.resolve() == path],
        readable=[workspace, *skills_of(scope, role)],
        # So that an experiment's script can be tried as the engine will call it.
        env={"PYTHONPATH": str(workspace / "code"), "SEED": "0", "OUT_DIR": str(home / "out")},
    )
