"""Shows the agents a report as its reader will see it: the text with its values, and the engine's plots as pictures."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from research_swarm.contracts.handins import REPORT
from research_swarm.engine.context import Context
from research_swarm.store import files
from research_swarm.workflows.common.text import join, listed

if TYPE_CHECKING:
    from research_swarm.report.sources import Sources

_FOLDER = "results/previews"


@dataclass(frozen=True)
class Preview:
    text: str


def preview(context: Context) -> Preview | None:
    """An action, for a writer who tries the checks."""
    return Preview(as_read(context)) if context.quick else None


def as_read(context: Context) -> str:
    from research_swarm.report.sources import Sources
    from research_swarm.report.to_markdown import standalone

    text, sources = context.read(REPORT), Sources.of(context.run)
    filled, drawn = standalone(text, sources), pictures(context, sources, text)
    return join(f"<report>\n{filled}</report>", listed("Its plots, to open with Read", drawn))


def pictures(context: Context, sources: "Sources", text: str = "") -> list[str]:
    """Draws the plots that `text` asks for, and those of the trends that it leaves out. Returns their paths."""
    from research_swarm.report.exhibits.gallery import plots

    gallery, names = sources.gallery, list[str]()
    values = results.values_sha256 if (results := context.run.state.results) else ""
    for plot in plots([*gallery.asked_in(text).values(), *(one.exhibit for one in gallery.added_to(text))]):
        names.append(f"{_FOLDER}/{files.digest([repr(plot.layout), plot.note, values])[:12]}.png")
        if not (context.workspace / names[-1]).is_file():
            from research_swarm.report.exhibits.drawing import picture

            files.write(context.workspace / names[-1], picture(plot))
    return names
