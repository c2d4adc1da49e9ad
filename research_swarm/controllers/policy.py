"""What agents may touch: one pure function. Whatever it does not know, it denies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from research_swarm.contracts.settings import Settings
from research_swarm.contracts.team import DIRECTOR, TOOL_PREFIX, Team
from research_swarm.contracts.workflow import Stage

READING = ("Read", "Glob", "Grep")
WRITING = ("Write", "Edit")


@dataclass(frozen=True)
class Scope:
    """The facts that the policy decides on. Paths are absolute and free of links."""

    settings: Settings
    team: Team
    stage: Stage
    root: Path
    workspace: Path
    sandboxed: bool
    large_data: Sequence[Path] = ()
    """Where the data lies that was not copied into the run."""


@dataclass(frozen=True)
class PolicyDecision:
    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""


ALLOW = PolicyDecision("allow")


def decide(
    scope: Scope, role: str, tool: str, arguments: Mapping[str, Any], path: Path | None = None
) -> PolicyDecision:
    """`path` is where a file tool would really act, after links and `..`."""
    stage = scope.stage
    if role not in scope.team.roles or (role != DIRECTOR and role not in stage.roles):
        return PolicyDecision("deny", f"The role {role!r} has no part in the stage {stage.name}.")
    if any(tool.startswith(f"mcp__{server}__") for server in scope.team.servers.get(role, {})):
        return ALLOW
    if tool not in scope.team.roles[role].tools:
        return PolicyDecision("deny", f"The {role} does not hold the tool {tool}.")
    if tool in READING and path:
        return _read(scope, role, path)
    if tool in WRITING and path:
        return _write(scope, role, path)
    if tool == "Agent" and role == DIRECTOR:
        roles = [name for name in stage.roles if name != DIRECTOR]
        if arguments.get("subagent_type") in roles:
            return ALLOW
        return PolicyDecision("deny", f"In the stage {stage.name} you may delegate to: {', '.join(roles) or 'nobody'}.")
    if tool == "Bash" and role != DIRECTOR:
        return command(scope.settings, scope.sandboxed)
    if tool == f"{TOOL_PREFIX}install_requirements" and scope.settings.bash == "deny":
        return command(scope.settings, scope.sandboxed)
    if tool.startswith(TOOL_PREFIX):
        return ALLOW  # one that runs a command clears it by `command` when it knows what it is
    return PolicyDecision("deny", f"The tool {tool} cannot be used in this way here.")


def command(settings: Settings, sandboxed: bool) -> PolicyDecision:
    """For an agent's shell command, and for the engine's own when they need the network."""
    if settings.bash == "deny":
        return PolicyDecision("deny", "The user has switched commands off (--bash deny). Work without them.")
    return ALLOW if settings.bash == "sandbox" and (sandboxed or settings.no_sandbox) else PolicyDecision("ask")


def skills_of(scope: Scope, role: str) -> list[Path]:
    """The folders of the skills that a role holds in this stage."""
    shared = scope.stage.skills if role in scope.stage.roles else ()
    return [scope.root / "team/skills" / name for name in (*scope.team.roles[role].skills, *shared)]


def _read(scope: Scope, role: str, path: Path) -> PolicyDecision:
    if _holds_keys(path):
        return PolicyDecision("deny", "That file may hold keys.")
    if any(map(path.is_relative_to, (scope.workspace, scope.root / "data", scope.root / ".state/data"))):
        return ALLOW
    if any(map(path.is_relative_to, (*scope.large_data, *skills_of(scope, role)))):
        return ALLOW
    sessions = scope.root / ".state/claude/projects"
    if path.is_relative_to(sessions) and path.relative_to(sessions).parts[2:3] == ("tool-results",):
        return ALLOW
    return _beyond(scope, path, "You may read in the workspace, the data and your own skills.")


def _write(scope: Scope, role: str, path: Path) -> PolicyDecision:
    own = scope.stage.paths_of(role)
    if any(path.is_relative_to(scope.workspace / name) for name in own):
        return ALLOW
    return _beyond(scope, path, f"In the stage {scope.stage.name} the {role} may write: {', '.join(own) or 'nothing'}.")


def _beyond(scope: Scope, path: Path, rule: str) -> PolicyDecision:
    # Compared without case, as the file systems of macOS do.
    place, root = Path(str(path).lower()), Path(str(scope.root).lower())
    private = _holds_keys(path) or ".state" in place.parts or "/.claude/skills/" in f"{place}/"
    # A search from a folder above the run would look into all of it.
    if private or place.is_relative_to(root) or root.is_relative_to(place) or place.is_relative_to("/proc"):
        return PolicyDecision("deny", rule)
    return PolicyDecision("ask", rule)


def _holds_keys(path: Path) -> bool:
    name = path.name.lower()
    return name == ".env" or (name.startswith(".env.") and name != ".env.example")
