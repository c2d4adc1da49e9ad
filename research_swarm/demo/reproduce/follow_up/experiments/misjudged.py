"""The rule must know how many candidates will come. What if it expects 100, and another number does?"""

import json
import os
import random
from pathlib import Path

from secretary import best_cutoff, success_rate

rng = random.Random(int(os.environ["SEED"]))
with Path(os.environ["OUT_DIR"], "rows.jsonl").open("a") as rows:
    for n in (50, 100, 200):
        searches = [[rng.random() for _ in range(n)] for _ in range(2000)]
        print(json.dumps({"n": n, "won_expecting_100": success_rate(searches, best_cutoff(100))}), file=rows)
