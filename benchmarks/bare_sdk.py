"""The yardstick of `benchmarks.engine`: the same model requests from the SDK alone, with no policy or journal."""

import json
import sys
from pathlib import Path

import anyio
from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, ClaudeSDKClient, ResultMessage


async def turn(client: ClaudeSDKClient, brief: str) -> None:
    await client.query(brief)
    async for message in client.receive_response():
        assert not (isinstance(message, ResultMessage) and message.is_error)


async def main(recording: Path) -> None:
    """The Director has one session. A role that takes a second look by itself gets a fresh one, as in the engine."""
    given = json.loads(recording.read_text())

    def session(role: str) -> ClaudeSDKClient:
        options = ClaudeAgentOptions(
            agents={name: AgentDefinition(**fields) for name, fields in given["agents"].items()},
            extra_args={"agent": role},
            allowed_tools=["Read", "Write", "Bash"],
            setting_sources=[],
            cwd=given["cwd"],
            env=given["env"],
        )
        return ClaudeSDKClient(options)

    async with session("director") as director:
        for role, brief in given["turns"]:
            if role == "director":
                await turn(director, brief)
            else:
                async with session(role) as alone:
                    await turn(alone, brief)


if __name__ == "__main__":
    anyio.run(main, Path(sys.argv[1]))
