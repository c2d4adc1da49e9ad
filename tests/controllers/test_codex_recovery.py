"""The real app-server when things go wrong: its service, Ctrl-C, a crash, a rollback."""

import os
import shutil
import signal

import psutil
import pytest

from research_swarm import Revise, Stage, UserError
from research_swarm.api import commands
from research_swarm.contracts import events as ev
from research_swarm.controllers import retries
from research_swarm.controllers.codex.stream import CodexStream
from research_swarm.controllers.sequential import CutOff
from research_swarm.project import Project
from research_swarm.store import files
from research_swarm.store.run import Run
from tests.controllers.openai_api import KEY, SILENCE, Call, ControllerRig, OpenAI, alive, patch, shell
from tests.harness import ROOT, needs_sandbox, wait_until

pytestmark = needs_sandbox


@pytest.fixture
def api():
    with OpenAI() as made:
        yield made


@pytest.fixture
def bench(tmp_path, api, monkeypatch):
    return ControllerRig("codex", tmp_path, api, monkeypatch)


@pytest.mark.parametrize(("status", "fix"), [(401, "OPENAI_API_KEY"), (404, "CODEX_MODEL")])
def test_a_refused_key_or_model_is_the_user_s_error(bench, api, status, fix):
    with pytest.raises(UserError, match=fix) as raised:
        bench.run(*[status] * 9)
    assert KEY not in str(raised.value)
    assert len(api.requests) <= 3  # of five; Codex may begin a retry while it is being stopped


def test_a_failing_service_pauses_and_costs_no_attempt(bench, api):
    bench.stages = [bench.stage("code", {"planner": "plans", "coder": "code"})]
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(Project, "config", {"MODEL_RETRIES": 1})
        result = bench.run("Planned.", shell("echo before"), 500, 500)

    assert result.status == "paused" and "service failed" in result.errors[0]
    assert len(bench.said("retry")) == 1 and not bench.events(ev.Checked)
    assert bench.resume().success
    assert "before" in api.outputs[0] and "planner: Planned." in api.sent()
    assert bench.endings == ["done", "failed", "done"]
    assert len(bench.events(ev.Spent)) == 3


@pytest.mark.parametrize("fault", [429, 503, {"code": "server_is_overloaded"}, {"code": "rate_limit_exceeded"}])
def test_a_busy_service_is_waited_for_in_the_same_conversation(bench, api, fault, monkeypatch):
    monkeypatch.setattr(Project, "config", {"MODEL_RETRIES": 0})
    monkeypatch.setattr(retries, "FIRST_DELAY_S", 0.01)

    assert bench.run(shell("echo before"), fault, fault, "Coded.").success

    assert "before" in api.outputs[0] and bench.endings == ["done"]
    assert ["Trying again until" in text for text in bench.said("retry")] == [True, False]


def test_the_wait_for_a_busy_service_ends(bench):
    result = bench.run(*[429] * 50, model_wait=0.5)
    assert result.status == "paused" and "--model-wait" in result.errors[0]


def test_a_rejected_conversation_is_given_up(bench, api):
    result = bench.run(shell("echo poison"), 400)
    assert result.status == "paused" and KEY not in result.errors[0]
    assert bench.resume().success and "poison" not in api.sent()


@pytest.mark.parametrize(
    ("code", "fix"), [("insufficient_quota", "Add credit"), ("cyber_policy", "coder's model refused")]
)
def test_a_failure_that_waiting_cannot_mend_names_its_fix(bench, api, code, fix):
    result = bench.run({"code": code, "message": "No."})
    assert result.status == "paused" and fix in result.errors[0]


def test_a_turn_that_codex_broke_off_is_not_done():
    with pytest.raises(CutOff):
        CodexStream(None, None, None).notified("turn/completed", {"turn": {"status": "interrupted"}})


