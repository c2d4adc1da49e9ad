"""Answers the app-server's requests by the policy. Whatever it does not know, it declines."""

import shlex
from contextlib import suppress

from pydantic import ValidationError

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.team import TOOL_PREFIX
from research_swarm.controllers.codex.server import Params
from research_swarm.controllers.codex.tools import Denied, require, tools_of
from research_swarm.controllers.sequential import RoleTask
from research_swarm.store.handins import explain


class CodexGuard:
    def __init__(self, task: RoleTask) -> None:
        self._task, self._tools = task, tools_of(task)
        self.patches: dict[str, list[str]] = {}
        """The files of each patch that was announced, by its item."""

    @property
    def tools(self) -> list[Params]:
        """The role's tools, in the app-server's format."""
        return [
            {"type": "function", "name": name, "description": tool.description}
            | {"inputSchema": tool.arguments.model_json_schema()}
            for name, tool in self._tools.items()
        ]

    def answer(self, method: str, params: Params) -> Params:
        """Answers one request. It blocks while the user is asked, or a tool runs."""
        match method:
            case "item/commandExecution/requestApproval" if params.get("command"):
                return _decision(self._task.permits(self.command(params)))
            case "item/fileChange/requestApproval":
                return _decision(self._may_write(self.patches.get(params["itemId"], [])))
            case "item/tool/call":
                return self._call(params["tool"], params["arguments"])
        self._task.say("denied", f"{method}: Codex asked for something that is never granted here.")
        return {"decision": "decline", "action": "decline", "permissions": {}, "answers": {}}

    def command(self, params: Params) -> str:
        """A command as the model wrote it, with its folder if that is not the workspace."""
        text = str(params["command"])
        with suppress(ValueError):
            shell, flag, script = shlex.split(text)
            if shell in ("/bin/bash", "/usr/bin/bash", "/bin/zsh", "/bin/sh") and flag == "-c":
                text = script
        folder = params.get("cwd")
        return text if folder in (None, str(self._task.access.cwd)) else f"cd {shlex.quote(str(folder))} && {text}"

    def _may_write(self, paths: list[str]) -> bool:
        tool = "Write" if "Write" in self._task.turn.team.roles[self._task.role].tools else "Edit"
        for path in paths:
            try:
                require(self._task, tool, path)
            except Refusal as refusal:
                self._task.say("denied", f"apply_patch {path}: {refusal}")
                return False
        return bool(paths)

    def _call(self, name: str, given: object) -> Params:
        try:
            if (tool := self._tools.get(name)) is None:
                raise Denied(f"The {self._task.role} does not hold the tool {name}.")
            if tool in self._task.turn.tools:
                require(self._task, TOOL_PREFIX + name)
            try:
                arguments = tool.arguments.model_validate(given)
            except ValidationError as error:
                raise Refusal(explain(error)) from None
            text, success = tool.call(self._task.turn.context, arguments), True
        except Refusal as refusal:
            if isinstance(refusal, Denied):
                self._task.say("denied", f"{name}: {refusal}")
            text, success = str(refusal), False
        return {"success": success, "contentItems": [{"type": "inputText", "text": text}]}


def _decision(accepted: bool) -> Params:
    return {"decision": "accept" if accepted else "decline"}
