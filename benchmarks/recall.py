"""How long `recall` takes over 500 runs, each the demo's study with a long paper. No model is involved.

Run as `python -m benchmarks.recall`.
"""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.optimize import show
from tests.harness import UNATTENDED, Swarm

RUNS, WORDS_A_PAPER = 500, 10_000


def seconds(swarm: Swarm, *arguments: str) -> float:
    began = time.perf_counter()
    swarm.cli(*arguments, code=0)
    return time.perf_counter() - began


def main() -> None:
    draw, vocabulary = random.Random(1), [f"word{number}" for number in range(30_000)]
    left_out = shutil.ignore_patterns("claude", "env", "snapshots.git", "receipts", "team", "*.png", "report.html")
    with tempfile.TemporaryDirectory() as folder, Swarm(Path(folder), fresh=True) as swarm:
        swarm.cli("demo", "--run-id", "run", *UNATTENDED, code=0)
        for number in range(1, RUNS):
            copy = shutil.copytree(swarm.root, swarm.runs / f"week-{number}", ignore=left_out)
            with (copy / "workspace/papers/secretary/text.txt").open("a") as text:
                text.write(" ".join(draw.choices(vocabulary, k=WORDS_A_PAPER)))
        first = seconds(swarm, "recall", "cutoff rule")
        later = statistics.median(seconds(swarm, "recall", "cutoff rule") for _ in range(5))
        status = statistics.median(seconds(swarm, "status", "run", "--json") for _ in range(5))
    show(f"recall over {RUNS} runs", f"{later:.2f} s, {later / status:.2f} times status on one", "1 s", later < 1)
    print(f"The first, which built the index: {first:.1f} s")


if __name__ == "__main__":
    main()
