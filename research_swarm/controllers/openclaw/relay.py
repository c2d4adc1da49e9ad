"""Passes OpenClaw's requests on to the model's service, and adds the key on the way.

OpenClaw shares its sandbox with the commands that it runs, so it gets only a token that dies with the turn.
"""

import secrets
import socketserver
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self

import httpx

from research_swarm.contracts.errors import Interrupted, Paused, UserError
from research_swarm.controllers.openai_service import OpenAIService
from research_swarm.controllers.retries import BUSY, service_failed
from research_swarm.controllers.sequential import RoleTask
from research_swarm.papers import web

_PATH = "/chat/completions"
_BRIDGED_PORT = 18080


class Relay:
    """Listens on loopback, or on `socket` for a sandbox that has a loopback of its own."""

    def __init__(self, task: RoleTask, service: OpenAIService, socket: Path | None) -> None:
        self._task, self._service, self._settings = task, service, task.turn.context.settings
        self._heard, self._failures = time.monotonic(), 0
        self._failure: Exception | None = None
        self._closed = threading.Event()
        self.token, self.used = secrets.token_hex(16), False
        self._server: socketserver.ThreadingTCPServer | socketserver.ThreadingUnixStreamServer
        if socket:
            self._server = socketserver.ThreadingUnixStreamServer(str(socket), lambda *a: _Handler(self, *a))
            self.port = _BRIDGED_PORT
        else:
            self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), lambda *a: _Handler(self, *a))
            self.port = self._server.socket.getsockname()[1]
        self._server.daemon_threads = True

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._failure = self._failure or Paused("The turn is over.")
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def failure(self) -> Exception | None:
        """Why the turn must end, if it must."""
        try:
            self._task.retries.check_silence(self._heard)
        except Paused as silence:
            self._failure = self._failure or silence
        return self._failure

    def forward(self, body: bytes, client: BaseHTTPRequestHandler) -> None:
        """Streams the service's reply to the client. A busy service is waited for here, so that the turn survives."""
        self.used = True
        try:
            while (asked_s := self._send(body, client)) is not None:
                self._task.retries.sleep(self._closed, asked_s)
        except (Paused, UserError, Interrupted) as failure:
            self._failure = self._failure or failure

    def _send(self, body: bytes, client: BaseHTTPRequestHandler) -> float | None:
        """Returns None once the client has its answer, and otherwise the seconds that a busy service asks for."""
        self._heard, replying = time.monotonic(), False
        headers = {"authorization": f"Bearer {self._service.key}", "content-type": "application/json"}
        url = self._service.url + _PATH
        try:
            with (
                web.client(url, self._settings.timeout + 1) as http,
                http.stream("POST", url, content=body, headers=headers) as reply,
            ):
                if not reply.is_success:
                    text = reply.read().decode(errors="replace").replace(self._service.key, "[key]")
                    status = 402 if "insufficient_quota" in text else reply.status_code  # which OpenAI sends as 429
                    self._failed(status, f"{reply.status_code} {text}")
                    if status in BUSY:
                        return web.retry_after(reply)
                    _begin(client, reply)
                    client.wfile.write(text.encode())
                    return None
                _begin(client, reply)
                replying = True
                self._task.retries.answered()
                for chunk in reply.iter_bytes():
                    self._heard = time.monotonic()
                    client.wfile.write(chunk)
                self._failures = 0
        except (httpx.HTTPError, httpx.InvalidURL, web.Unavailable) as error:
            self._failed(None, str(error))
            if not replying:
                client.send_error(502)
        return None

    def _failed(self, status: int | None, error: str) -> None:
        """Raises unless the request may be sent again."""
        detail = self._service.quote(error)
        self._failures += 1
        if failure := self.failure or self._service.final_failure(status, detail):
            raise failure
        if not self._task.retries.allow(status, detail, self._failures):
            raise service_failed(detail)


def _begin(client: BaseHTTPRequestHandler, reply: httpx.Response) -> None:
    client.send_response(reply.status_code)
    for name in {"content-type", "retry-after"} & reply.headers.keys():
        client.send_header(name, reply.headers[name])
    client.end_headers()


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, relay: Relay, *arguments: Any) -> None:
        self._relay = relay
        with suppress(ConnectionError):  # OpenClaw was stopped
            super().__init__(*arguments)

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        given, length = self.headers.get("authorization", ""), self.headers.get("content-length", "")
        known = secrets.compare_digest(given.encode(), f"Bearer {self._relay.token}".encode())
        if known and self.path == _PATH and length.isdecimal() and not self._relay.failure:
            self._relay.forward(self.rfile.read(int(length)), self)
        else:
            self.send_error(403)
