"""What the reader knows of LaTeX's commands beyond pylatexenc: their arguments, and which of them hold text."""

from functools import cache
from typing import Any

from pylatexenc import latexwalker, macrospec

SECTIONS = ("chapter", "section", "subsection", "subsubsection")
FLOATS = {
    **dict.fromkeys(("figure", "wrapfigure", "sidewaysfigure", "SCfigure", "teaserfigure"), "figure"),
    **dict.fromkeys(("table", "wraptable", "sidewaystable", "longtable"), "table"),
    **dict.fromkeys(("algorithm", "algorithm2e"), "algorithm"),
}
CITES = ("cite", "citep", "citet", "citealp", "citealt", "citeauthor", "citeyear", "parencite", "textcite", "autocite")
REFERENCES = ("ref", "eqref", "autoref", "cref", "Cref")


def _each(names: str, arguments: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), arguments)


SHOW_LAST = {
    **_each("textbf textit texttt textsc textsf textrm textnormal emph underline mbox text", "{"),
    **_each("textsuperscript textsubscript tnote", "{"),
    **_each("textcolor colorbox", "[{{"),
    **_each("href scalebox adjustbox raisebox texorpdfstring", "{{"),
    **_each("multicolumn resizebox", "*{{{"),
    **_each("makecell shortstack thead", "*[{"),
    "multirow": "[{[{[{",
    "rotatebox": "[{{",
    **_each("subfigure subfloat", "[[{"),
    "parbox": "[[[{{",
}
"""Commands of which only the last argument is text."""

HIDDEN = {
    **_each(
        "centering noindent indent maketitle newpage clearpage tableofcontents hfill "
        "vfill smallskip medskip bigskip tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge bf "
        "it rm sc tt sf em bfseries itshape ttfamily rmfamily sffamily scshape normalfont raggedright raggedleft "
        "selectfont protect relax makeatletter makeatother newblock FloatBarrier onecolumn sloppy hfil null "
        "boldmath unboldmath begingroup endgroup endfirsthead endhead endfoot",
        "",
    ),
    **_each("vspace hspace cline bibliographystyle pagestyle thispagestyle hypersetup phantom index nocite", "*{"),
    **_each("color rowcolor cellcolor captionsetup usepackage documentclass includepdf", "[{"),
    **_each("setlength addtolength fontsize", "{{"),
    **_each("definecolor specialrule addcontentsline", "{{{"),
    "rule": "[{{",
    **_each("addlinespace footnotemark", "["),
}
"""Commands that only arrange the page."""

RULES = {"hline": "", "Xhline": "{", **_each("toprule midrule bottomrule", "[")}

_HANDLED = {
    **RULES,
    **dict.fromkeys((*SECTIONS, "paragraph", "subparagraph", "caption", "subcaption", "includegraphics"), "*[{"),
    **dict.fromkeys(CITES, "*[[{"),
    **dict.fromkeys((*REFERENCES, "label", "url"), "*{"),
    **_each("footnote thanks title icmltitle author bibitem", "[{"),
    **_each("setcounter addtocounter numberwithin counterwithin renewcommand", "*{{"),
    "captionof": "{[{",
    "item": "[",
}
_ENVIRONMENTS = {
    **_each("figure figure* table table* sidewaystable sidewaysfigure algorithm algorithm* itemize enumerate", "["),
    **_each("tabular longtable array subfigure subtable thebibliography multicols adjustbox spacing", "[{"),
    **_each("tabular* tabularx tabulary CJK CJK*", "{[{"),
    **_each("wrapfigure wraptable", "[{[{"),
    "minipage": "[[[{",
}


@cache
def context() -> Any:
    """pylatexenc's own knowledge, with the above before it."""
    known = latexwalker.get_default_latex_context_db()
    known.add_context_category(
        "papers",
        macros=[macrospec.MacroSpec(name, arguments) for name, arguments in (SHOW_LAST | HIDDEN | _HANDLED).items()],
        environments=[macrospec.EnvironmentSpec(name, arguments) for name, arguments in _ENVIRONMENTS.items()],
        prepend=True,
    )
    return known
