"""An arXiv paper from what could be downloaded: text and formulas from its LaTeX, pages and crops from its PDF."""

from dataclasses import replace
from pathlib import Path

from research_swarm.contracts.errors import UserError
from research_swarm.papers.arxiv import Download
from research_swarm.papers.labels import Reading
from research_swarm.papers.latex import project
from research_swarm.papers.latex import reader as latex
from research_swarm.papers.pdf import reader as pdf
from research_swarm.papers.tables import Table


def read(download: Download, folder: Path | None) -> Reading:
    """The best reading of a download. Source that cannot be used costs only a notice, if there is a PDF."""
    name = f"arXiv:{download.id}"
    printed = pdf.read(download.pdf.read_bytes(), name, folder) if download.pdf else None
    if not download.source:
        assert printed
        return printed
    try:
        source = latex.read(project.from_archive(download.source.read_bytes(), f"The source of {name}"), name)
    except UserError:
        if not printed:
            raise
        return replace(printed, notices=[*printed.notices, "arXiv has no usable LaTeX for it, so the PDF was read."])
    if not printed:
        return source
    if 3 * len(source.pages[0]) < sum(map(len, printed.pages)):
        return replace(printed, notices=[*printed.notices, "Its LaTeX lacks most of the text, so the PDF was read."])
    return _merge(printed, source)


def _merge(printed: Reading, source: Reading) -> Reading:
    notices = [*printed.notices, *(notice for notice in source.notices if notice != latex.NO_IMAGES)]
    on_page = {anchor.id: anchor for anchor in printed.anchors}
    in_source = {anchor.id: anchor for anchor in source.anchors}
    # A number that is printed and that our count of the source lacks means that the count is off for that kind.
    disputed = {name.partition("-")[0] for name in on_page.keys() - in_source.keys()}
    if differing := sorted(name for name in on_page.keys() ^ in_source.keys() if not name.startswith("sec-")):
        listed = ", ".join(differing[:8])
        notices.append(f"Only one of its LaTeX and its PDF showed {listed}. Check numbers against the page images.")
    anchors = [
        anchor.model_copy(update={"page": seen.page, "image": seen.image} if seen else {"page": None})
        for anchor in source.anchors
        for seen in [on_page.get(anchor.id)]
        if anchor.id.partition("-")[0] not in disputed
    ]
    anchors += [anchor for anchor in printed.anchors if anchor.id.partition("-")[0] in disputed]
    return replace(
        printed,
        title=source.title or printed.title,
        authors=printed.authors or source.authors,
        anchors=anchors,
        notices=notices,
        tables=_tables(printed, source, disputed),
        source_text=source.pages[0],
    )


def _tables(printed: Reading, source: Reading, disputed: set[str]) -> dict[str, Table]:
    """The cells from the source, which declares them, unless its numbering or its cells are in doubt."""
    sure = {n: table for n, table in source.tables.items() if not table.doubt and n.partition("-")[0] not in disputed}
    return printed.tables | sure
