"""A search in the terminal: `optimize status`, `idea` and `halt`, and the tree that a launch keeps current."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.text import Text
from rich.tree import Tree

from research_swarm.cli.closing import next_steps
from research_swarm.cli.text import one_line, plain, short
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.store.run import Run
from research_swarm.workflows.optimize import board, summary
from research_swarm.workflows.optimize.places import current_search, report_of
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial
from research_swarm.workflows.optimize.view import SearchView

DEFAULT = "matmul"
_LATEST, _ANCESTORS = 8, 4
_STYLES = {"failed": "red", "running": "yellow", "halted": "dim", "confirmed": "green"}
_MARKS = ("workflow.json", "evaluator.py", "journal")
_NO_SEARCH = {"trials": 0, "baseline": None, "best": {"score": None, "params": None, "confirmed": False}}


def experiment_root(project: Project, arguments: Namespace) -> Path:
    if "experiment_root" in arguments:
        return Path(arguments.experiment_root).resolve()
    name = getattr(arguments, "experiment", DEFAULT)
    places = [project.folder("experiments") / name, Path("experiments", name), Path(name)]
    return next((place for place in places if any((place / mark).exists() for mark in _MARKS)), places[0]).resolve()


def status(project: Project, arguments: Namespace) -> int:
    root = experiment_root(project, arguments)
    if not (run := current_search(root)):
        if not any((root / name).is_file() for name in _MARKS):
            raise UserError(f"There is no experiment at {root}. Name one with --experiment or --experiment-root.")
        print(json.dumps(_NO_SEARCH) if "json" in arguments else plain(f"{short(root)} has no search yet."))
        return 0
    with run:
        print(json.dumps(SearchView(run).summary(), indent=2)) if "json" in arguments else show(run)
    return 0


def show(run: Run) -> None:
    from research_swarm.cli.view import make_console

    console = make_console()
    console.print(tree(search := SearchState(run)))
    for line in facts(search):
        console.print(line, soft_wrap=True)


def idea(project: Project, arguments: Namespace) -> int:
    params = dict(map(_parameter, getattr(arguments, "set", [])))
    with _search(project, arguments) as run:
        print(board.add_idea(run, arguments.text, params=params, parent=getattr(arguments, "parent", None)))
    return 0


def halt(project: Project, arguments: Namespace) -> int:
    with _search(project, arguments) as run:
        print(board.halt_branch(run, arguments.trial))
    return 0


def facts(search: SearchState) -> list[Text]:
    """Where the search stands, where its files are, and what to do next."""
    run, best, noise = search.run, search.best, search.noise
    lines = {"Search": f"{run.status}, {search.finished} trials, {search.failed} failed. {search.ended}"}
    if search.baseline is not None:
        spread = f", standard deviation {noise:.3g}" if noise else ""
        lines["Baseline"] = f"{_score(search.trials[BASELINE])}{spread}. {summary.baseline_caution(search)}"
    if best:
        lines |= {"Best": "the baseline; no trial beats it"} if best.number == BASELINE else _best(search, best)
    lines["Cost"] = f"${run.state.cost_usd:.2f}" if run.state.cost_usd else ""
    lines |= {"Report": short(report_of(run)), "Run": short(run.root)}
    mend = ["Mend the experiment, then launch again."] if run.status == "failed" and not best else []
    rows = [*lines.items(), *(("Next", step) for step in mend or next_steps(run, run.status))]
    return [Text.assemble((f"{name:<10}", "dim"), plain(value.strip())) for name, value in rows if value]


def _best(search: SearchState, best: Trial) -> dict[str, str]:
    verdict, folder, artifacts = best.verdict, summary.files_of(search, best), summary.artifacts_of(search, best)
    word = "confirmed" if verdict and verdict.confirmed else "not confirmed"
    why = f"{verdict.reason} {summary.best_caution(search)}" if verdict else summary.best_caution(search)
    return {
        "Best": f"{_score(best)} in trial {best.number}, {word}. {why}",
        "Chosen": best.test.reason if best.test else "",
        "With": json.dumps(best.started.params) if best.started.params else "",
        "Files": short(folder) if folder.is_dir() else "",
        "Artifacts": short(artifacts) if artifacts else "",
    }


def _score(trial: Trial) -> str:
    return trial.status if trial.reported is None else f"{trial.reported:.7g} ({trial.basis})"


def tree(search: SearchState) -> RenderableType:
    """The latest trials and the best, each below its nearest ancestor. It takes no lock, as the live view must not."""
    trials, best, setup = search.trials, search.best, search.setup
    lineage = [best.number] if best else []
    while lineage and len(lineage) <= _ANCESTORS:
        lineage.append(trials[lineage[-1]].started.parent)
    so_far = f", best so far {_score(best)}" if best else ""
    root = Tree(Text(one_line(f"{setup.direction} {setup.primary_metric}: {search.finished} trials{so_far}"), "bold"))
    nodes: dict[int, Tree] = {}
    for number in sorted({BASELINE, *lineage, *range(len(trials))[-_LATEST:]} if trials else ()):
        above = trials[number].started.parent
        while number != BASELINE and above not in nodes:
            above = trials[above].started.parent
        nodes[number] = nodes.get(above, root).add(_label(trials[number], trials[number] is best))
    return root


def _label(trial: Trial, best: bool) -> Text:
    started = trial.started
    params = " ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in started.params.items())
    head = f"#{trial.number} {_score(trial)}{' ★' if best else ''}"
    detail = one_line(trial.error or started.title or params)
    style = "bold green" if best else _STYLES.get(trial.status, "")
    return Text.assemble((head, style), (f"  {detail}", "dim"), no_wrap=True, overflow="ellipsis")


def _search(project: Project, arguments: Namespace) -> Run:
    if not (run := current_search(root := experiment_root(project, arguments))):
        raise UserError(f"{root} has no search yet. Start one with `optimize launch`.")
    return run


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise UserError(f"--set {text!r} is not NAME=VALUE.")
    return name, board.typed_value(value)
