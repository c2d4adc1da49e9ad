"""However a run is stopped, nothing is left running, nothing is lost and nothing is done twice."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from research_swarm.api import commands
from research_swarm.contracts import events as ev
from research_swarm.demo.playback import play
from research_swarm.demo.server import Call
from research_swarm.store.run import Run
from tests import crashes, small
from tests.harness import UNATTENDED, wait_until
from tests.terminal import Terminal

GRAPH = """
import sys
from pydantic import BaseModel
from research_swarm import Stage, Workflow, resume, run
from tests import crashes

class Total(BaseModel):
    value: int

tell = Stage("tell", run=lambda context: context.send("hear", Total(value=3)), gate=False)
hear = Stage("hear", run=lambda context: {"heard": [total.value for total in context.received(Total)]}, gate=False)
options = {"workflow": Workflow("mine", [tell, hear]), "runs_dir": sys.argv[-1], "no_sandbox": True}
crashes.arm()
print((run("Tell", **options) if sys.argv[1] == "run" else resume(**options)).state)
"""


def test_a_crash_after_every_kind_of_event(swarm):
    crashed_at = crashes.walk_through_every_event(swarm)

    crashed_elsewhere = {"stop_requested", "message_sent", "followed_up", "git_intended", "git_ended"}
    at_the_start = {"passed_over", "code_given", "data_linked", "started_from", "read_before"}
    crashed_elsewhere |= {"parts_judged", *at_the_start}
    ours = {kind for kind, event in ev.Event.types.items() if event.__module__ == ev.__name__}
    assert crashed_at == ours - crashed_elsewhere
    assert crashes.faults(swarm) == []


def test_a_crash_after_a_part_is_found_unanswered_still_delivers_with_it(swarm):
    crashes.at_first(swarm, {"parts_judged"})
    plan = small.PLAN | {"covers": {"O1": ["H1"], "O2": ["a judgement"]}}
    report = "# A die\n\n## O1: Mean\n\nIt is {{mean}}.\n\n## O2: Fairness\n\nNot answered: too few rolls."
    parts = small.PARTS | {
        "plan": replace(small.PARTS["plan"], files=small.FILES["plan"] | {"plans/plan.json": json.dumps(plan)}),
        "deliver": replace(small.PARTS["deliver"], files={"writing/report.md": report}),
    }
    swarm.model.script = lambda request: play(parts, request)
    swarm.start(*UNATTENDED, "--objective", "Find the mean. Say if it is fair.", code=-signal.SIGKILL)

    swarm.cli("resume", code=4)
    assert swarm.status()["unanswered"] == ["O2"]
    assert "Say if it is fair." in (swarm.root / "report.md").read_text().partition("Unanswered")[2]


def test_a_crash_after_a_request_to_stop_does_not_stop_the_next_owner(swarm):
    crashes.at_first(swarm, {"stop_requested"})
    owner = swarm.spawn(*swarm.new())
    wait_until(lambda: swarm.events(ev.Asked))
    with Run(swarm.root) as run:
        commands.stop(run)
    assert owner.wait(60) == -signal.SIGKILL

    swarm.cli("resume", *UNATTENDED, "--until", "plan", code=3)
    assert swarm.state.stages["plan"].status == "approved"


def test_a_crash_after_a_message_delivers_it_once(swarm):
    crashes.at_first(swarm, {"message_sent"})
    swarm.main = swarm.folder / "graph.py"
    swarm.main.write_text(GRAPH)

    swarm.cli("run", code=-signal.SIGKILL)
    assert swarm.cli("resume", code=0).stdout == "{'heard': [3]}\n"


@pytest.mark.parametrize("how", ["kill", "term", "ctrl-c", "hang-up", "stop"])
def test_a_stopped_run_leaves_no_process_and_resumes(swarm, how):
    swarm.configure('EXTRA_ROLES = {"read": {"coder": "code"}}')
    delegate = Call("Agent", {"subagent_type": "coder", "description": "Wait", "prompt": "Wait"})
    wait = Call("Bash", {"command": "touch code/started; sleep 500"})
    swarm.model.script = lambda request: [delegate if request.role == "director" else wait]
    with Terminal() as terminal:
        owner = terminal.spawn(swarm, *swarm.new(*UNATTENDED))
        wait_until((swarm.workspace / "code/started").exists)
        family = wait_until(lambda: len(found := crashes.family(owner.pid)) > 3 and found)
        assert "claude" in {process.name() for process in family}
        asked = len(swarm.requests())

        ways = {"kill": owner.kill, "term": owner.terminate, "hang-up": terminal.close}
        ways |= {"ctrl-c": lambda: terminal.type("\x03"), "stop": lambda: swarm.cli("stop", code=0)}
        ways[how]()

        assert owner.wait(60) == (-signal.SIGKILL if how == "kill" else 130)
    wait_until(lambda: not crashes.alive(family), 30)
    assert len(swarm.requests()) == asked
    assert swarm.status()["run_status"] == ("paused" if how == "kill" else "cancelled")
    swarm.model.script = small.script
    swarm.cli("resume", "--until", "read", code=3)
    assert (swarm.state.stages["read"].status, swarm.state.stages["read"].attempt_count) == ("approved", 1)
    assert "Nothing was rejected" in swarm.requests("director")[-1].brief
    assert "perhaps unfinished: code/started" in swarm.requests("paper-reader")[0].brief


def test_a_moved_run_keeps_its_director_and_a_lost_transcript_starts_a_new_one(swarm):
    swarm.start(*UNATTENDED, "--until", "read", "--budget", "7", code=3)
    swarm.runs = swarm.runs.rename(swarm.folder / "moved")
    swarm.cli("resume", "--until", "plan", code=3)
    assert "Stage: read" in json.dumps(swarm.requests("director", "plan")[0].body)

    shutil.rmtree(swarm.runs / "run/.state/claude")
    shown = swarm.cli("resume", "--until", "code", code=3).stdout

    first = swarm.requests("director", "code")[0]
    assert "a new Director" in shown and "budget of $7.00" in shown
    assert "Stage: read" not in json.dumps(first.body) and "plan is done." in first.brief


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_pauses_the_run(swarm):
    swarm.runs.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", swarm.runs], check=True)
    ballast = swarm.runs / "ballast"

    def fill(request):
        if request.role == "planner" and not ballast.exists():
            subprocess.run(["dd", "if=/dev/zero", f"of={ballast}", "bs=4k"], capture_output=True)
        return small.script(request)

    try:
        swarm.model.script = fill
        done = swarm.start(*UNATTENDED, code=3)
        assert "disk is full" in done.stdout + done.stderr
        ballast.write_bytes(b"")
        swarm.cli("resume", code=0)
        assert swarm.state.stages["plan"].attempt_count == 1
        assert crashes.faults(swarm) == []
    finally:
        subprocess.run(["umount", "--lazy", swarm.runs], check=True)


def test_a_journal_of_a_newer_format_is_refused(swarm):
    swarm.start(*UNATTENDED, "--budget", "0", code=3)
    with closing(sqlite3.connect(swarm.root / ".state/journal.db")) as journal:
        journal.execute("PRAGMA user_version = 999")

    for command in ("status", "resume", "verify"):
        assert "Upgrade" in swarm.cli(command, "run", code=2).stderr
    assert not swarm.requests()
