"""Fixes what will be built and measured, before anything is measured."""

from pathlib import Path

from claude_agent_sdk import AgentDefinition

import config


def make_planner() -> tuple[str, AgentDefinition]:
    """The role's name and definition."""
    return "planner", AgentDefinition(
        description="Turns the objective and the summaries into requirements, a design and hypotheses.",
        prompt=Path(__file__).with_suffix(".md").read_text(encoding="utf-8-sig"),
        model=config.PLANNER_MODEL,
        tools=["Read", "Write", "Edit", "Glob", "Grep", "mcp__swarm__recall", "mcp__swarm__check_stage"],
        skills=["architecture-design", "dependency-analysis"],
    )
