"""Jobs on a real Slurm cluster."""

import json
import re
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted, Paused
from research_swarm.contracts.settings import Settings
from research_swarm.lab import leftovers
from research_swarm.lab.executors import slurm_commands
from research_swarm.lab.hardware import Needs
from research_swarm.lab.receipts import load_receipt
from research_swarm.store.run import JOURNAL, Run
from tests import small
from tests.harness import UNATTENDED, needs_sandbox, wait_until
from tests.lab.slurm import SlurmCluster
from tests.lab.test_receipts import WRITE, measure
from tests.optimize.kit import Experiment, X

pytestmark = needs_sandbox
SAVES = f"""[ -e $CHECKPOINT_DIR/saved ] && {{ {WRITE}; exit; }}
trap 'sleep 0.3; touch $CHECKPOINT_DIR/saved; exit 0' TERM; echo begun; while :; do sleep 0.1; done"""
"""Works until it is told to end, then saves slowly. From its checkpoint it finishes at once."""


@pytest.fixture(scope="module")
def started():
    with SlurmCluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(started, monkeypatch):
    started.reset()
    monkeypatch.setenv("PATH", started.path)
    return started


@pytest.fixture
def on_slurm(lab, cluster):
    def use(**settings):
        lab.run.journal.append(ev.RunResumed(settings=Settings(**{"executor": "slurm", "jobs": 4} | settings)))
        return lab

    return use


def begun(lab):
    wait_until(lambda: any("begun" in log.read_text() for log in lab.run.private.glob("jobs/*/*/stdout.txt")))


def meanwhile(lab, interfere, command=SAVES):
    """Measures one seed, and interferes once it runs."""
    with ThreadPoolExecutor(1) as pool:
        receipts = pool.submit(measure, lab, command, [1])
        try:
            begun(lab)
            interfere()
            return receipts.result(90)[0]
        finally:
            lab.stop.set()


def notices(lab):
    return " ".join(event.text for event in lab.run.journal.find(ev.Activity))


def test_jobs_go_as_one_array_in_the_sandbox_and_with_no_key(on_slurm, cluster):
    lab = on_slurm(jobs=3, slurm_args="--partition main --comment 'two words'")
    done = measure(lab, f"env; ! touch $DATA_DIR/x && {WRITE}", range(8), resources=Needs(1, 0.5))
    assert [(r.metrics["x"], r.sandbox, r.starts) for r in done] == [(seed, "bubblewrap", 1) for seed in range(8)]
    assert cluster.host in done[0].node and "sk-ant" not in (lab.run.workspace / max(done[0].logs)).read_text()
    (call,) = cluster.calls("sbatch")
    assert "--array=0-7%3" in call and "--mem=512M" in call and "--comment two words" in call


def test_a_site_that_limits_arrays_gets_smaller_ones(on_slurm, cluster, tmp_path, monkeypatch):
    refuse = 'case "$*" in *--array=0-[2-9]*) echo "Invalid job array specification" >&2; exit 1;; esac'
    (tmp_path / "sbatch").write_text(f'#!/bin/sh\n{refuse}\nexec {shutil.which("sbatch")} "$@"\n')
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{cluster.path}")
    assert [r.error for r in measure(on_slurm(), seeds=range(4))] == [None] * 4 and len(cluster.calls("sbatch")) == 2


@pytest.mark.parametrize("arrived", [False, True])
def test_a_kill_in_the_middle_of_submitting_neither_loses_nor_repeats_a_job(on_slurm, cluster, monkeypatch, arrived):
    lab, call = on_slurm(), slurm_commands.call
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(slurm_commands, "call", lambda *argv, **more: (arrived and call(*argv, **more), 1 / 0))
        measure(lab)
    assert [(r.error, r.starts) for r in measure(lab)] == [(None, 1)] * 3
    assert len(cluster.calls("sbatch")) == 1 and len(lab.run.journal.find(ev.JobSubmitted)) == 3


def test_a_preempted_job_goes_on_from_its_checkpoint(on_slurm, cluster):
    def preempt():
        (job,) = cluster.jobs()
        cluster.call("scontrol", "requeue", job)
        wait_until(lambda: cluster.jobs("PENDING"))
        cluster.call("scontrol", "update", f"jobid={job}", "StartTime=now")

    receipt = meanwhile(on_slurm(), preempt)
    assert (receipt.error, receipt.starts, receipt.resumed) == (None, 2, True) and len(cluster.calls("sbatch")) == 1


def test_a_lost_node_is_named_and_its_job_runs_again(on_slurm, cluster):
    def lose_node():
        cluster.call("scontrol", "update", f"nodename={cluster.host}", "state=down", "reason=test")
        cluster.call("scontrol", "update", f"nodename={cluster.host}", "state=resume")

    receipt = meanwhile(lab := on_slurm(slurm_args="--no-requeue"), lose_node)
    assert (receipt.error, receipt.starts) == (None, 2) and "lost with its node (NODE_FAIL)" in notices(lab)


def test_slurms_time_limit_pauses_and_keeps_the_checkpoint(on_slurm, cluster):
    lab = on_slurm()
    with pytest.raises(Paused, match=r"Slurm's time limit\. Its checkpoint .* --slurm-args"):
        meanwhile(lab, lambda: cluster.call("scontrol", "update", f"jobid={cluster.jobs()[0]}", "EndTime=now+1"))
    lab.stop.clear()
    assert [(r.error, r.starts) for r in measure(lab, SAVES, [1])] == [(None, 2)]


