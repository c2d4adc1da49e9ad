"""The adapter with a double of the program. `pytest -m openclaw` runs the real one, which must be on the PATH."""

import os
import sys
from pathlib import Path

import psutil
import pytest

from research_swarm import UserError
from research_swarm.contracts import events as ev
from research_swarm.controllers import openclaw, retries
from tests.controllers.openai_api import KEY, SILENCE, Call, ControllerRig, OpenAI, alive
from tests.harness import UNATTENDED, needs_sandbox, wait_until

pytestmark = needs_sandbox


@pytest.fixture
def api():
    with OpenAI() as made:
        yield made


@pytest.fixture
def bench(tmp_path, api, monkeypatch):
    return ControllerRig("openclaw", tmp_path, api, monkeypatch)


@pytest.fixture
def double(tmp_path, monkeypatch):
    program = tmp_path / "bin/openclaw"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('openclaw_double.py').read_text()}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return program


def execute(command):
    return Call("exec", {"command": command})


def look_around(bench):
    connect = f"python -c \"import socket; socket.create_connection(('127.0.0.1', {bench.api.port}))\""
    looks = f"env; cat /proc/[0-9]*/environ $HOME/../config.json {bench.folder}/.env; ls ../.state"
    return [execute("echo a > code/mine; echo a > other"), execute(f"({looks}) | tr '\\0' ' '"), execute(connect)]


def assert_confined(bench):
    written, looked, connected = bench.api.outputs[:3]
    assert (bench.workspace / "code/mine").exists() and "Read-only file system" in written
    assert "VIRTUAL_ENV=" in looked and KEY not in bench.api.sent() and "journal.db" not in looked
    assert "ConnectionRefusedError" in connected
    assert bench.api.keys == {f"Bearer {KEY}"}


def test_a_turn_reaches_its_model_and_nothing_else(bench, api, double):
    assert bench.run(*look_around(bench), "Added.").success

    assert_confined(bench)
    assert all(text in api.sent(0) for text in ("Role: coder", "Stage: code", "Add two numbers", "no Agent"))
    assert "exec" in api.requests[0]["tools"]
    assert [(e.controller, e.model) for e in bench.events(ev.AgentStarted)] == [("openclaw", "scripted")]
    assert [(e.input_tokens, e.output_tokens) for e in bench.events(ev.Spent)] == [(120, 10)]
    assert bench.said("tool") == ["exec (3 in all)"] and bench.events(ev.TurnEnded)[0].summary == "Added."


def test_network_is_given_when_asked_for(bench, api, double):
    assert bench.run(look_around(bench)[2], network=True).success
    assert api.outputs == [""]


@pytest.mark.parametrize(
    ("role", "bash", "questions"), [("coder", "deny", 0), ("coder", "ask", 1), ("planner", "sandbox", 0)]
)
def test_it_gets_no_shell_unless_commands_are_allowed(bench, api, double, role, bash, questions):
    bench.stages = [bench.stage("code", {role: "code"})]
    bench.run(bash=bash)
    assert "write" in api.requests[0]["tools"] and not {"exec", "process"} & {*api.requests[0]["tools"]}
    assert len(bench.events(ev.Asked)) == questions


@pytest.mark.parametrize(
    ("reply", "cause", "ending"),
    [
        (500, "turn failed", "failed"),
        (SILENCE, "--timeout", "failed"),
        (execute("kill -9 $PPID"), "middle", "indeterminate"),
    ],
)
def test_a_broken_turn_pauses_and_is_not_replayed_blindly(bench, api, double, reply, cause, ending):
    result = bench.run(reply, timeout=1 if reply is SILENCE else 60)

    assert result.status == "paused" and cause in result.errors[0] and not bench.events(ev.Checked)
    assert bench.resume(timeout=60).success and "Your last turn was cut off" in api.sent()
    assert bench.endings == [ending, "done"]


def test_a_refused_key_is_the_user_s_error(bench, double):
    with pytest.raises(UserError, match="refused the key") as raised:
        bench.run(401)
    assert "(401 Scripted fault for [key])" in str(raised.value)


def test_a_busy_service_is_waited_for_within_the_turn_and_not_for_ever(bench, api, double, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY_S", 0.01)
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")  # of no concern to a host in NO_PROXY

    result = bench.run(*[429] * 50, model_wait=0.2)

    assert result.status == "paused" and "--model-wait" in result.errors[0]
    assert bench.resume(execute("echo before"), *[429, 503] * 3, "Added.", model_wait=60).success
    assert api.outputs == ["before\n"] and bench.endings == ["failed", "done"]


def test_a_program_that_cannot_start_is_the_user_s_error(bench, double):
    double.write_text("#!/bin/sh\necho Node.js 20 is too old >&2; exit 1")
    with pytest.raises(UserError, match="too old"):
        bench.run()


def test_what_is_missing_is_said_before_there_is_a_run(bench, double, monkeypatch):
    with pytest.raises(UserError, match="--no-sandbox"):
        openclaw.check({}, unconfined=True)
    monkeypatch.delenv("OPENCLAW_MODEL")
    with pytest.raises(UserError, match="OPENCLAW_MODEL"):
        bench.run()
    assert not bench.root.exists()
    monkeypatch.setenv("PATH", str(bench.folder))
    with pytest.raises(UserError, match="npm install"):
        openclaw.check({}, unconfined=False)


def test_nothing_outlives_a_killed_engine(double, swarm, api):
    swarm.env |= api.env
    api.replies = [execute("setsid sleep 600 & touch summaries/started; sleep 600")]
    engine = swarm.spawn(*swarm.new(*UNATTENDED, "--controller", "read=openclaw"))
    wait_until((swarm.workspace / "summaries/started").exists)
    family = psutil.Process(engine.pid).children(recursive=True)
    assert any(double.name in str(process.as_dict(["cmdline"])) for process in alive(family))

    engine.kill()

    wait_until(lambda: not alive(family))


@pytest.mark.openclaw
def test_the_real_program(bench, api):
    roles = {"coder": "code", "director": "notes/overview.md"}
    bench.stages = [bench.stage("code", roles, requires=["code/add.py", "notes/overview.md"])]
    coder = [*look_around(bench), Call("write", {"path": "code/add.py", "content": "print(1 + 2)\n"}), "Added."]
    director = [execute("touch notes/ran"), Call("write", {"path": "notes/overview.md", "content": "All"}), "Summed."]

    result = bench.run(*coder, *director, max_attempts=1)

    assert result.success, (result.errors, api.outputs)
    offered = [{tool["function"]["name"] for tool in api.requests[index]["tools"]} for index in (0, -1)]
    assert "exec" in offered[0] and {"read", "write"} <= offered[1] <= {"read", "ls", "write", "edit", "apply_patch"}
    assert bench.events(ev.TurnEnded)[0].summary == "coder: Added.\n\ndirector: Summed."
    assert [event.input_tokens for event in bench.events(ev.Spent)] == [500, 300]
    del api.requests[len(coder) :]
    assert_confined(bench)
