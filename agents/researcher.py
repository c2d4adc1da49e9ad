"""Finds the evidence."""

from pathlib import Path

from claude_agent_sdk import AgentDefinition

import config


def make_researcher() -> tuple[str, AgentDefinition]:
    """The role's name and definition."""
    return "researcher", AgentDefinition(
        description="Searches, fetches and reads sources, and records what they say with exact quotes.",
        prompt=Path(__file__).with_suffix(".md").read_text(encoding="utf-8-sig"),
        model=config.READER_MODEL,
        tools=[
            "Read",
            "Write",
            "Edit",
            "Glob",
            "Grep",
            "mcp__swarm__search_sources",
            "mcp__swarm__fetch_source",
            "mcp__swarm__recall",
            "mcp__swarm__check_stage",
        ],
        skills=["research-paper-search", "literature-synthesis"],
    )
