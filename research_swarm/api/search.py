"""Searches as a view sees them, and a person's commands to one. All of it works from any process.

Everything returned is ready for JSON, and its text is plain. Trial 0 is the baseline. To stop a search, use
`commands.stop`.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.contracts.results import Receipt
from research_swarm.project import Project
from research_swarm.report.standing import IMAGES, band, baseline_caution, best_caution
from research_swarm.store import board, handins
from research_swarm.store.run import JOURNAL, Run, list_runs
from research_swarm.store.search import BASELINE, Search, Trial
from research_swarm.workflows import traits

_SHOWN_CHARACTERS = 100_000


def find_searches(project: Project) -> list[Path]:
    """The run folders of the searches in the project's experiments folder, each experiment's newest first."""
    return [run for journal in sorted(project.folder("experiments").glob("*/journal")) for run in _begun(journal)]


def current_search(experiment: Path) -> Run | None:
    """Opens the search that a launch in this experiment's folder would go on with."""
    journal = experiment / "journal"
    for folder in [journal / "latest"] if (journal / "latest" / JOURNAL).is_file() else _begun(journal)[:1]:
        if (run := Run(folder)).journal.find(se.SearchPrepared):
            return run
        run.journal.close()  # its launch died before it began
    return None


def is_search(run: Run) -> bool:
    return traits(run.state.settings).trials


class SearchView:
    """Keep one for as long as the run is open: each call reads only the events since the last."""

    def __init__(self, run: Run) -> None:
        self._run, self._search = run, Search(run)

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
        halted), `score`, `fresh_score`, `error`, `params`, `title`, `kind`, `author`, `seconds` and `at`.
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
            row, runs = _row(trial, self._run.has_owner), list(trial.runs)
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
                posts.append({"id": number, "kind": "idea", **fields, "fate": search.fates.get(number, "waiting")})
            return sorted(posts, key=lambda post: post["id"])

    def _current(self) -> Search:
        self._run.journal.refresh()
        self._search.refresh()
        return self._search

    def _log(self, name: str) -> str:
        try:
            return handins.read(self._run.workspace, name)[-_SHOWN_CHARACTERS:]
        except Refusal as refusal:
            return str(refusal)


def add_idea(run: Run, text: str = "", *, params: Mapping[str, Any] | None = None, parent: int | None = None) -> str:
    """Puts an idea ahead of all others, now or at the next launch. Returns a sentence that says what happens to it.

    `params` are changes to those of `parent`, which is by default the best trial. Words alone need the agents.
    """
    idea = board.post_idea(Search(run), "user", text, dict(params or {}), parent)
    if idea.repeats is not None:
        return f"That repeats idea {idea.repeats}, and is merged into it."
    if not params and run.state.settings.options.get("proposer") != "agents":
        return f"Idea {idea.seq} waits for a launch with agents, since Optuna can only try parameters."
    return f"Idea {idea.seq} is tried {'next' if run.has_owner else 'at the next launch'}."


def typed_value(typed: str) -> Any:
    """A parameter's value as a person types it: JSON, `.5`, `True`, or else text."""
    try:
        return json.loads(typed.lower() if typed in ("True", "False") else re.sub(r"^(-?)\.(?=\d)", r"\g<1>0.", typed))
    except (ValueError, RecursionError):
        return typed


def halt_branch(run: Run, trial: int) -> str:
    """Ends the work on a trial and on all that descend from it. Their scores stand. Returns a sentence."""
    if trial == BASELINE:
        raise UserError("Trial 0 is the baseline, from which all others descend. Stop the search instead.")
    if not Search(run).trial(trial).halted:
        run.journal.append(se.BranchHalted(trial=trial))
    return f"Nothing more is built on trial {trial}."


def _begun(journal: Path) -> list[Path]:
    """A run that is still being made has no goal yet, and its journal may have no tables."""
    return [folder for folder in list_runs(journal) if (folder / "goal.md").exists()]


def _row(trial: Trial, alive: bool) -> dict[str, Any]:
    return {
        **trial.started.model_dump(include={"trial", "params", "title", "kind", "author", "at"}),
        "parent": None if trial.number == BASELINE else trial.started.parent,
        "status": "interrupted" if trial.status == "running" and not alive else trial.status,
        "score": trial.score,
        "fresh_score": trial.verdict.score if trial.verdict else None,
        "error": trial.error,
        "seconds": trial.runs[0].seconds if trial.runs else None,
    }
