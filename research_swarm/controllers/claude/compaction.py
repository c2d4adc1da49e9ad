"""Gives an agent its brief again after the CLI has replaced its conversation with a summary."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import claude_agent_sdk as sdk

# The CLI passes on 10,000 characters from one hook. Of more, it shows the start and names a file that holds the rest.
_PART = re.compile(r".{1,9000}(?:\s|\Z)|.{9000}", re.S)
_PARTS = 16


def compaction_hooks(
    brief_of: Callable[[str | None], str], compacted: Callable[[str | None], Awaitable[None]]
) -> dict[Any, list[sdk.HookMatcher]]:
    """Both functions are given the subagent's id, or None for the lead."""

    # It must not wait for anything, since the CLI joins the parts in the order in which they arrive.
    async def repeat(number: int, event: Any, *_: object) -> Any:
        parts = _PART.findall(brief_of(event.get("agent_id")))
        if not (text := "".join(parts[number : number + 1 if number < _PARTS - 1 else None])):
            return {}
        heading = f"Your brief, word for word (part {number + 1}). It still holds; go on from where you are."
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": f"{heading}\n\n{text}"}}

    async def report(event: Any, *_: object) -> Any:
        await compacted(event.get("agent_id"))
        return {}

    return {
        "SessionStart": [sdk.HookMatcher(matcher="compact", hooks=[partial(repeat, n) for n in range(_PARTS)])],
        "PostCompact": [sdk.HookMatcher(hooks=[report])],
    }
