"""Applies the policy to every tool call.

The SDK skips `can_use_tool` for whatever it deems harmless, so a catch-all hook decides and the callback only asks.
"""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from claude_agent_sdk import PermissionResultAllow, PermissionResultDeny, ToolPermissionContext

from research_swarm.contracts import events as ev
from research_swarm.contracts.team import TOOL_PREFIX
from research_swarm.controllers.access import access_of, scope_of
from research_swarm.controllers.base import Turn, in_thread
from research_swarm.controllers.policy import READING, WRITING, PolicyDecision, decide
from research_swarm.store.files import user_path


@dataclass(frozen=True)
class _Call:
    agent: str
    role: str
    decision: PolicyDecision
    subject: str
    arguments: dict[str, Any]
    """As the call will run."""


class ClaudeGuard:
    def __init__(self, lead: str, workspace: Path, current: Callable[[], Turn]) -> None:
        self._lead, self._workspace, self._current = lead, workspace, current
        self._calls: dict[str | None, _Call] = {}
        self._written: dict[str, set[str]] = {}

    async def before_tool(self, event: Any, tool_use_id: str | None, _: object) -> Any:
        turn, tool, given = self._current(), event["tool_name"], event["tool_input"]
        agent, role = event.get("agent_id") or self._lead, event.get("agent_type") or ""
        scope, path = scope_of(turn, self._workspace), target(self._workspace, tool, given)
        decision, arguments = decide(scope, role, tool, given, path), dict(given)
        if decision.verdict != "deny" and tool == "Agent":
            # Only these three, since `model`, `isolation` and `run_in_background` would override the definition.
            arguments = {name: given[name] for name in ("description", "subagent_type")}
            arguments["prompt"] = f"{given['prompt']}\n\n{turn.brief(given['subagent_type'], given['prompt'])}"
        if decision.verdict != "deny" and tool == "Bash":
            arguments = {name: given[name] for name in ("description", "timeout") if name in given}
            argv = turn.context.lab.sandbox.wrap(["bash", "-c", given["command"]], access_of(turn, scope, role))
            arguments["command"] = shlex.join(argv)
        if decision.verdict != "deny" and tool in WRITING and path:
            self._written.setdefault(agent, set()).add(os.path.relpath(path, self._workspace.resolve()))
        if tool == f"{TOOL_PREFIX}check_stage":
            arguments = {"role": role, "written": sorted(self._written.get(agent, ()))}
        call = _Call(agent, role, decision, given["command"] if tool == "Bash" else f"{tool} {path or ''}", arguments)
        output = {"hookEventName": "PreToolUse", "permissionDecision": decision.verdict}
        if decision.verdict == "deny":
            self._note_denial(call, decision.reason)
            return {"hookSpecificOutput": {**output, "permissionDecisionReason": decision.reason}}
        if decision.verdict == "ask" or tool in WRITING:
            self._calls[tool_use_id] = call
        return {"hookSpecificOutput": {**output, "updatedInput": arguments}}

    async def can_use_tool(
        self, tool: str, _: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        if (call := self._calls.pop(context.tool_use_id, None)) is None:
            return PermissionResultDeny(message=f"{tool} is not allowed here.")
        turn = self._current()

        def ask() -> bool:
            return turn.allowed("bash" if tool == "Bash" else "path", call.role, call.subject)

        if call.decision.verdict == "allow" or await in_thread(ask, turn.context.lab.stop):
            return PermissionResultAllow(updated_input=call.arguments)
        reason = f"The user did not allow this. {call.decision.reason}".strip()
        self._note_denial(call, reason)
        return PermissionResultDeny(message=reason)

    def _note_denial(self, call: _Call, reason: str) -> None:
        text = f"{call.subject[:300]}: {reason}".replace(f"{self._workspace}/", "")
        self._current().context.run.journal.append(
            ev.Activity(kind="denied", text=text, agent=call.agent, role=call.role)
        )


def target(workspace: Path, tool: str, arguments: dict[str, Any]) -> Path | None:
    """Where a file tool would really act; None if that cannot be told."""
    if tool not in (*READING, *WRITING):
        return None
    name = arguments.get("path") or "." if tool in ("Glob", "Grep") else arguments.get("file_path")
    if not isinstance(name, str) or "\0" in name:
        return None
    path = workspace / user_path(name.strip())
    if tool == "Glob":
        fixed, *wild = re.split(r"[^/]*[*?\[{]", str(arguments.get("pattern", "")), maxsplit=1)
        if wild and re.search(r"\.\.|[{,]/|^/.*[{,]~", wild[0].removeprefix("/")):
            return None
        path /= user_path(fixed)
    # The CLI removes `..` by the text alone, and the system then follows links.
    return Path(os.path.realpath(os.path.normpath(path)))
