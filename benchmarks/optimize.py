"""How often a search confirms luck and a real gain, and what the engine costs a trial.

Run as `python -m benchmarks.optimize [rates] [throughput] [growth]`.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio

from research_swarm.api import launch, optimize
from research_swarm.contracts import search as se
from research_swarm.project import Project
from tests.optimize.simulated import confirmed, simulate

SEARCHES, TRIALS, JOBS = 200, 15, 4
RUNNER = """import json, sys, time
x = json.load(open(sys.argv[sys.argv.index("--hypothesis-json") + 1]))["x"]
time.sleep({seconds})
print(json.dumps({{"best": {{"score": (x - 2) ** 2}}}}))
"""


def show(what: str, figure: str, goal: str, met: bool) -> None:
    print(f"{what:<74}{figure:>16}   goal {goal:<14}{'met' if met else 'MISSED'}", flush=True)


def rates(folder: Path) -> None:
    """The real manager, sampler and statistics, on scores drawn in this process."""

    def wins(score, launches, count):
        return sum(any(map(confirmed, simulate(folder, score, launches))) for _ in range(count))

    def gauss(x, seed):
        return random.gauss(0, 1)

    for what, score, launches, count in [
        ("Pure noise", gauss, [TRIALS], SEARCHES),
        (
            "Pure skewed noise, at any of 4 launches",
            lambda x, seed: -random.lognormvariate(0, 1),
            [4] * 4,
            SEARCHES // 2,
        ),
        ("Pure noise that is 0 four times in five", lambda x, seed: -float(random.random() < 0.2), [8], SEARCHES // 2),
    ]:
        won = wins(score, launches, count)
        show(f"{what}: searches that confirm a win", f"{won} of {count}", "5% or less", won <= 0.05 * count)
    won = wins(lambda x, seed: gauss(x, seed) - 2 * (x > 0.7), [TRIALS], SEARCHES)
    what = "A gain of 2 deviations in 30% of the space: searches that confirm"
    show(what, f"{won} of {SEARCHES}", "80% or more", won >= 0.8 * SEARCHES)


def experiment(folder: Path, seconds: float) -> Path:
    folder.mkdir()
    space = {name: {"low": -5.0, "high": 5.0, "default": 0.0} for name in ("x", "y")}
    (folder / "workflow.json").write_text(json.dumps({"runner": {"command": "runner.py"}, "search_space": space}))
    (folder / "runner.py").write_text(RUNNER.format(seconds=seconds))
    return folder


def search(root: Path, trials: int, jobs: int) -> list[tuple[float, float]]:
    """The clock and this process's CPU time at the search's first start, and at the end of each trial."""
    project, marks = Project.at(None), []

    def mark(event) -> None:
        first = isinstance(event, se.TrialStarted) and event.trial == 1
        if first or (isinstance(event, se.Scored) and event.purpose == "search"):
            assert first or event.score is not None, event.error
            marks.append((time.perf_counter(), time.process_time()))

    limits = {"max_trials": trials, "proposer": "optuna"}
    run, _ = optimize.open_search(project, root, {"jobs": jobs}, limits, fresh=False, notify=print)
    with run:
        run.journal.listeners.append(mark)
        anyio.run(launch.drive, project, run, launch.Session())
    return marks


def throughput(folder: Path) -> None:
    root, trials = experiment(folder / "half-second", 0.5), 100
    (root / "h.json").write_text('{"x": 0}')
    command = ["xargs", "-P", str(JOBS), "-n", "1", sys.executable, "runner.py", "--hypothesis-json", "h.json"]
    began = time.perf_counter()
    subprocess.run(command, input="x\n" * trials, text=True, cwd=root, stdout=subprocess.DEVNULL, check=True)
    bare, began = time.perf_counter() - began, time.perf_counter()
    marks = search(root, trials, JOBS)
    share = bare / (time.perf_counter() - began)
    what = f"{trials} trials of 0.5 s, {JOBS} at a time, from start to end: beside xargs -P"
    show(what, f"{share:.0%}", "85% or more", share >= 0.85)
    print(f"  without set-up, baseline, confirmation and report: {bare / (marks[-1][0] - marks[0][0]):.0%}")


def growth(folder: Path) -> None:
    marks = search(experiment(folder / "instant", 0), 2050, 2)
    early, late = ((marks[at + 50][1] - marks[at - 50][1]) * 10 for at in (200, 2000))
    what = f"The engine's CPU time a trial: {late:.1f} ms at trial 2,000, {early:.1f} ms at 200"
    show(what, f"{late / early:.2f} times", "2 or less", late <= 2 * early)


if __name__ == "__main__":
    for part in (rates, throughput, growth):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as name:
                part(Path(name))
