"""Plays the two rules of Table 1 on random searches of one size, and counts how often each accepts the best."""

import json
import os
import random
import sys
from pathlib import Path

from secretary import success_rate

n = json.loads(os.environ["PARAMS"])["n"]
best = json.loads(Path(os.environ["IN_DIR"], "cutoffs/cutoffs.json").read_text())[str(n)]
rng = random.Random(f"{os.environ['SEED']} {n}")

# Both rules meet the same searches, so the noise that they share cancels in the comparison.
searches = [[rng.random() for _ in range(n)] for _ in range(300 if "--quick" in sys.argv else 10_000)]
with Path(os.environ["OUT_DIR"], "rows.jsonl").open("a") as rows:
    for rule, cutoff in (("best", best), ("half", n // 2)):
        print(json.dumps({"rule": rule, "success": success_rate(searches, cutoff)}), file=rows)
