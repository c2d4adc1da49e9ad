"""A paper from one Markdown manuscript: a PDF through Typst, and LaTeX beside it.

Both are written from the tokens that the checks read. Text reaches Typst only as string literals and LaTeX only
escaped, and a formula may use only known mathematical commands, so a manuscript can neither run code nor read a file.
"""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from research_swarm.contracts.errors import Refusal
from research_swarm.evidence import bibtex
from research_swarm.report import PAPER_PDF
from research_swarm.report.facts import Facts
from research_swarm.report.paper.latex import Latex
from research_swarm.report.paper.manuscript import Manuscript
from research_swarm.report.paper.typst import Typst, compile_pdf, figure_pdf
from research_swarm.store import files
from research_swarm.store.scratch import scratch

TEX, BIB, FIGURES = "writing/main.tex", "writing/references.bib", "writing/figures"
PDF, LOG = PAPER_PDF, "artifacts/build_log.txt"


@dataclass(frozen=True)
class Built:
    files: dict[str, str | bytes]
    """By path under the workspace."""
    pages: int


def build(manuscript: Manuscript, facts: Facts) -> Built:
    """Writes nothing to the run. Raises `Refusal` with what the writer must change."""
    import pypdfium2

    with scratch() as temporary:
        root, figures = temporary, {}
        contents = {plot.path: plot.svg.encode() for plot in manuscript.plots}
        contents |= {p: files.regular_file(facts.run.workspace, p).read_bytes() for p in manuscript.saved.values()}
        names = {path: name for name, path in manuscript.saved.items()}
        for path, stem in manuscript.figures.items():
            files.write(copy := root / f"{stem}{Path(path).suffix.lower()}", contents[path])
            try:
                figures[f"{FIGURES}/{stem}.pdf"] = figure_pdf(copy)
            except Refusal as refusal:
                raise Refusal(f"The figure {names.get(path, path)} cannot be shown: {refusal}. Leave it out.") from None
        pdf, warnings = compile_pdf(Typst(manuscript, facts).document(), root, int(facts.state.started_at))
    with pypdfium2.PdfDocument(pdf) as document:
        pages = len(document)
    works = [citable.work for citable in manuscript.sources.citables.values()]
    log = [
        f"{PDF}: built from writing/report.md with the typst package {version('typst')}.",
        f"Pages: {pages}. Formulas: {len(manuscript.formulas)}. Figures: {len(figures)}. References: {len(works)}.",
        *(f"Warning: {warning}" for warning in warnings),
        f"{TEX}: written from the same manuscript, and not compiled.",
    ]
    texts = {TEX: Latex(manuscript, facts).document(), BIB: bibtex(works), LOG: "\n".join(log) + "\n"}
    return Built({**texts, **figures, PDF: pdf}, pages)
