"""A search as the terminal and the room show it, from any process: ready for JSON, with plain text.

Trial 0 is the baseline.
"""

from typing import Any

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.results import Receipt
from research_swarm.store import handins
from research_swarm.store.run import Run
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial
from research_swarm.workflows.optimize.summary import IMAGES, band, baseline_caution, best_caution

_SHOWN_CHARACTERS = 100_000


class SearchView:
    """A search's state for a view. Keep it while the run is open: each call reads only the events since the last."""

    def __init__(self, run: Run) -> None:
        self._run, self._search = run, SearchState(run)

    def summary(self) -> dict[str, Any]:
        """What `optimize status --json` prints.

        `trials` and `failed` are counts. `baseline` is a mean and `noise` its standard deviation over seeds;
        `band` is two of those to either side, as `[low, high]`. Each is None until measured. `caution` says
        when one seed dominates a mean, and `band` then leaves that seed out. `best` has `trial`,
        `score`, `params`, `confirmed` and `reason`; once it has been run on fresh seeds, `score` is the fresh one.
        """
        with self._run.journal.reading():
            search = self._current()
            setup, best, mean, noise = search.setup, search.best, search.baseline, search.noise
            verdict = best.verdict if best else None
            return {
                "name": setup.name,
                "metric": setup.primary_metric,
                "direction": setup.direction,
                "target": setup.target,
                "status": self._run.status,
                "ended": search.ended,
                "cost_usd": round(self._run.state.cost_usd, 6),
                "trials": search.finished,
                "failed": search.failed,
                "baseline": mean,
                "noise": noise,
                "band": None if noise is None else band(search),
                "caution": f"{baseline_caution(search)} {best_caution(search)}".strip(),
                "best": {
                    "trial": best.number if best else None,
                    "score": best.reported if best else None,
                    "params": best.started.params if best else None,
                    "confirmed": bool(verdict and verdict.confirmed),
                    "reason": verdict.reason if verdict else "",
                },
                "seq": search.seq,
            }

    def trials(self, after: int = 0) -> list[dict[str, Any]]:
        """The trials that have changed since `after`, which is the `seq` of an earlier summary.

        Each has `trial`, `parent` (None for the baseline), `status` (running, interrupted, ok, confirmed, failed,
        halted), `score`, `fresh_score`, `basis` (what the later of those two rests on), `error`, `params`, `title`,
        `kind`, `author`, `seconds` and `at`.
        """
        with self._run.journal.reading():
            trials, alive = self._current().trials.values(), self._run.has_owner
            return [_row(trial, alive) for trial in trials if trial.changed > after or not trial.runs]

    def trial(self, number: int) -> dict[str, Any]:
        """One trial as in `trials`, and more.

        `diff` is against its parent, and `verdict` is why it was or was not confirmed. `runs` lists each execution's
        `purpose`, `seed`, `score`, `error` and `receipts`. `logs` (path to text) and `images` (paths) are those of
        the first execution, with paths under the run folder.
        """
        with self._run.journal.reading():
            search = self._current()
            trial = search.trial(number)
            row, runs = _row(trial, self._run.has_owner), [*trial.runs, *trial.held_out]
            old, new = search.trials[trial.started.parent].started.snapshot, trial.started.snapshot
        names = (f"results/receipts/{name}.json" for name in (runs[0].receipts if runs else ()))
        receipts = [found for name in names if (found := handins.load_if_valid(self._run.workspace, name, Receipt))]
        return row | {
            "diff": "" if old == new else self._run.snapshots.diff(old, new, limit=_SHOWN_CHARACTERS),
            "verdict": trial.verdict.reason if trial.verdict else "",
            "runs": [run.model_dump(include={"purpose", "seed", "score", "error", "receipts"}) for run in runs],
            "logs": {f"workspace/{name}": text for r in receipts for name in r.logs if (text := self._log(name))},
            "images": [f"workspace/{name}" for r in receipts for name in r.outputs if name.lower().endswith(IMAGES)],
        }

    def board(self) -> list[dict[str, Any]]:
        """The messages, oldest first: `id`, `at`, `author`, `kind` (idea, note, insight) and `text`.

        An idea also has `params`, `parent` and `fate`: "waiting", "trial 7", or why it was not tried.
        """
        with self._run.journal.reading():
            search = self._current()
            posts = [{"id": n.seq, **n.model_dump(include={"at", "author", "kind", "text"})} for n in search.notes]
            for number, idea in search.ideas.items():
                fields = idea.model_dump(include={"at", "author", "text", "params", "parent"})
                posts.append({"id": number, "kind": "idea", **fields, "fate": search.outcome_of(idea)})
            return sorted(posts, key=lambda post: post["id"])

    def _current(self) -> SearchState:
        self._run.journal.refresh()
        self._search.refresh()
        return self._search

    def _log(self, name: str) -> str:
        try:
            return handins.read(self._run.workspace, name)[-_SHOWN_CHARACTERS:]
        except Refusal as refusal:
            return str(refusal)


def _row(trial: Trial, alive: bool) -> dict[str, Any]:
    return {
        **trial.started.model_dump(include={"trial", "params", "title", "kind", "author", "at"}),
        "parent": None if trial.number == BASELINE else trial.started.parent,
        "status": "interrupted" if trial.status == "running" and not alive else trial.status,
        "score": trial.score,
        "fresh_score": trial.verdict.score if trial.verdict else None,
        "basis": trial.basis,
        "error": trial.error,
        "seconds": trial.runs[0].seconds if trial.runs else None,
    }
