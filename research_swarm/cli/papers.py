"""`papers`: what a run would be given, without a model."""

import json
import shutil
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from research_swarm.cli.finding import runs_dir
from research_swarm.cli.text import one_line, plain, short
from research_swarm.contracts.paper import Paper
from research_swarm.papers import find_papers, ingest
from research_swarm.project import Project
from research_swarm.recall.index import read_before, told
from research_swarm.store import files


def papers(project: Project, arguments: Namespace) -> int:
    def notify(text: str) -> None:
        print(plain(text), file=sys.stderr)

    project.load_env()
    given = vars(arguments)
    sources = find_papers(
        arguments.papers, given.get("input_dir") or project.folder("input"), given.get("week"), notify
    )
    if "dry_run" in arguments:
        listed = [{"id": source.id, "source": source.source} for source in sources]
        lines = [f"{source.id}  {source.source}" for source in sources]
    else:
        # A folder for each selection, made anew, so that no paper read earlier can take one of these ids.
        selection = files.digest([str(Path(source.source).resolve()) for source in sources])[:8]
        folder = runs_dir(project, arguments).resolve() / "papers" / selection
        shutil.rmtree(folder, ignore_errors=True)
        read = ingest(sources, folder, notify)
        for paper, earlier in read_before(runs_dir(project, arguments), read).items():
            notify(told(paper, earlier))
        listed, lines = [_as_json(paper, folder) for paper in read], [_as_text(paper, folder) for paper in read]
    print(json.dumps({"papers": listed}, indent=2) if "json" in arguments else plain("\n".join(lines)))
    return 0


def _as_json(paper: Paper, folder: Path) -> dict[str, Any]:
    def path(name: str | None) -> str | None:
        return name and str(folder / paper.id / name)

    return {
        **paper.model_dump(include={"id", "title", "authors", "year", "pages", "notices"}),
        "text": path(paper.text),
        "anchors": [
            {"id": anchor.id, "page": anchor.page, "image": path(anchor.image)}
            | ({"cells": path(anchor.cells)} if anchor.cells or anchor.id.startswith("table-") else {})
            for anchor in paper.anchors
        ],
    }


def _as_text(paper: Paper, folder: Path) -> str:
    kinds = Counter(anchor.id.partition("-")[0] for anchor in paper.anchors)
    counts = ", ".join([f"pages: {paper.pages}", *(f"{kind}: {count}" for kind, count in sorted(kinds.items()))])
    return f"{paper.id}: {one_line(paper.title)}\n  {counts}\n  {short(folder / paper.id)}"
