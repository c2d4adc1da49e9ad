"""Works out the best cutoff for each number of candidates, for the jobs that play it."""

import json
import os
from pathlib import Path

from secretary import best_cutoff

cutoffs = {n: best_cutoff(n) for n in (10, 20, 50, 100)}
Path(os.environ["OUT_DIR"], "cutoffs.json").write_text(json.dumps(cutoffs))
