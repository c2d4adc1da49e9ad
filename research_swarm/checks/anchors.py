"""An anchor names a part of a paper that exists."""

from collections.abc import Mapping

from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.paper import Anchor, Paper


def resolve(anchor: str, papers: Mapping[str, Paper]) -> tuple[Paper, Anchor | None]:
    """The paper and the part of it; no part for a bare `<paper>`. Refuses an unknown one, naming those there are."""
    name, mark, label = anchor.partition("#")
    if (paper := papers.get(name)) is None:
        raise Refusal(f"The anchor {anchor} is unknown. It must start with the id of a paper: {listing(papers)}.")
    if not mark:
        return paper, None
    if part := paper.find(label):
        return paper, part
    kind = label.partition("-")[0]
    alike = [known.id for known in paper.anchors if known.id.startswith(f"{kind}-")]
    raise Refusal(
        f"The anchor {anchor} is unknown. {name} has {listing(alike or (known.id for known in paper.anchors))}. "
        f"For anything else use its page, {name}#page-1 to {name}#page-{paper.pages}."
    )
