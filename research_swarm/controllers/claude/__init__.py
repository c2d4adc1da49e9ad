"""The Director and its subagents, on the Claude Agent SDK."""

from collections.abc import Mapping

from research_swarm.controllers.base import Controller
from research_swarm.controllers.claude.credentials import require_credentials


def check(env: Mapping[str, str], *, unconfined: bool) -> str:
    return f"{require_credentials(env)} is set (it was not tried)"


def create(conversation: str) -> Controller:
    from research_swarm.controllers.claude.controller import ClaudeController

    return ClaudeController(conversation)
