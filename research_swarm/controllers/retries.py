"""When a request that the model's service failed is sent again, and what the user is told meanwhile."""

import json
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from research_swarm.contracts.errors import Interrupted, Paused
from research_swarm.contracts.settings import Settings

BUSY = {429: "limiting the rate of requests", 503: "unavailable", 529: "overloaded"}
"""The statuses that are waited out for `model_wait`, with what each says of the service."""
FIRST_DELAY_S, LONGEST_DELAY_S = 1.0, 60.0


class Retries:
    """One turn's failed requests. A busy service is waited for; other failures are counted."""

    def __init__(self, settings: Settings, say: Callable[[str], None]) -> None:
        self._settings, self._say = settings, say
        self._told: set[int] = set()
        self._delay = FIRST_DELAY_S
        self.deadline = 0.0
        """When the wait for a busy service ends, by `time.monotonic`; 0 while there is no wait."""

    def allow(self, status: int | None, detail: str, attempt: int = 1) -> bool:
        """Whether a request that failed on this attempt is sent again. Raises `Paused` once the wait is over."""
        now, tries = time.monotonic(), self._settings.model_retries + 1
        if status in BUSY and not self.deadline:
            self.deadline = now + self._settings.model_wait
        if not self.deadline:
            if attempt < tries:
                self._say(f"The model's service failed (try {attempt} of {tries}): {detail}")
            return attempt < tries
        if now >= self.deadline:
            raise still_busy(self._settings, status, detail)
        if status in BUSY and status not in self._told:
            self._told.add(status)
            until = time.strftime("%H:%M", time.localtime(time.time() + self.deadline - now))
            self._say(f"The model's service is {BUSY[status]} ({detail}). Trying again until {until}.")
        return True

    def sleep(self, stop: threading.Event, asked_s: float = 0.0) -> None:
        """Waits as long as the service asked, or longer each time, and never past the deadline."""
        seconds, self._delay = max(asked_s, self._delay), min(2 * self._delay, LONGEST_DELAY_S)
        if stop.wait(min(seconds, self.deadline - time.monotonic())):
            raise Interrupted

    def answered(self) -> None:
        """Notes a reply of the model's, which ends a wait."""
        if self.deadline:
            self._say("The model's service answers again.")
        self.deadline, self._delay, self._told = 0.0, FIRST_DELAY_S, set()

    def check_silence(self, heard: float) -> None:
        """Raises `Paused` if nothing has come for `timeout` since `heard`. A wait for the service does not count."""
        if time.monotonic() - max(heard, self.deadline) > self._settings.timeout:
            raise Paused(f"The model was silent for {self._settings.timeout:g} s (--timeout). Resume to retry.")


def still_busy(settings: Settings, status: int | None, detail: str) -> Paused:
    """The pause at the end of the wait."""
    return Paused(
        f"The model's service was still {BUSY.get(status or 0, 'failing')} after {settings.model_wait:g} s ({detail}). "
        "Resume later, or with a longer --model-wait."
    )


def readable(error: str) -> str:
    """An error of a service on one line: its status once, and the message in place of the JSON or HTML around it."""
    before, brace, rest = error.partition("{")
    with suppress(ValueError):
        body, end = json.JSONDecoder().raw_decode(brace + rest)
        while isinstance(body, dict):
            body = next((body[key] for key in ("error", "message", "Message", "detail") if body.get(key)), "")
        error = f"{before.rstrip('[')}{body}{rest[end - 1 :].lstrip(']')}"
    error = re.sub(r"(?is)<(?:!doctype )?html.*?<title>(.*?)</title>.*", r"\1", error)
    return re.sub(r"^(\d{3}) \1\b", r"\1", " ".join(error.split()))[:500].rstrip(".")


def service_failed(detail: str) -> Paused:
    """The pause after the last retry."""
    return Paused(f"The model's service failed ({detail}). Resume when it is back.")
