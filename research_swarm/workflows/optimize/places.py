"""Where searches and their reports lie: in an experiment's folder, below `journal/`."""

from pathlib import Path

from research_swarm.contracts import search as se
from research_swarm.store.run import JOURNAL, Run, list_runs


def find_searches(experiments: Path) -> list[Path]:
    """The run folders of the searches of all experiments in a folder, each experiment's newest first."""
    return [run for journal in sorted(experiments.glob("*/journal")) for run in _begun(journal)]


def current_search(experiment: Path) -> Run | None:
    """Opens the search that a launch in this experiment's folder would go on with."""
    journal = experiment / "journal"
    for folder in [journal / "latest"] if (journal / "latest" / JOURNAL).is_file() else _begun(journal)[:1]:
        if (run := Run(folder)).journal.find(se.SearchPrepared):
            return run
        run.journal.close()  # its launch died before it began
    return None


def experiment_of(run: Run) -> Path | None:
    """The folder whose journal holds the run, unless the run was moved out of it."""
    return run.root.parents[1] if run.root.parent.name == "journal" else None


def report_of(run: Run) -> Path:
    """Where a search's report is shown: in the experiment's folder, unless the user has a file of that name there."""
    home = experiment_of(run)
    return (home if home and is_free_for_report(home / "report.html") else run.root) / "report.html"


def is_free_for_report(path: Path) -> bool:
    """Whether nothing is there but a report of ours."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return b'<meta name="generator" content="Research Swarm">' in file.read(200)


def _begun(journal: Path) -> list[Path]:
    """The runs in a `journal/` folder, without one that is still being made and may have no tables yet."""
    return [folder for folder in list_runs(journal) if (folder / "goal.md").exists()]