@pytest.mark.parametrize(
    ("command", "needs", "said"),
    [
        (WRITE, Needs(64), "can never start: Slurm gives the reason PartitionConfig"),
        (WRITE, Needs(1, 0, 1), "Slurm refused .*(?i:gres|generic resource)"),
        ("kill -9 $$", None, "memory limit"),
    ],
)
def test_what_is_the_clusters_doing_pauses_the_run(on_slurm, cluster, command, needs, said):
    with pytest.raises(Paused, match=said):
        measure(on_slurm(), command, [1], resources=needs)
    wait_until(lambda: not cluster.jobs())


def test_a_cancelled_job_saves_and_is_submitted_again_on_resume(on_slurm, cluster):
    lab = on_slurm()
    threading.Thread(target=lambda: (begun(lab), lab.stop.set())).start()
    with pytest.raises(Interrupted):
        measure(lab, SAVES, [1])
    assert leftovers.cancel(lab.run) == 1
    lab.stop.clear()
    assert [(r.error, r.starts, r.resumed) for r in measure(lab, SAVES, [1])] == [(None, 2, True)]


def test_a_study_outlives_its_engine_and_stop_cancels_it(swarm, cluster):
    waits = "import time\nwhile not os.listdir(os.environ['CHECKPOINT_DIR']):\n    time.sleep(0.1)\n"
    entry = {"name": "roll", "command": "python experiments/slow.py", "quick_command": "python experiments/roll.py"}
    scripts = {"experiments/slow.py": small.ROLL + waits}
    listing = {"experiments/experiments.json": json.dumps({"experiments": [entry]})}
    swarm.model.script, swarm.env["PATH"] = small.script_with("experiment", scripts | listing), cluster.path

    def kill_while_a_job_runs(owner):
        wait_until(lambda: "running" in [job["state"] for job in swarm.status().get("jobs", [])])
        owner.kill()
        owner.wait()

    def release():
        for folder in swarm.root.glob(".state/jobs/experiment/*/checkpoint"):
            (folder / "go").touch()

    owner = swarm.spawn(*swarm.new(*UNATTENDED, "--executor", "slurm", "--slurm-args", "--partition=main"))
    wait_until(lambda: swarm.events(ev.JobSubmitted))
    kill_while_a_job_runs(owner)
    assert [job["state"] for job in swarm.status()["jobs"]] == ["running"] and len(cluster.jobs()) == 1
    release()
    wait_until(lambda: not cluster.jobs())
    kill_while_a_job_runs(swarm.spawn("resume"))
    swarm.cli("stop", code=0)
    wait_until(lambda: not cluster.jobs())
    release()
    swarm.cli("resume", code=0)
    with Run(swarm.root) as run:
        assert [load_receipt(run, event.receipt).starts for event in run.journal.find(ev.Executed)] == [1, 2]
        assert run.state.stages["experiment"].refusals == 0
    with closing(sqlite3.connect(swarm.root / JOURNAL)) as journal:
        assert journal.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    swarm.cli("verify", code=0)


def test_a_search_collects_the_jobs_of_a_killed_launch(swarm, cluster):
    swarm.env["PATH"] = cluster.path
    del swarm.env["ANTHROPIC_API_KEY"]
    experiment = Experiment(swarm, "time.sleep(1); report(1)", search_space=X)
    flags = ("--executor", "slurm", "--jobs", "5", "--max-trials", "2")
    owner = experiment.spawn(*flags)
    wait_until(lambda: len(cluster.calls("sbatch")) == 2)  # the try of a node, then the baseline
    owner.kill()
    owner.wait()
    experiment.launch(*flags)
    sizes = [int(re.search(r"--array=0-(\d+)", call)[1]) + 1 for call in cluster.calls("sbatch")]
    scores = [run.score for trial in experiment.search.trials.values() for run in trial.runs]
    assert scores == [1] * 7 and sum(sizes) == 1 + 7


def test_a_node_without_a_sandbox_is_said_before_any_model_is_called(swarm, cluster):
    on_a_node = "grep -q slurm_node /proc/$PPID/cmdline && { echo denied >&2; exit 1; }"
    (swarm.folder / "bwrap").write_text(f'#!/bin/sh\n{on_a_node}\nexec {shutil.which("bwrap")} "$@"\n')
    (swarm.folder / "bwrap").chmod(0o755)
    swarm.env["PATH"] = f"{swarm.folder}:{cluster.path}"
    done = swarm.start(*UNATTENDED, "--executor", "slurm", code=2)
    assert f"The node {cluster.host}" in done.stderr and "has no sandbox" in done.stderr and not swarm.requests()


@pytest.mark.parametrize(
    ("given", "said"),
    [("-p nowhere", "invalid partition"), ("--array=1-3", "cannot have"), ("-A 'x", "be read")],
)
def test_bad_arguments_are_said_before_a_run_is_made(swarm, cluster, given, said):
    swarm.env["PATH"] = cluster.path
    assert said in swarm.start("--executor", "slurm", "--slurm-args", given, code=2).stderr and not swarm.root.exists()
