"""`compare`."""

import json
from argparse import Namespace

from research_swarm.api.compare import compare as differences
from research_swarm.cli.finding import runs_dir
from research_swarm.cli.sections import render
from research_swarm.cli.view import make_console
from research_swarm.project import Project
from research_swarm.store.run import find


def compare(project: Project, arguments: Namespace) -> int:
    folder = runs_dir(project, arguments)
    with find(folder, arguments.old) as old, find(folder, arguments.new) as new:
        sections = differences(old, new)
    if "json" in arguments:
        print(json.dumps([one.model_dump(include={"title", "text", "columns", "rows"}) for one in sections], indent=1))
        return 0
    console = make_console()
    for section in sections:
        console.print(*render(section, whole=True), "", sep="\n")
    return 0
