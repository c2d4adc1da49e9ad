"""What a run delivers: prose whose every value comes from the record, in one page that needs nothing else."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from research_swarm.store.run import Run

PAGES = ("report.html", "report.md")
"""Under the run folder."""
VALUES = "results/report_values.json"
"""Under the workspace: each placeholder of the prose and each cell of a table, with what was printed for it."""
PLOTS = "results/plots"
"""Under the workspace: the plots that the engine drew."""
PAPER_PDF = "artifacts/paper.pdf"
"""Under the workspace: the paper that a `research` run writes."""


def publish(run: Run) -> None:
    """Writes `report.html`, `report.md` and the report's values, and journals their hashes."""
    from research_swarm.report.document import write

    write(run)


def keep_delivered(run: Run) -> None:
    """Copies the report that was last delivered to `report.earlier-N.html` and `.md`, before a new one is written."""
    from research_swarm.store import files

    for name in files.walk(run.root, PAGES):
        if kept := run.place_for_earlier(name):
            files.write(kept, (run.root / name).read_bytes())
