"""Codex, through its app-server. Its commands and patches are carried out inside our sandbox."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from research_swarm.contracts.errors import UserError
from research_swarm.controllers.base import Controller
from research_swarm.controllers.openai_service import OpenAIService
from research_swarm.controllers.sequential import SequentialController


def check(env: Mapping[str, str], *, unconfined: bool) -> str:
    _, service = find_codex(env)
    return f"installed, with a key for {service.model or 'its default model'} (it was not tried)"


def create(conversation: str) -> Controller:
    from research_swarm.controllers.codex.controller import work

    return SequentialController("codex", conversation, work)


def find_codex(env: Mapping[str, str]) -> tuple[Path, OpenAIService]:
    """The bundled program, and its service. Without a model, Codex takes its own default."""
    if not (find_spec("openai_codex") and find_spec("codex_cli_bin")):
        raise UserError("Codex is not installed. Install the extra, as with `pip install '.[codex]'` in a clone.")
    from codex_cli_bin import bundled_codex_path  # type: ignore[import-untyped]

    try:
        return bundled_codex_path(), OpenAIService.of("Codex", "CODEX_MODEL", env)
    except FileNotFoundError as error:
        raise UserError(f"{error}. Install the extra `codex` again.") from None
