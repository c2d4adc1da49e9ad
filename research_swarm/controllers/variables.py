"""The environment variables that lead to a model's service, and where the user can change each."""

import json
import os
from collections.abc import Mapping

from research_swarm.contracts.errors import UserError
from research_swarm.store.files import digest

_FROM_DOTENV = "RESEARCH_SWARM_FROM_DOTENV"
"""Holds a hash of each value that `.env` gave, so that a detached run, too, can tell it from an exported one."""


def apply_dotenv(values: Mapping[str, str | None]) -> None:
    """Sets the variables of `.env`, in place of what an earlier reading set. An exported variable keeps its value."""
    earlier = _from_dotenv()
    taken = {k: v for k, v in values.items() if v is not None and (k in earlier or k not in os.environ)}
    for name in earlier - taken.keys():
        del os.environ[name]
    if taken:
        os.environ.update(taken | {_FROM_DOTENV: json.dumps({k: digest(v)[:8] for k, v in taken.items()})})


def _from_dotenv() -> set[str]:
    hashes = json.loads(os.environ.get(_FROM_DOTENV, "{}"))
    return {name for name, known in hashes.items() if name in os.environ and digest(os.environ[name])[:8] == known}


def how_to_set(name: str) -> str:
    """A sentence that tells the user where a new value of the variable takes effect."""
    if name in os.environ and name not in _from_dotenv():
        return f"Export another {name}, or unset it: an exported value wins over the project's own."
    return f"Set {name} in .env."


def value_of(name: str, env: Mapping[str, str]) -> str:
    """The variable's value in `env`, or else in the environment; empty if it is in neither."""
    return env.get(name, os.environ.get(name, "")).strip()


def require_usable(key: str, address: str, env: Mapping[str, str]) -> None:
    """Raises `UserError` if the variable named `key` or the one named `address` holds what no service would take."""
    secret, url = value_of(key, env), value_of(address, env)
    if not (secret.isascii() and secret.isprintable()):
        raise UserError(f"{key} holds a character that no key has, such as a curly quote. {how_to_set(key)}")
    if url and not url.lower().startswith(("http://", "https://")):
        raise UserError(f"{address} must start with http:// or https://. {how_to_set(address)}")