def test_silence_pauses_but_a_slow_command_does_not(bench, api):
    result = bench.run(shell("sleep 3.5; echo awake"), SILENCE, timeout=3)
    assert result.status == "paused" and "--timeout" in result.errors[0]
    assert "awake" in api.outputs[0]


@pytest.mark.parametrize(
    ("target", "number", "ending"),
    [
        ("engine", signal.SIGKILL, "indeterminate"),
        ("server", signal.SIGKILL, "indeterminate"),
        ("group", signal.SIGINT, "stopped"),
    ],
)
def test_a_cut_off_turn_leaves_no_process_and_is_not_replayed(swarm, api, target, number, ending):
    swarm.env |= api.env
    (swarm.folder / "flow.py").write_text(
        "import sys, research_swarm as rs\n"
        "flow = rs.Workflow('small', [rs.Stage('code', roles={'coder': 'code'}, controller='codex')], publish=id)\n"
        "options = {'workflow': flow, 'approval_mode': 'validation-only'}\n"
        "rs.resume(**options) if 'resume' in sys.argv else rs.run('Add', run_id='run', **options)\n"
    )
    swarm.main = swarm.folder / "flow.py"
    swarm.env["PYTHONPATH"] = str(ROOT)
    api.replies = [shell("setsid sleep 600 & echo once >> code/log; sleep 600", yield_time_ms=30000)]
    engine = swarm.spawn()
    wait_until((swarm.workspace / "code/log").exists)
    family = psutil.Process(engine.pid).children(recursive=True)

    if target == "server":
        next(process for process in family if process.name() == "codex" and process.ppid() == engine.pid).kill()
    else:
        (os.killpg if target == "group" else os.kill)(engine.pid, number)
    engine.wait(60)
    wait_until(lambda: not alive(family))
    swarm.cli("resume", code=0)

    assert [event.status for event in swarm.events(ev.AgentEnded)] == [ending, "done"]
    assert (swarm.workspace / "code/log").read_text() == "once\n"
    assert "echo once" in api.sent() and "Your last turn was cut off" in api.sent()


def test_a_rollback_forks_the_conversation_where_it_stood(bench, api):
    bench.stages = [
        bench.stage("code", {"coder": "code"}),
        bench.stage("review", {"reviewer": "reviews"}),
    ]
    bench.run("Coded.", "First look.")
    (bench.workspace / "code/edit").write_text("so that code is approved again, after the first look")
    bench.resume(patch({"reviews/late": "a"}), "Second look.")
    assert "First look." in api.sent()
    with Run(bench.root) as run:
        commands.rollback(run, "code")

    assert bench.resume(Call("check_stage", {}), "Third look.").success

    assert "First look." in api.sent() and "reviews/late" not in api.sent() and "Second look." not in api.sent()
    assert "Nothing here would be refused" in api.outputs[-1]
    assert (
        len({event.session.split("/")[0] for event in bench.events(ev.SessionOpened) if "reviewer" in event.lane}) == 2
    )


def test_a_rollback_to_before_its_first_turn_starts_afresh(bench, api):
    bench.stages = [Stage("plan", run=lambda context: None), *bench.stages]
    bench.run("Undone work.")
    with Run(bench.root) as run:
        commands.rollback(run, "plan")
    assert bench.resume().success and len(api.requests) == 2 and "Undone work." not in api.sent()


def test_a_copy_of_a_run_leaves_the_original_s_conversation_alone(bench, api):
    bench.run("Coded.", approval_mode="manual")
    before = files.hashes(bench.root)
    shutil.copytree(bench.root, bench.folder / "copies/run", symlinks=True)

    decisions = iter([Revise("Once more"), "approve"])
    assert bench.resume(runs_dir=bench.folder / "copies", on_gate=lambda gate: next(decisions)).success

    assert files.hashes(bench.root) == before
    with Run(bench.folder / "copies/run") as copy:
        assert any("is lost" in event.text for event in copy.journal.find(ev.Activity))
