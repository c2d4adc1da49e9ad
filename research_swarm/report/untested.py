"""The claims, and the cells of claims, that no verdict speaks of."""

from collections.abc import Sequence

from research_swarm.contracts.errors import listing
from research_swarm.contracts.handins import Cell, Claim
from research_swarm.contracts.points import Selector, describe, labels
from research_swarm.contracts.results import JudgedCell
from research_swarm.report.sources import Sources
from research_swarm.report.verdicts import Row, cells_under


def untested(rows: Sequence[Row], sources: Sources) -> dict[str, str]:
    """By claim: its text, and which of its cells are meant if some were tested."""
    found = {}
    for key, claim in sources.claims.items():
        citing = [row for row in rows if row.hypothesis.cited == key and (row.ours or any(map(_has_value, row.cells)))]
        if not citing:
            found[key] = claim.text
        elif claim.cells and (left := _cells_left(claim, citing, sources)):
            found[key] = f"{claim.text} {left}"
    return found


def _cells_left(claim: Claim, citing: Sequence[Row], sources: Sources) -> str:
    judged, measured = set[int](), set[int]()
    for row in citing:
        h = row.hypothesis
        points = [
            Selector("", {n: (v,) for n, v in labels(one.at).items()})
            for one in sources.run_values.against_claim(h)
            if one.ours
        ]
        own = {id(cell) for cell in claim.cells if any(point.admits(cell.at) for point in points)}
        under = {id(cell) for cell in cells_under(h, claim)}
        measured, judged = measured | own, judged | (under & own if h.target_claim else under)
    groups = {
        "Not measured": [cell for cell in claim.cells if id(cell) not in measured | judged],
        "Measured, but judged by no hypothesis": [cell for cell in claim.cells if id(cell) in measured - judged],
    }
    return " ".join(
        f"{why}, of its {len(claim.cells)} cells: {_named(cells)}." for why, cells in groups.items() if cells
    )


def _named(cells: Sequence[Cell]) -> str:
    return listing((f"[{describe(cell.at)}]" for cell in cells), 12)


def _has_value(cell: JudgedCell) -> bool:
    return cell.mean is not None or cell.diverged > 0
