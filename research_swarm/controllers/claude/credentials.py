"""The variable by which the CLI reaches the model, and what to do when the service refuses it."""

from collections.abc import Mapping

from research_swarm.contracts.errors import UserError
from research_swarm.controllers.variables import how_to_set, require_usable, value_of

_AWS = "Renew your AWS credentials, as with `aws sso login`"
_GOOGLE = "Renew your Google Cloud credentials, as with `gcloud auth application-default login`"
PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": _AWS,
    "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": "Renew ANTHROPIC_FOUNDRY_API_KEY, or your Azure credentials with `az login`",
    "CLAUDE_CODE_USE_MANTLE": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": _GOOGLE,
}
"""The switch of each cloud provider, and how its credentials are renewed."""
KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
"""In the order in which the CLI prefers them."""


def find_credentials(env: Mapping[str, str] | None = None) -> str | None:
    """The name of the variable by which the model is reached."""
    chosen = [name for name in PROVIDERS if value_of(name, env or {}).lower() in ("1", "true", "yes", "on")]
    return next((name for name in (*chosen, *KEYS) if value_of(name, env or {}) not in ("", "0")), None)


def require_credentials(env: Mapping[str, str] | None = None) -> str:
    if not (name := find_credentials(env)):
        raise UserError(f"There is no key for the model. {how_to_set('ANTHROPIC_API_KEY')} `demo` needs none.")
    require_usable(name, "ANTHROPIC_BASE_URL", env or {})
    return name


def how_to_renew(env: Mapping[str, str]) -> str:
    """A sentence on replacing the credentials that are in use."""
    name = find_credentials(env) or "ANTHROPIC_API_KEY"
    if name in PROVIDERS:
        return f"{PROVIDERS[name]}, then resume."
    return ("Make a new token with `claude setup-token`. " if "OAUTH" in name else "") + how_to_set(name)
