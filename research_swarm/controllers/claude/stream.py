"""Turns the SDK's messages during one turn into the journal's events, and its failures into ours."""

import json
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk

from research_swarm.contracts import events as ev
from research_swarm.contracts.team import TOOL_PREFIX
from research_swarm.controllers.base import Turn, budget_spent
from research_swarm.controllers.claude.failures import failure
from research_swarm.controllers.claude.meter import Agent, Meter
from research_swarm.controllers.retries import Retries
from research_swarm.controllers.transcript import Kind, transcribe

_SUBJECTS = ("command", "file_path", "pattern", "description", "question", "query", "url")


class ClaudeStream:
    def __init__(self, turn: Turn, lead: Agent, meter: Meter, workspace: Path) -> None:
        self._turn, self._meter, self._workspace = turn, meter, workspace
        self._journal = turn.context.run.journal
        self._agents: dict[str | None, Agent] = {}
        self.lead = lead
        self.briefs: dict[str, tuple[Agent, str]] = {}
        """Each agent of this turn by its id, with the message that it started from."""
        self.retries = Retries(turn.context.settings, self._say_retry)
        self.tools_running: set[str] = set()
        """The ids of the tool calls that have not returned. While there is one, silence is not the model's."""

    def take(self, message: sdk.Message) -> None:
        match message:
            case sdk.TaskStartedMessage() if role := message.data.get("subagent_type"):
                agent = self._agents[message.tool_use_id] = Agent(message.task_id, role, self._turn.stage.name)
                self.started(agent, message.description, message.data.get("prompt", ""))
            case sdk.TaskNotificationMessage() if message.tool_use_id and message.tool_use_id in self._agents:
                status: Any = {"completed": "done"}.get(message.status, message.status)
                self._journal.append(ev.AgentEnded(agent=message.task_id, status=status))
            case sdk.AssistantMessage():
                self._reply(message, self._agents.get(message.parent_tool_use_id, self.lead))
            case sdk.UserMessage() if not isinstance(message.content, str):
                for block in message.content:
                    if isinstance(block, sdk.ToolResultBlock) and block.tool_use_id in self.tools_running:
                        self.tools_running.remove(block.tool_use_id)
                        agent = self._agents.get(message.parent_tool_use_id, self.lead)
                        self.say(agent, "result", _text(block.content))
            case sdk.ResultMessage(subtype="error_max_budget_usd"):
                raise budget_spent(self._journal.state)
            case sdk.ResultMessage(is_error=True) if message.subtype != "error_max_turns":
                raise failure(self._turn, "unknown", message.result or "; ".join(message.errors or [message.subtype]))

    def started(self, agent: Agent, task: str, brief: str) -> None:
        model = self._turn.context.settings.model or self._turn.team.roles[agent.role].model
        self._journal.append(
            ev.AgentStarted(
                agent=agent.id, role=agent.role, stage=agent.stage, controller="claude", model=model, task=task[:200]
            )
        )
        self.briefs[agent.id] = agent, brief
        self.say(agent, "brief", brief)

    def _reply(self, message: sdk.AssistantMessage, agent: Agent) -> None:
        words = "\n".join(block.text for block in message.content if isinstance(block, sdk.TextBlock))
        # A subagent that says too much at once is the Director's to send again.
        if message.error and (str(message.error) != "max_output_tokens" or message.parent_tool_use_id is None):
            # In a subagent this would be a mere tool error, and the Director would carry on without its work.
            kind = "refusal" if message.stop_reason == "refusal" else message.error
            raise failure(self._turn, kind, words, agent.role)
        self.retries.answered()
        if message.message_id and message.usage:
            self._meter.saw_reply(agent, message.message_id, message.model, message.usage)
        if words.strip():
            self.say(agent, "text", words)
        for block in message.content:
            if isinstance(block, sdk.ToolUseBlock) and block.name != "Agent":
                self.tools_running.add(block.id)
                whole = json.dumps(block.input, ensure_ascii=False) if block.input else ""
                subject = next((block.input[key] for key in _SUBJECTS if key in block.input), whole)
                self.say(agent, "tool", f"{block.name.removeprefix(TOOL_PREFIX)} {subject}".strip())

    def say(self, agent: Agent, kind: Kind, text: str) -> None:
        transcribe(self._turn.context.run, self._workspace, agent.id, agent.role, kind, text)

    def _say_retry(self, text: str) -> None:
        self._journal.append(ev.Activity(kind="retry", text=text))  # the CLI's log does not say whose request it was


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", f"[{block.get('type')}]") for block in content)
    return content or ""
