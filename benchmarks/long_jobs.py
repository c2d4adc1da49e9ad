"""Kills during a study on Slurm, what the engine adds to a job array, and a second start on large data.

Run as `python -m benchmarks.long_jobs [kills] [array] [data]`. The first two start a one-node cluster, and need root.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.jobs import NAP, SMALL
from benchmarks.optimize import show
from research_swarm.contracts import events as ev
from research_swarm.lab.receipts import load_receipt
from research_swarm.store.run import Run
from tests import small
from tests.checks.checked_run import CheckedRun, refusals
from tests.checks.corpus import PROJECT
from tests.checks.test_grids import listing, planning, ran, scripts
from tests.harness import UNATTENDED, Swarm, wait_until
from tests.lab.slurm import SlurmCluster

KILLS, CHAIN, SEEDS = 50, 30, 4


def kills(folder: Path) -> None:
    """Two kills in five are aimed at `sbatch`: just before it, or just after. The others fall at random."""
    dice, aim, pid = random.Random(0), folder / "aim", folder / "pid"
    # Each job needs one of an earlier experiment, so that arrays are submitted throughout.
    entries = [{"name": "roll", "command": "python experiments/roll.py"}]
    entries += [
        {"name": f"nap{n}", "command": "sleep 2; touch $OUT_DIR/done", "needs": [f"nap{n - 1}" if n else "roll"]}
        for n in range(CHAIN)
    ]
    files = {"experiments/experiments.json": json.dumps({"experiments": entries})}
    with SlurmCluster() as cluster, Swarm(folder, small.script_with("experiment", files), fresh=True) as swarm:
        (folder / "sbatch").write_text(
            f'#!/bin/sh\ncase "$*" in *--test-only*) ;; *) aim=$(cat {aim}); : > {aim};; esac\n'
            f"case $aim in before) kill -9 $(cat {pid}); exit 1;; during) kill -9 $(cat {pid}); sleep 1;; esac\n"
            f'exec {cluster.folder}/bin/sbatch "$@"\n'
        )
        (folder / "sbatch").chmod(0o755)
        aim.touch()
        swarm.env["PATH"] = f"{folder}:{cluster.path}"
        swarm.start(*UNATTENDED, "--executor", "slurm", "--mutation-budget", "0", "--until", "code", code=3)
        cluster.reset()
        done = Counter[str]()
        while done.total() < KILLS and swarm.state.results is None:
            aim.write_text(how := dice.choice(["before", "during", "", "", ""]))
            seq, owner = swarm.state.seq, swarm.spawn("resume")
            pid.write_text(str(owner.pid))
            wait_until(lambda o=owner, n=seq: o.poll() is not None or any(e.seq > n for e in swarm.events(ev.Progress)))
            try:
                owner.wait(30 if how else dice.uniform(0, 2))
            except subprocess.TimeoutExpired:
                owner.kill()
            done[how or "at random"] += owner.wait() == -9
        aim.write_text("")
        swarm.cli("resume", code=0)
        with Run(swarm.root) as run:
            receipts = [load_receipt(run, event.receipt) for event in run.journal.find(ev.Executed)]
        wanted = 2 * len(entries)
        submitted = sum(int(re.search(r"--array=0-(\d+)", call)[1]) + 1 for call in cluster.calls("sbatch"))
    lost, again = wanted - len({r.key for r in receipts if not r.error}), sum(r.starts for r in receipts) - wanted
    what = f"{done.total()} kills ({dict(done)}) during {wanted} jobs: lost, started twice, submitted twice"
    figures = lost, again, submitted - wanted
    show(what, f"{figures}", "none, in 50", figures == (0, 0, 0) and done.total() == KILLS)


def array(folder: Path) -> None:
    """From the first submission to the last receipt, beside `sbatch --array` until the queue is empty."""
    plan = planning(SMALL)
    plan["plans/plan.json"]["seeds"] = SEEDS
    files = scripts(nap=NAP) | listing({"name": "nap", "grid": {"m": list(range(200 // SEEDS))}})
    with SlurmCluster() as cluster:
        os.environ["PATH"] = cluster.path
        bench = CheckedRun(folder, PROJECT, files, plan, executor="slurm", jobs=100, mutation_budget_s=0)
        bench.approve("read", "plan", "code")
        variables = f"""PARAMS='{{"m": 1}}' SEED=1 IN_DIR=. OUT_DIR={folder} PYTHONPATH=code"""
        script = f"{variables} {sys.executable} -B experiments/nap.py"
        began = time.time()
        cluster.call("sbatch", "--array=1-200", f"--chdir={bench.run.workspace}", "-o", os.devnull, "--wrap", script)
        while cluster.jobs():
            time.sleep(0.5)
        plain = time.time() - began
        assert len(cluster.jobs("COMPLETED")) == 200
        cluster.reset()
        assert refusals(bench.check("experiment")) == [] and ran(bench) == {"nap": 200}
        ours = bench.run.journal.find(ev.Executed)[-1].at - bench.run.journal.find(ev.JobSubmitted)[0].at
        calls = f"{len(cluster.calls('sbatch'))} of sbatch and {len(cluster.calls('squeue'))} of squeue"
    what = f"200 jobs of 0.5 s: {ours:.0f} s, with {calls}, beside a plain array's {plain:.0f} s"
    show(what, f"{ours / plain:.2f} times", "1.3 or less", ours / plain <= 1.3)


def data(folder: Path) -> None:
    """From the command to the first job. The files are sparse, and hashing reads them all the same."""
    (folder / "data").mkdir()
    for number in range(1000):
        with (folder / f"data/{number}.bin").open("wb") as file:
            file.truncate(10**7)
    with Swarm(folder, fresh=True) as swarm:

        def start(*flags: object) -> float:
            shutil.rmtree(swarm.runs, ignore_errors=True)
            began = time.time()
            swarm.start(*UNATTENDED, "--until", "experiment", *flags, code=3)
            return swarm.events(ev.JobSubmitted)[0].at - began

        first = start("--data", folder / "data")
        without, again = map(min, zip(*((start(), start("--data", folder / "data")) for _ in range(3)), strict=True))
    what = f"To the first job: {without:.1f} s without data; on 10 GB, {first:.1f} s and then {again:.1f} s"
    show(what, f"{again / without:.2f} times", "1.2 or less", again / without <= 1.2)


if __name__ == "__main__":
    for part in (kills, array, data):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as name:
                part(Path(name))
