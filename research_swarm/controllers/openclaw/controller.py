"""One role's turn on OpenClaw: `openclaw agent exec`, which remembers nothing and reports only at its end."""

import json
import math
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from research_swarm.contracts.errors import Interrupted, Paused, UserError
from research_swarm.controllers.openclaw import find_openclaw
from research_swarm.controllers.openclaw.relay import Relay
from research_swarm.controllers.sequential import CutOff, RoleTask
from research_swarm.lab.access import Access
from research_swarm.lab.process import Finished, Limits, run_process
from research_swarm.store import files

_BRIDGE = Path(__file__).resolve().with_name("bridge.py")
_TOOLS = {"Read": ["read"], "Glob": ["ls"], "Write": ["write"], "Edit": ["edit"]}
_WEEK_S = 7 * 24 * 3600
_ANY_COMMAND = "any command that OpenClaw chooses during this turn  # it cannot ask about each"
_NOTE = """# Your tools here

You run on OpenClaw, with these tools and no others: {tools}. Use them where this message names Read, Write, Edit or
Bash. There is no Agent, check_stage, ask_user, install_requirements or paper tool. The engine installs the requirements
and checks your files when your turn ends, and sends back what it refuses. If in doubt, choose, and state the
assumption. Your closing words go to the user and to later stages."""


class _Report(BaseModel):
    """What `--json` prints."""

    ok: bool
    final: str | None = None
    usage: dict[str, Any] = Field(default_factory=dict)
    tools: dict[str, Any] = Field(default_factory=dict, alias="toolSummary")
    error: dict[str, Any] = Field(default_factory=dict)


class _Stop(threading.Event):
    """Set when the run stops or the relay has failed."""

    def __init__(self, run: threading.Event, relay: Relay) -> None:
        super().__init__()
        self._run, self._relay = run, relay

    def is_set(self) -> bool:
        return self._run.is_set() or self._relay.failure is not None


def work(task: RoleTask) -> str:
    """Runs the task in one process, and returns the closing words."""
    program, service = find_openclaw(task.turn.env)
    lab, settings = task.turn.context.lab, task.turn.context.settings
    task.start(service.model)
    tools = [tool for held in task.turn.team.roles[task.role].tools for tool in _TOOLS.get(held, ())]
    if task.commands.verdict != "deny" and task.permits(_ANY_COMMAND):
        tools += ["exec", "process"]
    bridged = lab.sandbox.kind == "bubblewrap" and not task.access.network
    with lab.scratch() as folder, Relay(task, service, folder / "model" if bridged else None) as relay:
        (folder / "config.json").write_text(json.dumps(_config(task, service.model, relay, tools)))
        files.write(folder / "message.md", _message(task, tools))
        argv = [program, "agent", "exec", "--message-file", folder / "message.md", "--config", folder / "config.json"]
        argv += ["--cwd", task.access.cwd, "--code-mode", "direct", "--timeout", _WEEK_S, "--json"]
        if bridged:
            argv = [sys.executable, "-I", "-S", _BRIDGE, folder / "model", relay.port, *argv]
        command = lab.sandbox.wrap([str(word) for word in argv], _access(task, program, folder, network=not bridged))
        limits = Limits(math.inf, settings.execution_memory_mb, output_kb=16384)
        try:
            done = run_process(command, limits, _Stop(lab.stop, relay))
        except Interrupted:
            if lab.stop.is_set() or not relay.failure:
                raise
            raise relay.failure from None
        return _closing_words(task, done, relay)


def _config(task: RoleTask, model: str, relay: Relay, tools: list[str]) -> dict[str, Any]:
    context = task.turn.context
    provider = {
        "baseUrl": f"http://127.0.0.1:{relay.port}",
        "apiKey": relay.token,
        "api": "openai-completions",
        "timeoutSeconds": math.ceil(context.settings.timeout + context.settings.model_wait) + 5,
        "models": [
            {"id": model, "name": model, "input": ["text", "image"], "compat": {"supportsUsageInStreaming": True}}
        ],
    }
    return {
        "models": {"mode": "replace", "providers": {"swarm": provider}},
        "agents": {"defaults": {"model": {"primary": f"swarm/{model}"}, "skills": []}},
        "plugins": {"enabled": False},
        "tools": {
            # An empty list would allow everything.
            **({"profile": "full", "allow": tools} if tools else {"deny": ["*"]}),
            "toolSearch": False,
            # The data and the skills lie beside the workspace, and the sandbox shows nothing else.
            "fs": {"workspaceOnly": context.lab.sandbox.kind == "none"},
        },
    }


def _message(task: RoleTask, tools: list[str]) -> str:
    """The message to OpenClaw. It opens with the role's prompt, since the command takes no system prompt."""
    note = _NOTE.format(tools=", ".join(tools) or "none")
    return "\n\n".join([task.turn.prompts[task.role], note, task.brief])


def _access(task: RoleTask, program: Path, folder: Path, *, network: bool) -> Access:
    """The role's access, with the program in sight and a new home, since OpenClaw loads what it finds in a home."""
    home = folder / "home"
    (home / "out").mkdir(parents=True)
    installed = [parent for parent in program.parents if parent.name == "node_modules"][-1:] or [program]
    if found := shutil.which("node"):
        node = Path(found).resolve()
        (folder / "node").symlink_to(node)
        installed += [node, node.parents[1] / "lib"]
    env = {
        **task.access.env,
        "PATH": f"{folder}:{task.access.env['PATH']}",
        "OUT_DIR": str(home / "out"),
        "OPENCLAW_NO_RESPAWN": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    readable = [*task.access.readable, *installed, _BRIDGE, folder]
    return replace(task.access, home=home, readable=readable, env=env, network=network)


def _closing_words(task: RoleTask, done: Finished, relay: Relay) -> str:
    try:
        report = _Report.model_validate_json(done.stdout)
    except ValidationError:
        report = None
    if report and report.usage:
        read = sum(report.usage.get(kind, 0) for kind in ("input", "cacheRead", "cacheWrite"))
        task.spend(read, report.usage.get("output", 0))
    if report and report.tools.get("calls"):
        task.say("tool", f"{', '.join(report.tools.get('tools', ()))} ({report.tools['calls']} in all)")
    if report and report.ok:
        task.say("text", report.final or "")
        return report.final or ""
    if relay.failure:
        raise relay.failure
    cause = str(report.error.get("message", "no cause given"))[:500] if report else done.explain(500)
    if not relay.used:
        raise UserError(
            f"OpenClaw did not start ({cause}). It needs version 2026.9.6 or later, on Node 24.16 or later."
        )
    if report:
        raise Paused(f"OpenClaw's turn failed ({cause}). Resume to retry.")
    raise CutOff(f"OpenClaw ended in the middle of a turn ({cause}). Resume to go on.")
