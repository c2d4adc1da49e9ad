"""OpenAI's Responses and Chat Completions APIs on loopback, answering from a list, and small runs that use them."""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

import research_swarm
from research_swarm import Stage, Workflow
from research_swarm.contracts import events as ev
from research_swarm.store.run import Run

KEY = "sk-made-up-for-the-test"
SILENCE = object()


@dataclass
class Call:
    name: str
    arguments: dict


@dataclass
class Script:
    """JavaScript for the one tool through which Codex's newer models reach the others."""

    source: str


def shell(command, **more):
    return Call("exec_command", {"cmd": command, **more})


def patch(files):
    added = "".join(
        f"*** Add File: {name}\n" + "".join(f"+{line}\n" for line in text.splitlines()) for name, text in files.items()
    )
    return shell(f"apply_patch <<'EOF'\n*** Begin Patch\n{added}*** End Patch\nEOF")


class OpenAI:
    """Each request takes the next of `replies`: text, a call, an HTTP status or SILENCE. After those, it says Done."""

    def __init__(self):
        self.replies, self.requests, self.keys = [], [], set()
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), lambda *arguments: _Handler(self, *arguments))
        self.port = self._server.server_port
        self.env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{self.port}/v1", "OPENAI_API_KEY": KEY}
        self.env |= {"CODEX_MODEL": "scripted", "OPENCLAW_MODEL": "scripted", "NO_PROXY": "127.0.0.1"}
        self.env |= {"no_proxy": "127.0.0.1"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def sent(self, index=-1):
        return json.dumps(self.requests[index], ensure_ascii=False)

    @property
    def outputs(self):
        """What the tools returned, as the latest request tells it."""
        request = self.requests[-1]
        if "messages" in request:
            return [str(message["content"]) for message in request["messages"] if message["role"] == "tool"]
        return [str(item["output"]) for item in request["input"] if item["type"].endswith("call_output")]


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, api, *arguments):
        self._api = api
        with suppress(ConnectionError):
            super().__init__(*arguments)

    def log_message(self, *_):
        pass

    def do_POST(self):
        api = self._api
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = api.replies.pop(0) if api.replies else "Done."
        api.keys.add(self.headers["authorization"])
        api.requests.append(request)
        if reply is SILENCE:
            api.closed.wait()
            return
        failed = isinstance(reply, int)
        self.send_response(reply if failed else 200)
        self.send_header("content-type", "application/json" if failed else "text/event-stream")
        self.end_headers()
        if failed:
            kind = "server_error" if reply >= 500 else "invalid_request_error"
            self.wfile.write(json.dumps({"error": {"type": kind, "message": f"Scripted fault for {KEY}"}}).encode())
        elif self.path == "/v1/responses":
            for event in _response(reply):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        else:
            for chunk in (*map(json.dumps, _completion(reply)), "[DONE]"):
                self.wfile.write(f"data: {chunk}\n\n".encode())


def _response(reply):
    name = uuid.uuid4().hex
    yield {"type": "response.created", "response": {"id": name}}
    if isinstance(reply, dict):  # an error within the stream
        yield {"type": "response.failed", "response": {"id": name, "error": reply}}
        return
    if isinstance(reply, Call):
        item = {"type": "function_call", "call_id": name, "name": reply.name, "arguments": json.dumps(reply.arguments)}
    elif isinstance(reply, Script):
        item = {"type": "custom_tool_call", "call_id": name, "name": "exec", "input": reply.source}
    else:
        item = {"type": "message", "role": "assistant", "id": f"msg_{name}", "content": []}
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.output_text.delta", "delta": reply}
        item = {**item, "content": [{"type": "output_text", "text": reply}]}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _completion(reply):
    head = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "model": "scripted"}
    delta, reason = {"content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": head["id"], "type": "function", "function": function}]}
        reason = "tool_calls"
    yield {**head, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    yield {**head, "choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}


class ControllerRig:
    """Runs a workflow of the test's own through the Python API, in a scratch folder."""

    def __init__(self, controller, folder, api, monkeypatch):
        self.controller, self.folder, self.api = controller, folder, api
        self.root = folder / "output/run"
        self.workspace = self.root / "workspace"
        monkeypatch.chdir(folder)
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        (folder / ".env").write_text(f"OPENAI_API_KEY={KEY}\n")
        self.stages = [self.stage("code", {"coder": "code"})]

    def stage(self, name, roles, **fields):
        return Stage(name, roles=roles, controller=self.controller, **fields)

    def run(self, *replies, **options):
        self.api.replies = list(replies)
        options = {"approval_mode": "validation-only", "workflow": self._workflow, "run_id": "run", **options}
        return research_swarm.run("Add two numbers", **options)

    def resume(self, *replies, **options):
        self.api.replies = list(replies)
        return research_swarm.resume("run", workflow=self._workflow, **options)

    def events(self, kind):
        with Run(self.root) as run:
            return run.journal.find(kind)

    def said(self, kind):
        return [event.text for event in self.events(ev.Activity) if event.kind == kind]

    @property
    def endings(self):
        return [event.status for event in self.events(ev.AgentEnded)]

    @property
    def _workflow(self):
        return Workflow("small", self.stages, publish=lambda context: None)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
