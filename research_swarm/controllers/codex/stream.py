"""Turns the app-server's messages during one turn into the journal's events, and its failures into ours."""

import json
import re
import time

from research_swarm.contracts.errors import Paused
from research_swarm.controllers.codex.guard import CodexGuard
from research_swarm.controllers.codex.server import Params
from research_swarm.controllers.codex.threads import remember
from research_swarm.controllers.openai_service import OpenAIService
from research_swarm.controllers.retries import BUSY, service_failed
from research_swarm.controllers.sequential import CutOff, RoleTask
from research_swarm.controllers.variables import how_to_set

_STATUSES = {
    "badRequest": 400,
    "contextWindowExceeded": 400,
    "unauthorized": 401,
    "usageLimitExceeded": 402,
    "modelNotFound": 404,
    "rateLimitExceeded": 429,
    "serverOverloaded": 529,
}
_REFUSALS = ("cyberPolicy", "misalignmentPolicyViolation")


class CodexStream:
    def __init__(self, task: RoleTask, service: OpenAIService, guard: CodexGuard) -> None:
        self._task, self._service, self._guard = task, service, guard
        self._heard = time.monotonic()
        self._running: set[str] = set()
        self._tokens: Params = {}
        self._failures = 0
        self.turn = ""
        """The turn's id, once it has started."""
        self.words = ""
        self.busy = False
        """Whether the turn ended on an overload or a rate limit, which Codex itself does not wait out."""

    @property
    def heard(self) -> float:
        """When the model's silence began. While a tool runs or waits for the user, the silence is not the model's."""
        return time.monotonic() if self._running else self._heard

    def start_turn(self) -> None:
        self._heard, self.busy = time.monotonic(), False

    def answer(self, method: str, params: Params) -> Params:
        self._running.add(method)
        try:
            return self._guard.answer(method, params)
        finally:
            self._heard = time.monotonic()
            self._running.remove(method)

    def notified(self, method: str, params: Params) -> None:
        self._heard = time.monotonic()
        match method:
            case "turn/started":
                self.turn = params["turn"]["id"]
            case "item/started":
                self._started(params["item"])
            case "item/completed":
                self._completed(params["item"])
            # A resumed thread repeats its last count, as does a failed request.
            case "thread/tokenUsage/updated":
                usage, before = params["tokenUsage"], self._tokens
                self._tokens = usage["total"]
                if params["turnId"] == self.turn and usage["total"] != before:
                    self._failures = 0
                    self._task.retries.answered()
                    self._task.spend(usage["last"]["inputTokens"], usage["last"]["outputTokens"])
            case "error" if params["willRetry"]:
                self._failures += 1
                self._task.retries.allow(*self._read(params["error"]), self._failures)
            case "turn/completed" if params["turn"]["status"] == "failed":
                self._failed(params["turn"]["error"])
            case "turn/completed" if params["turn"]["status"] == "interrupted":
                raise CutOff("Codex broke off its turn. Resume to go on.")

    def _read(self, error: Params) -> tuple[int | None, str]:
        """The HTTP status that an error stands for, and its words. Raises if no retry can mend it."""
        words = " ".join(filter(None, (error["message"], error.get("additionalDetails"))))
        status = _STATUSES.get(str(error.get("codexErrorInfo")))
        if not status and (found := re.search(r"status:? (\d{3})", words)):
            status = int(found[1])
        status, detail = status or (400 if "invalid_request_error" in words else None), self._service.quote(words)
        if failure := self._service.final_failure(status, detail):
            raise failure
        return status, detail

    def _failed(self, error: Params) -> None:
        (status, detail), task = self._read(error), self._task
        if (refused := error.get("codexErrorInfo") in _REFUSALS) or status == 400:
            remember(task, "")  # sending the same conversation again cannot help
            cause = "model refused its task" if refused else "request was rejected"
            fix = f" To try another model: {how_to_set(self._service.model_variable)}" if refused else ""
            raise Paused(f"The {task.role}'s {cause} ({detail}). Resuming starts afresh.{fix}")
        if status not in BUSY and not task.retries.deadline:
            raise service_failed(detail)
        self.busy = task.retries.allow(status, detail)

    def _started(self, item: Params) -> None:
        match item["type"]:
            case "commandExecution":
                self._running.add(item["id"])
                self._task.say("tool", f"Bash {self._guard.command(item)}")
            case "fileChange":
                paths = [
                    p for change in item["changes"] for p in (change["path"], change["kind"].get("move_path")) if p
                ]
                self._guard.patches[item["id"]] = paths
                self._task.say("tool", f"apply_patch {' '.join(paths)}")
            case "dynamicToolCall":
                given = json.dumps(item["arguments"], ensure_ascii=False) if item["arguments"] else ""
                self._task.say("tool", f"{item['tool']} {given}".strip())
            case "imageView":
                self._task.say("tool", f"view_image {item['path']}")

    def _completed(self, item: Params) -> None:
        self._running.discard(item["id"])
        match item["type"]:
            case "agentMessage" if item["text"].strip():
                self.words = item["text"]
                self._task.say("text", self.words)
            case "commandExecution" if item["status"] != "declined":
                self._task.say("result", f"exit code {item.get('exitCode')}\n{item.get('aggregatedOutput') or ''}")
            case "fileChange" if item["status"] != "declined":
                self._task.say("result", f"The patch {item['status']}.")
            case "dynamicToolCall":
                self._task.say("result", "\n".join(part.get("text", "") for part in item.get("contentItems") or ()))
