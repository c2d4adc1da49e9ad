"""What a paper prints where a claim quotes it."""

import base64
from pathlib import Path

from markupsafe import Markup

from research_swarm.contracts.handins import Claim
from research_swarm.contracts.paper import Paper
from research_swarm.papers.passages import Passages
from research_swarm.report import page


class Quoted:
    """Makes the pictures for the claims on a run's papers."""

    def __init__(self, papers: dict[str, Paper], workspace: Path) -> None:
        self._papers, self._workspace = papers, workspace
        self._passages = {name: Passages(paper, workspace / "papers" / name) for name, paper in papers.items()}

    def picture(self, claim: Claim) -> Markup:
        """The table that a claim stands in, or else the lines of its quote. Empty where no page shows them."""
        name, _, label = claim.anchor.partition("#")
        if name not in self._papers:
            return Markup()
        part = self._papers[name].find(label)
        if part and part.image and (claim.cells or (claim.value is not None and part.id.startswith("table-"))):
            return page.image(self._workspace, f"papers/{name}/{part.image}", "The table as printed")
        try:
            data = self._passages[name].picture(claim.quote, part.page if part else None)
        except OSError:  # `verify` names a page that is gone
            data = None
        html = Markup('<img alt="The passage as printed" src="data:image/png;base64,{}">')
        return html.format(base64.b64encode(data).decode()) if data else Markup()
