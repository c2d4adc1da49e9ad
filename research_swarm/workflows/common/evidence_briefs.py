"""What the briefs of `research` and `ask` say about the evidence at hand."""

from research_swarm.checks.sources import store_of, stored_sources
from research_swarm.engine.context import Context
from research_swarm.report.numbers import exact
from research_swarm.report.sources import Sources
from research_swarm.workflows.common.text import join, listed

_MOST = 80
QUOTED_NUMBERS = (
    "A decimal or a percentage may be typed only if it is the user's own, or stands in the quote of a claim that is "
    "cited in the same paragraph, item or table row. Work out others as placeholders, such as {{S1#C1 / S2#C1:.1f}}."
)


def sources(context: Context) -> str:
    """The stored sources, with the files to read."""
    store, found = store_of(context.run), list(stored_sources(context.run).values())
    shown = [store.describe(source).replace("\n", "\n  ") for source in found[:_MOST]]
    more = [f"and {len(found) - _MOST} more; use Grep in sources/"] if len(found) > _MOST else []
    return listed("Stored sources (the user's own files come first)", [*shown, *more]) or "No source is stored yet."


def claims(context: Context) -> str:
    """What can be cited without adding anything."""
    found = Sources.of(context.run)
    checked = (
        f"[@{key}]{'' if claim.value is None else f' (value {exact(claim.value)})'}: {claim.text}"
        for key, claim in found.claims.items()
    )
    works = (
        f"[@{key}]: {c.title} ({c.status})" for key, c in found.citables.items() if c.status and key not in found.stored
    )
    return join(listed("Checked claims", checked), listed("References", works))
