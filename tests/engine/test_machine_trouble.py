"""A moved folder, a full disk, a kill and files that never settle: each ends in a pause, and costs no attempt."""

import itertools
import subprocess

import pytest

import research_swarm
from research_swarm import Outcome, Stage, Workflow
from research_swarm.contracts import events as ev
from research_swarm.store import files
from tests import small
from tests.harness import UNATTENDED, require, wait_until

WAITS = "import os, time\nwhile not os.listdir(os.environ['DATA_DIR']): time.sleep(0.05)\n"
SLOW = {"experiments/roll.py": WAITS + small.ROLL}


def measuring(swarm):
    """Starts a run, and returns its process once its first job waits for a file in the data."""
    swarm.model.script = small.script_with("experiment", SLOW)
    process = swarm.spawn(*swarm.new(*UNATTENDED))
    wait_until(lambda: swarm.events(ev.JobSubmitted))
    return process


def test_a_run_whose_folder_is_renamed_pauses_and_goes_on_in_its_new_place(swarm):
    process, old = measuring(swarm), swarm.root
    swarm.root = old.rename(swarm.runs / "renamed")
    assert process.wait() == 3 and not old.exists()
    assert f"was moved to {swarm.root}" in swarm.status("renamed")["last_error"]
    (swarm.root / "data/go").touch()
    swarm.cli("resume", "renamed", code=0)
    assert swarm.state.stages["experiment"].attempt_count == 1 and not old.exists()


def test_a_kill_leaves_no_scratch_folder(swarm):
    (temporary := swarm.folder / "tmp").mkdir()
    swarm.env["TMPDIR"] = str(temporary)
    process = measuring(swarm)
    assert list(temporary.glob("swarm-*"))
    process.kill()
    wait_until(lambda: not list(temporary.glob("swarm-*")))


def test_a_full_temporary_disk_pauses_the_run(swarm):
    require("unshare")
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a mount namespace cannot be made")
    (temporary := swarm.folder / "tmp").mkdir()
    hoards = "import os\nopen('hoard', 'wb').write(bytes(2**26))\n" + small.FILES["code"]["code/test_dice.py"]
    swarm.model.script = small.script_with("code", {"code/test_dice.py": hoards})
    mount = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=32m none "$TMPDIR" && exec "$@"', "sh"]
    argv = [*mount, *swarm.argv(*swarm.new(*UNATTENDED))]
    done = subprocess.run(argv, env=swarm.env | {"TMPDIR": str(temporary)}, capture_output=True, text=True)
    assert done.returncode == 3 and "temporary disk is full" in swarm.status()["last_error"]
    assert swarm.state.stages["code"].attempt_count == 0


def test_files_that_never_settle_pause_the_run(tmp_path, monkeypatch):
    numbers, hashes = itertools.count(), files.hashes
    monkeypatch.setattr(
        "research_swarm.store.files.hashes", lambda *given: hashes(*given) | {"a/x": str(next(numbers))}
    )
    stage = Stage("work", run=lambda context: None, writes=["a"], checks=[lambda context: Outcome.passed()], gate=False)
    result = research_swarm.run("Work", workflow=Workflow("spinning", [stage]), runs_dir=tmp_path)
    assert result.status == "paused" and "keep changing a/x" in result.errors[0]
    assert len((result.run_root / "events.jsonl").read_text().splitlines()) < 50
