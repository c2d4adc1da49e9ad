"""`recall`."""

import json
from argparse import Namespace
from dataclasses import asdict

from research_swarm.cli.finding import runs_dir
from research_swarm.cli.text import one_line, plain, short
from research_swarm.contracts.errors import UserError
from research_swarm.project import Project
from research_swarm.recall.index import search


def recall(project: Project, arguments: Namespace) -> int:
    folder, limit = runs_dir(project, arguments), getattr(arguments, "limit", 20)
    if not 1 <= limit <= 10_000:
        raise UserError("--limit takes a number of hits, from 1 to 10000.")
    hits, whole = search(folder, " ".join(arguments.text), limit)
    if "json" in arguments:
        print(json.dumps({"all_words": bool(hits) and whole, "hits": [asdict(hit) for hit in hits]}, indent=2))
        return 0
    if not hits:
        print(plain(f"No run in {short(folder)} has these words."))
    elif not whole:
        print("Nothing has all the words. These have some.\n")
    for name, first in {hit.run: hit for hit in hits}.items():
        print(one_line(f"{name}  {first.day}  {first.objective}", 160))
        print(*(f"  {one_line(str(hit), 500)}" for hit in hits if hit.run == name), "", sep="\n")
    if len(hits) == limit:
        print(f"These are the best {limit}. --limit shows more.")
    return 0
