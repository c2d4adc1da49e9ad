"""Trials and seeds on a real Ray cluster."""

import json
import signal
import tempfile
import textwrap
from contextlib import suppress

import psutil

from tests.harness import UNCONFINED, wait_until
from tests.optimize.cluster import ADDRESS, Cluster
from tests.optimize.kit import BOWL, Experiment, X

RUNNER = f"""
    assert Path(os.environ["DATA_DIR"], "given.txt").read_text() == "data"
    (out / "best.json").write_text(json.dumps(params))
    time.sleep({{"1": 1, "7": 600}}.get(given.run_id.split("-")[1], 0))
    {BOWL}
"""
SEEDS = """
    import sys
    from pathlib import Path
    from research_swarm.contracts.handins import Experiment
    from research_swarm.contracts.settings import Settings
    from research_swarm.lab.batch import Batch
    from research_swarm.lab.grid import jobs_of
    from research_swarm.lab.lab import Lab
    from research_swarm.lab.queue import recorded_queue
    from research_swarm.lab.sandbox import find_sandbox
    from research_swarm.lab.values import Values
    from research_swarm.store import files, run as runs

    settings = Settings(ray=sys.argv[1], jobs=2, no_sandbox="--no-sandbox" in sys.argv)
    run = runs.start(runs.new_folder(Path("experiments"), "seeds"), "Seeds", settings)
    files.write(run.data / "blobs/five", "5")
    (run.data / "five").symlink_to("blobs/five")
    files.write(run.workspace / "code/double.py", "def double(x): return 2 * x")
    files.write(run.workspace / "experiments/e.py", '''import double, json, os
    x = int(os.environ["SEED"]) + json.loads(os.environ["PARAMS"])["m"] + int(input())
    print(json.dumps({"step": 1, "y": double.double(x)}))''')
    fed = "test -d built && python experiments/e.py < $IN_DIR/tune/model > $OUT_DIR/rows.jsonl"
    experiments = [
        Experiment(name="tune", command='cp "$DATA_DIR/five" $OUT_DIR/model', once=True),
        Experiment(name="e", command=fed, needs=["tune"], grid={"m": [10, 20]}, by=["step"]),
    ]
    with recorded_queue(Lab(run, find_sandbox()), "measure") as queue:
        batch = Batch(queue, run.workspace)
        batch.run(jobs := jobs_of(experiments, [1, 2], run.workspace, "mkdir ../built"))
    done = [batch.results[job] for job in jobs]
    print(Values(done, [1, 2]).select("y", ["m"]).numbers.tolist(), all("ray_node" in r.receipt.machine for r in done))
"""


def runners(node, trial):
    found = []
    for child in psutil.Process(node.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if any(word.startswith(f"trial-{trial}-") for word in child.cmdline()) else []
    return found


def test_a_cluster_runs_trials_and_seeds_survives_a_dead_worker_and_cancels(keyless):
    mine = Experiment(keyless, RUNNER, {"big/given.txt": "data"}, search_space=X, data="big")
    # Not under pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary, Cluster(keyless, temporary) as cluster:
        assert "cannot be reached" in mine.launch("--ray", ADDRESS, code=2).stderr
        cluster.head()
        keyless.env["RAY_AUTH_TOKEN"], token = "another", keyless.env["RAY_AUTH_TOKEN"]
        assert "ray get-auth-token" in mine.launch("--ray", ADDRESS, code=2).stderr and not mine.search
        keyless.env["RAY_AUTH_TOKEN"] = token
        first = cluster.worker("--num-gpus=1")
        process = mine.spawn("--ray", ADDRESS, "--gpus", 0.5, "--jobs", 2, "--max-trials", 6)
        wait_until(lambda: runners(first, 1))
        cluster.kill(first)
        second = cluster.worker("--num-gpus=1")
        assert process.wait() == 0
        assert "lost an execution" in (keyless.folder / "output.log").read_text()
        search = mine.search
        assert search.finished == 6 and search.trials[1].score is not None
        assert all(sum(run.purpose == "search" for run in search.trials[n].runs) == 1 for n in range(1, 7))
        kept = [json.loads(path.read_text()) for path in search.run.workspace.glob("results/receipts/*.json")]
        assert len(kept) == sum(len(trial.runs) for trial in search.trials.values())
        assert len({receipt["machine"]["ray_node"] for receipt in kept}) == 2
        assert all(any(name.endswith("best.json") for name in receipt["outputs"]) for receipt in kept)
        keyless.cli("verify", mine.root, code=0)

        process = mine.spawn("--ray", ADDRESS, "--max-steps", 1)
        wait_until(lambda: runners(second, 7))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        wait_until(lambda: not runners(second, 7))

        keyless.main, keyless.env["PYTHONPATH"] = keyless.folder / "seeds.py", str(keyless.main.parent)
        keyless.main.write_text(textwrap.dedent(SEEDS))
        assert keyless.cli(ADDRESS, *UNCONFINED, code=0).stdout == "[[32.0, 34.0], [52.0, 54.0]] True\n"
