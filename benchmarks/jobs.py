"""What the engine costs a study of many jobs or many values, and what one change reruns. No model is involved.

Run as `python -m benchmarks.jobs [throughput] [values] [reuse]`.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.optimize import show
from research_swarm.report import publish
from tests.checks.checked_run import CheckedRun, refusals
from tests.checks.corpus import PROJECT
from tests.checks.test_grids import listing, planning, ran, scripts

JOBS = 4
NAP = """import time
from average import mean
time.sleep(0.5)
(OUT / "metrics.json").write_text(json.dumps({"error": mean([p["m"], rng.random()])}))
"""
CURVE = """from average import mean
with open(OUT / "rows.jsonl", "w") as rows:
    for step in range({steps}):
        loss = mean([p["m"] / (1 + step), rng.random() / 99])
        print(json.dumps({{"step": step, "loss": loss, "speed": step}}), file=rows)
"""
SMALL = {"id": "H1", "text": "Small", "metric": "error", "each": ["m"], "relation": "less", "target": 1000}


def study(folder: Path, files: dict, hypothesis: dict, seeds: int) -> CheckedRun:
    """The mutation of `code/` has a time budget of its own, and is left out."""
    plan = planning(hypothesis)
    plan["plans/plan.json"]["seeds"] = seeds
    bench = CheckedRun(folder, PROJECT, files, plan, jobs=JOBS, mutation_budget_s=0)
    bench.approve("read", "plan", "code")
    return bench


def throughput(folder: Path) -> None:
    bench = study(folder, scripts(nap=NAP) | listing({"name": "nap", "grid": {"m": list(range(100))}}), SMALL, 10)
    env = {"PARAMS": '{"m": 1}', "SEED": "1", "IN_DIR": ".", "OUT_DIR": str(folder), "PYTHONPATH": "code"}
    command = ["xargs", "-P", str(JOBS), "-n", "1", sys.executable, "-B", "experiments/nap.py"]
    began = time.perf_counter()
    subprocess.run(command, input="x\n" * 1000, text=True, cwd=bench.run.workspace, env=env, check=True)
    bare, began = time.perf_counter() - began, time.perf_counter()
    assert refusals(bench.check("experiment")) == [] and ran(bench) == {"nap": 1000}
    share = bare / (time.perf_counter() - began)
    show(
        f"1,000 jobs of 0.5 s, {JOBS} at a time: throughput beside xargs -P",
        f"{share:.0%}",
        "90% or more",
        share >= 0.9,
    )


def values(folder: Path) -> None:
    small, large = (
        json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.jobs", "one", str(n), folder / str(n)]))
        for n in (100_000, 1_000_000)
    )
    growth = large["seconds"] / small["seconds"]
    what = f"The engine's CPU time: {small['seconds']:.1f} s for 100,000 values, {large['seconds']:.1f} s for a million"
    show(what, f"{growth:.1f} times", "12 or less", growth <= 12)
    show("Its peak memory, at a million", f"{large['memory']:.0f} MB", "under 500", large["memory"] < 500)
    show("The size of report.html, at a million", f"{large['report']:.2f} MB", "under 5", large["report"] < 5)


def one(count: int, folder: Path) -> None:
    """Measures, judges and reports in a process of its own, whose time and memory are then the engine's."""
    grid = {"name": "curve", "grid": {"m": list(range(4))}, "by": ["step"]}
    prose = {"writing/report.md": "# Curves\n\n{{plot loss x=step lines=m}}\n\n{{table loss[step=last] rows=m}}\n"}
    files = scripts(curve=CURVE.format(steps=count // 40)) | listing(grid) | prose
    bench = study(folder, files, SMALL | {"metric": "loss[step=last]"}, 5)
    began = time.process_time()
    for stage in ("experiment", "review", "deliver"):
        assert not (refused := refusals(bench.check(stage))), refused
        bench.approve(stage)
    publish(bench.run)
    seconds, memory = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    with (bench.run.workspace / "results/values.csv").open() as rows:
        assert sum(1 for _ in rows) == count + 1
    print(
        json.dumps(
            {"seconds": seconds, "memory": memory, "report": (bench.run.root / "report.html").stat().st_size / 1e6}
        )
    )


def reuse(folder: Path) -> None:
    """Ten experiments in five pairs, of which the second needs the first."""
    body = "from average import mean\n(OUT / 'metrics.json').write_text(json.dumps({'%s': mean([rng.random()])}))\n"
    files = scripts(**{f"e{n}": body % f"m{n}" for n in range(10)})
    files |= listing(*({"name": f"e{n}", "needs": [f"e{n - 1}"] * (n % 2)} for n in range(10)))
    bench = study(folder, files, SMALL | {"metric": "m0", "each": []}, 3)
    bench.check("experiment")
    before = ran(bench)
    bench.write(scripts(e4=body % "m4" + "# changed\n"))
    bench.check("experiment")
    again = ran(bench) - before
    what = f"After a change to one of ten experiments, of {before.total()} jobs there ran"
    show(what, f"{again.total()}", "its 3 and 3 more", again == {"e4": 3, "e5": 3})


if __name__ == "__main__":
    if sys.argv[1:2] == ["one"]:
        one(int(sys.argv[2]), Path(sys.argv[3]))
    for part in (throughput, values, reuse):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as name:
                part(Path(name))
