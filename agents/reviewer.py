"""Judges what the mechanical checks cannot."""

from pathlib import Path

from claude_agent_sdk import AgentDefinition

import config


def make_reviewer() -> tuple[str, AgentDefinition]:
    """The role's name and definition."""
    return "reviewer", AgentDefinition(
        description="Audits the code and the results against the papers and the objective, and gives a verdict.",
        prompt=Path(__file__).with_suffix(".md").read_text(encoding="utf-8-sig"),
        model=config.REVIEWER_MODEL,
        tools=["Read", "Write", "Edit", "Glob", "Grep", "Bash", "mcp__swarm__check_stage"],
        skills=["paper-alignment-check", "security-audit", "result-audit"],
    )
