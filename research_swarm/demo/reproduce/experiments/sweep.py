"""The share of searches won against the percentage of the candidates that is rejected."""

import json
import os
import random
import sys
from pathlib import Path

from secretary import success_rate

rng = random.Random(int(os.environ["SEED"]))
with Path(os.environ["OUT_DIR"], "rows.jsonl").open("a") as rows:
    for n in (10, 100):
        searches = [[rng.random() for _ in range(n)] for _ in range(300 if "--quick" in sys.argv else 4000)]
        for rejected in range(0, 100, 10):
            won = success_rate(searches, n * rejected // 100)
            print(json.dumps({"n": n, "rejected": rejected, "won": won}), file=rows)
