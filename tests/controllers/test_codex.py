"""The real app-server against a scripted Responses API: what it is told, what it may do, and what is recorded."""

import sys

import pytest

from research_swarm import UserError
from research_swarm.contracts import events as ev
from tests import small
from tests.controllers.openai_api import KEY, Call, ControllerRig, OpenAI, Script, patch, shell
from tests.harness import UNATTENDED, needs_sandbox

pytestmark = needs_sandbox


@pytest.fixture
def api():
    with OpenAI() as made:
        yield made


@pytest.fixture
def bench(tmp_path, api, monkeypatch):
    return ControllerRig("codex", tmp_path, api, monkeypatch)


def test_a_refused_hand_in_goes_back_to_the_same_conversation(bench, api):
    bench.stages = [bench.stage("code", {"coder": "code"}, requires=["code/add.py"])]
    check = Call("check_stage", {})

    result = bench.run("Forgot it.", check, patch({"code/add.py": "print(1 + 2)"}), shell("python code/add.py"), "Ran.")

    assert result.success
    assert all(text in api.sent(0) for text in ("Role: coder", "Stage: code", "Add two numbers", "write-tests"))
    assert "Role: director" not in api.sent(0) and "spawn_agent" not in api.sent(0)
    assert "Forgot it." in api.sent(1) and "The engine refused" in api.sent(1)
    assert "code/add.py" in api.outputs[0] and api.outputs[2].endswith("3\n")
    assert api.keys == {f"Bearer {KEY}"}
    assert bench.said("tool") == ["check_stage", "apply_patch code/add.py", "Bash python code/add.py"]
    assert bench.said("text") == [turn.summary for turn in bench.events(ev.TurnEnded)] == ["Forgot it.", "Ran."]
    assert {(e.role, e.controller, e.model) for e in bench.events(ev.AgentStarted)} == {("coder", "codex", "scripted")}
    assert [(e.input_tokens, e.output_tokens) for e in bench.events(ev.Spent)] == [(100, 10)] * 5
    assert bench.endings == ["done", "done"]


