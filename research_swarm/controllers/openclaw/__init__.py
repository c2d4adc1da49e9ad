"""OpenClaw, through its one-shot command inside our sandbox."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from research_swarm.contracts.errors import UserError
from research_swarm.controllers.base import Controller
from research_swarm.controllers.openai_service import OpenAIService
from research_swarm.controllers.sequential import SequentialController
from research_swarm.controllers.variables import how_to_set


def check(env: Mapping[str, str], *, unconfined: bool) -> str:
    program, service = find_openclaw(env)
    if unconfined:
        raise UserError(
            "OpenClaw cannot ask before it acts, and there is no sandbox to hold it (`doctor` says why). "
            "To run it unconfined, give --no-sandbox."
        )
    return f"{program}, with a key for {service.model} (it was not tried)"


def create(conversation: str) -> Controller:
    from research_swarm.controllers.openclaw.controller import work

    return SequentialController("openclaw", conversation, work)


def find_openclaw(env: Mapping[str, str]) -> tuple[Path, OpenAIService]:
    """The program on the PATH, and its service."""
    if not (program := shutil.which("openclaw")):
        raise UserError("OpenClaw is not on the PATH. Install Node 24.16 or later, then `npm install -g openclaw`.")
    service = OpenAIService.of("OpenClaw", "OPENCLAW_MODEL", env)
    if not service.model:
        raise UserError(f"OpenClaw needs the service's name for a model. {how_to_set('OPENCLAW_MODEL')}")
    return Path(program).resolve(), service
