"""What every view says of a search: the baseline's band, what to beware of, and the best's files."""

import json
import shutil
import statistics
from pathlib import Path

from research_swarm.lab import receipts
from research_swarm.lab.statistics import dominance, ordinary
from research_swarm.store import files
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial

IMAGES = (".png", ".svg", ".jpg", ".jpeg", ".gif", ".webp")


def band(search: SearchState) -> list[float]:
    """Two standard deviations around the baseline, as `[low, high]`. A seed that dominates would flatten a chart."""
    if not (scores := ordinary(search.trials[BASELINE].scores if search.trials else [])):
        return []
    mean, spread = statistics.mean(scores), 2 * statistics.stdev(scores) if len(scores) > 1 else 0
    return [mean - spread, mean + spread]


def baseline_caution(search: SearchState) -> str:
    return dominance(search.trials[BASELINE].scores, "the baseline's mean") if search.trials else ""


def best_caution(search: SearchState) -> str:
    best = search.best
    if not best:
        return ""
    own = best.started.code != search.prepared.code and not search.setup.verifier
    cautions = [
        dominance(best.fresh_scores, f"the mean of trial {best.number}") if best.verdict else "",
        "Its edited code reported its own score, with no verifier, and could have swayed it. Read the diff." * own,
    ]
    return " ".join(filter(None, cautions))


def files_of(search: SearchState, trial: Trial) -> Path:
    return search.run.root / "best" / f"trial-{trial.number}"


def artifacts_of(search: SearchState, trial: Trial) -> Path | None:
    """What the runner saved in the trial's last execution that scored."""
    names = [name for run in trial.runs if run.score is not None for name in run.receipts[:1]]
    folder = search.run.workspace / receipts.FOLDER / names[-1] / "out/artifacts" if names else None
    return folder if folder and folder.is_dir() else None


def write_best(search: SearchState) -> None:
    """Puts the best's parameters and editable files where a person can take them."""
    shutil.rmtree(search.run.root / "best", ignore_errors=True)
    if (best := search.best) and best.number != BASELINE:
        folder = files_of(search, best)
        files.write(folder / "params.json", json.dumps(best.started.params, indent=2) + "\n")
        if best.started.code != search.prepared.code:
            search.run.snapshots.extract(best.started.snapshot, folder / "files", search.setup.editable)
