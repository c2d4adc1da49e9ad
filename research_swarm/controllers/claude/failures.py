"""What the CLI's reports of a failed request mean, and the advice that fits each cause."""

import re

from research_swarm.contracts.errors import Paused, UserError
from research_swarm.controllers.base import Turn
from research_swarm.controllers.claude.credentials import KEYS, find_credentials, how_to_renew
from research_swarm.controllers.retries import Retries, readable, service_failed, still_busy

_LOGGED_FAILURES = (
    r"API error \(attempt (?P<attempt>\d+)/\d+\): (?:undefined )?(?P<error>.*)",
    r"(?P<error>Stream .*) — retrying streaming \((?P<attempt>\d+)/",
    r"Error streaming, falling back to non-streaming mode: (?P<error>.*)",
)
_ACCOUNT_KINDS = ("oauth_org_not_allowed", "account_on_hold", "verification_required")


class Rejected(Paused):
    """The service or the model refuses the conversation itself, so sending it again cannot help."""


def follow_log(line: str, turn: Turn, retries: Retries) -> None:
    """Raises if a line of the CLI's log shows a retry that should not be made. A subagent's appear nowhere else."""
    if not (found := next(filter(None, (re.search(pattern, line) for pattern in _LOGGED_FAILURES)), None)):
        return
    detail = readable(found["error"])
    status = 529 if "overloaded_error" in found["error"] else _status(detail)
    if status == 401 and find_credentials(turn.env) in KEYS:  # a provider's credentials are renewed by the retry
        raise failure(turn, "authentication_failed", detail)
    attempt = int(found.groupdict().get("attempt", 1))
    if attempt == 1 and status and status < 500 and status not in (408, 409, 429):
        return  # the CLI mostly gives up by itself, and then names the kind of failure
    if not retries.allow(status, detail, attempt):
        raise failure(turn, "authentication_failed" if status in (401, 403) else "unknown", detail)


def failure(turn: Turn, kind: str, words: str, role: str = "agent") -> Exception:
    """Our error for one of the SDK's kinds. It calls most 400s and every 402 `unknown`, so its words count too."""
    # What the CLI puts around the service's words is advice for its own users, such as to run /login.
    detail = readable(words.rpartition("API Error: ")[2].partition(". This is a server-side issue")[0])
    status, renew = _status(detail), how_to_renew(turn.env)
    if kind == "refusal":
        return Rejected(f"The {role}'s model refused its task. Resume with another --model, or reword the objective.")
    if kind == "authentication_failed" and status == 403:
        return UserError(
            f"The model's service denied the {role} access ({detail}). {renew} "
            "If the account may not use this model, resume with another --model."
        )
    if kind in ("authentication_failed", "cloud_credential_error"):
        return UserError(f"The model's service refused the credentials ({detail}). {renew}")
    if kind in _ACCOUNT_KINDS:
        return UserError(f"The model's service refused the account ({detail}). Settle that there, then resume.")
    if kind == "model_not_found":
        return UserError(f"The service does not know the {role}'s model ({detail}). Resume with another --model.")
    if kind == "billing_error" or status == 402:
        return Paused(f"The account's balance is empty ({detail}). Add credit, then resume.")
    if status == 400 and "usage limit" in detail:
        return Paused(f"The account's spending limit is reached ({detail}). Raise it or wait, then resume.")
    if kind == "rate_limit":
        return Paused(f"The account has reached a limit ({detail}). Raise it or wait, then resume.")
    if kind == "max_output_tokens":
        return Paused(f"The {role}'s reply was too long, again and again ({detail}). Resume to retry.")
    if kind == "invalid_request" or status == 400:
        return Rejected(
            f"The model's service rejected the {role}'s request ({detail}). Resuming starts a new Director."
        )
    if status == 529:
        return still_busy(turn.context.settings, status, detail)
    if detail.startswith("Connection"):
        return Paused(
            f"The model's service cannot be reached ({detail}). "
            "Check the network, the proxy and ANTHROPIC_BASE_URL, then resume."
        )
    return service_failed(detail)


def _status(detail: str) -> int | None:
    return int(found[0]) if (found := re.match(r"\d{3}\b", detail)) else None