def test_commands_and_patches_are_held_to_the_role(bench, api):
    connect = f"python -c \"import socket; socket.create_connection(('127.0.0.1', {api.port}))\""
    move = "*** Update File: code/mine\n*** Move to: moved\n@@\n-a\n+b"
    bench.run(
        shell("echo a > code/mine; echo a > other; ln -s .. code/up"),
        shell(f"env; cat /proc/*/environ {bench.folder}/.env; ls ../.state"),
        shell(connect),
        patch({"code/fine": "a", "plans/plan.md": "a"}),
        patch({"code/up/linked": "a"}),
        shell(f"apply_patch <<'EOF'\n*** Begin Patch\n{move}\n*** End Patch\nEOF"),
        shell(f"touch {bench.folder}/out", sandbox_permissions="require_escalated", justification="Please"),
        Call("Read", {"file_path": "../.state/journal.db"}),
    )

    written, looked, connected, *_ = api.outputs
    assert "other: Read-only file system" in written
    assert "VIRTUAL_ENV=" in looked and KEY not in api.sent() and "journal.db" not in looked
    assert "ConnectionRefusedError" in connected
    assert sorted(path.name for path in bench.workspace.glob("*")) == ["code"]
    assert sorted(path.name for path in bench.workspace.glob("code/*")) == ["mine", "up"]
    assert not (bench.folder / "out").exists()
    denied = [text.split(":")[0] for text in bench.said("denied")]
    assert denied == ["apply_patch plans/plan.md", "apply_patch code/up/linked", "apply_patch moved", "Read"]
    assert not [path for path in bench.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_network_is_given_when_asked_for(bench, api):
    bench.run(shell(f"python -c \"import socket; socket.create_connection(('127.0.0.1', {api.port}))\""), network=True)
    assert "exited with code 0" in api.outputs[0]


@pytest.mark.parametrize(("bash", "questions"), [("deny", 0), ("ask", 1)])
def test_a_command_that_nobody_allowed_does_not_run(bench, bash, questions):
    bench.run(shell("touch code/ran"), patch({"code/patched": "a"}), bash=bash)

    assert [path.name for path in bench.workspace.glob("code/*")] == ["patched"]
    assert [(e.kind, e.role, e.text) for e in bench.events(ev.Asked)] == [
        ("bash", "coder", "touch code/ran")
    ] * questions
    assert len(bench.said("denied")) == 1


def test_roles_take_turns_with_their_own_rights(bench, api):
    roles = {"director": "notes/overview.md", "reviewer": "reviews"}
    bench.stages = [bench.stage("review", roles, requires=["notes/overview.md"])]
    reviewer = [
        patch({"reviews/a.md": "one\ntwo"}),
        shell("touch reviews/ran notes/ran"),
        Call("Read", {"file_path": "reviews/a.md", "offset": 2}),
        Call("Glob", {"pattern": "*.md"}),
        Call("Grep", {"pattern": "t.o"}),
        Call("Read", {"file_path": "missing"}),
        "It is sound.",
    ]

    result = bench.run(*reviewer, patch({"notes/other.md": "a"}), patch({"notes/overview.md": "All"}), "Summed up.")

    assert result.success and (bench.workspace / "reviews/ran").exists()
    assert "notes/ran': Read-only file system" in bench.said("result")[1]
    assert bench.said("result")[2:5] == ["2\ttwo\n", "reviews/a.md\n", "reviews/a.md:2:two\n"]
    assert "No such file" in bench.said("result")[5]
    assert [path.name for path in bench.workspace.glob("notes/*")] == ["overview.md"]
    assert "ask_user" not in api.sent(0) and "ask_user" in api.sent()
    assert "Role: reviewer" not in api.sent() and "reviewer: It is sound." in api.sent()
    assert bench.events(ev.TurnEnded)[0].summary == "reviewer: It is sound.\n\ndirector: Summed up."


def test_the_default_model_meets_the_same_policy_through_its_scripts(bench, api, monkeypatch):
    monkeypatch.delenv("CODEX_MODEL")
    source = """
        await tools.apply_patch("*** Begin Patch\\n*** Add File: code/a\\n+patched\\n*** End Patch");
        text(await tools.Read({file_path: "code/a"}));
        await tools.exec_command({cmd: "touch code/ran"});
    """
    bench.run(Script(source), bash="deny")

    assert "patched" in api.outputs[0] and "spawn_agent" not in api.sent()
    assert not (bench.workspace / "code/ran").exists() and len(bench.said("denied")) == 1
    assert bench.events(ev.AgentStarted)[0].model == api.requests[0]["model"]


def test_it_codes_between_claude_s_stages_and_asks_at_the_terminal(swarm, api):
    swarm.env |= api.env
    api.replies = [shell("touch code/yes"), shell("touch code/no"), patch(small.FILES["code"])]

    swarm.start(*UNATTENDED, "--bash", "ask", "--controller", "code=codex", "--until", "code", typed="y\nn\n", code=3)

    assert swarm.state.stages["code"].status == "approved" and not swarm.requests(stage="code")
    assert (swarm.workspace / "code/yes").exists() and not (swarm.workspace / "code/no").exists()
    assert "plan is done." in api.sent(0)


@pytest.mark.parametrize(("name", "value"), [("OPENAI_API_KEY", " "), ("OPENAI_BASE_URL", "localhost:1")])
def test_a_bad_setting_is_said_before_there_is_a_run(bench, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=name):
        bench.run()
    assert not bench.root.exists()


def test_a_missing_extra_is_said_before_there_is_a_run(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai_codex", None)
    with pytest.raises(UserError, match=r"pip install .*\[codex\]"):
        bench.run()
    assert not bench.root.exists()
