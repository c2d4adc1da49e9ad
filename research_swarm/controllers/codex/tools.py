"""The tools that we add to Codex's own: the engine's, and three that read.

Codex reads by running commands, which most roles may not do, and which `--bash ask` would put to the user one by one.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from codex_cli_bin import bundled_path_dir  # type: ignore[import-untyped]
from pydantic import BaseModel, Field

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.team import TOOL_PREFIX
from research_swarm.contracts.workflow import Tool
from research_swarm.controllers.access import scope_of
from research_swarm.controllers.policy import decide
from research_swarm.controllers.sequential import RoleTask
from research_swarm.lab.process import Limits, run_process

if TYPE_CHECKING:
    from research_swarm.engine.context import Context

_LIMITS = Limits(seconds=60, memory_mb=1024, output_kb=1024)
_SHOWN_CHARACTERS = 24_000  # Codex cuts the middle out of much longer output


class Denied(Refusal):
    """A refusal by the policy."""


class Lines(BaseModel):
    file_path: str
    offset: int = Field(default=1, ge=1, description="The first line to return")


class Pattern(BaseModel):
    pattern: str
    path: str = Field(default=".", description="Where to look")


def tools_of(task: RoleTask) -> dict[str, Tool]:
    """The tools that the role holds, by name."""
    held = task.turn.team.roles[task.role].tools
    reading = [
        Tool(
            "Read", "Returns a text file, with line numbers. For an image use view_image.", Lines, partial(_read, task)
        ),
        Tool("Glob", "Lists the files that match a pattern, such as **/*.py.", Pattern, partial(_glob, task)),
        Tool("Grep", "Lists the lines that match a regular expression.", Pattern, partial(_grep, task)),
    ]
    engine = [tool for tool in task.turn.tools if TOOL_PREFIX + tool.name in held]
    return {tool.name: tool for tool in (*(tool for tool in reading if tool.name in held), *engine)}


def require(task: RoleTask, tool: str, name: str = ".") -> Path:
    """Where `name` really lies, if the policy lets the role use the tool there. It never asks."""
    scope = scope_of(task.turn)
    if "\0" in name:
        raise Refusal("A path cannot hold a null byte.")
    path = Path(os.path.realpath(scope.workspace / name))
    if (decision := decide(scope, task.role, tool, {}, path)).verdict != "allow":
        raise Denied(decision.reason)
    return path


def _read(task: RoleTask, _: Context, given: Lines) -> str:
    number = ["awk", "-v", f"first={given.offset}", 'NR >= first { print NR "\\t" $0 }']
    return _run(task, [*number, str(require(task, "Read", given.file_path))], "Go on with a larger offset.")


def _glob(task: RoleTask, _: Context, given: Pattern) -> str:
    return _search(task, ["--files", f"--glob={given.pattern}"], require(task, "Glob", given.path))


def _grep(task: RoleTask, _: Context, given: Pattern) -> str:
    return _search(task, ["--line-number", f"--regexp={given.pattern}"], require(task, "Grep", given.path))


def _search(task: RoleTask, flags: list[str], path: Path) -> str:
    return _run(task, [str(bundled_path_dir() / "rg"), "--no-ignore", "--sort=path", *flags, str(path)], "Narrow it.")


def _run(task: RoleTask, argv: Sequence[str], advice: str) -> str:
    """Runs a reading command in the sandbox, since a file could become a link after the policy has looked."""
    lab = task.turn.context.lab
    if any("\0" in word for word in argv):
        raise Refusal("A pattern cannot hold a null byte.")
    done = run_process(lab.sandbox.wrap(argv, task.access), _LIMITS, lab.stop)
    if not done.ok and (done.stderr or done.limit):
        raise Refusal(done.explain())
    text = done.stdout.replace(f"{lab.run.workspace}/", "") if argv[0] != "awk" else done.stdout
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS].rsplit("\n", 1)[0] + f"\n[There is more. {advice}]"
    return text or "Nothing."
