"""How much of some papers is read right: `python -m benchmarks.paper_accuracy FOLDER KEY`.

KEY is a JSON file, made from the pages before looking at what is extracted:

    {"file.pdf": {"title": "...", "authors": ["..."], "year": 2024,
                  "tables": {"table-1": {"columns": ["Error"], "rows": {"Adam": [0.12]}}}}}

A year that the paper does not print is null, and so is a cell without a number.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from research_swarm.checks.cells import check_cells
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import Cell, Claim
from research_swarm.contracts.paper import Paper
from research_swarm.papers import find_papers, ingest


def verdict(paper: Paper, folder: Path, anchor: str, cell: Cell) -> str:
    """What the claims check says of one cell."""
    claim = Claim(id="C1", text="A cell", quote="A caption", anchor=anchor, cells=[cell])
    try:
        return "not checked" if check_cells(claim, paper, paper.find(anchor), folder) else "passed"
    except Refusal:
        return "refused"


def cells(tables: dict[str, Any]) -> Iterator[tuple[str, Cell, list[float]]]:
    """Each keyed cell with its anchor, and the other values of the cells to its right and below it."""
    for anchor, table in tables.items():
        rows = list(table["rows"].items())
        for r, (row, values) in enumerate(rows):
            for c, (column, value) in enumerate(zip(table["columns"], values, strict=True)):
                if value is not None:
                    beside = {values[(c + 1) % len(values)], rows[(r + 1) % len(rows)][1][c]} - {value, None}
                    yield anchor, Cell(row=row, column=column, at={"cell": 1}, value=value), list(beside)


def front_matter(paper: Paper, key: dict[str, Any]) -> dict[str, str]:
    """Whether the title, the authors and the year are right, unknown or wrong."""

    def letters(value: object) -> str:
        return re.sub(r"[^\w,]", "", str(value).casefold())

    found = {"title": paper.title * (paper.title != paper.id), "authors": paper.authors, "year": paper.year}
    return {
        name: "right" if letters(value) == letters(key[name]) else "wrong" if value else "unknown"
        for name, value in found.items()
    }


def main() -> int:
    """Print the shares, and each miss."""
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    keys = json.loads(Path(sys.argv[2]).read_bytes())
    true, false, fields, whole = Counter[str](), Counter[str](), Counter[str](), 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, key in keys.items():
            (paper,) = ingest(find_papers([str(Path(sys.argv[1], name))], Path()), Path(scratch))
            folder, missed = Path(scratch, paper.id), Counter[str]()
            for anchor, cell, others in cells(key.get("tables", {})):
                true[found := verdict(paper, folder, anchor, cell)] += 1
                missed[anchor] += found != "passed"
                false.update(verdict(paper, folder, anchor, cell.model_copy(update={"value": v})) for v in others)
            front = front_matter(paper, key) if "title" in key else {}
            fields.update(front.values())
            whole += set(front.values()) == {"right"}
            if misses := dict(+missed) | {field: found for field, found in front.items() if found != "right"}:
                print(f"{name}: {misses}")
    share, papers = true["passed"] / max(1, true.total()), fields.total() // 3
    print(f"cells in the right row and column: {share:.1%} (goal: 95%) {dict(true)}")
    print(f"a neighbour's value in their place: {dict(false)}")
    print(f"papers with title, authors and year right: {whole} of {papers} (goal: nine in ten); fields {dict(fields)}")
    return 0 if (share >= 0.95 or not true) and not false["passed"] and whole >= 0.9 * papers else 1


if __name__ == "__main__":
    sys.exit(main())
