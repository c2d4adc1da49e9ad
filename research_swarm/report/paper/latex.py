"""The paper in LaTeX, for those who go on with it in TeX."""

from collections.abc import Sequence
from string import Template
from typing import ClassVar

from pylatexenc.latexencode import unicode_to_latex

from research_swarm.report.page import TEMPLATES
from research_swarm.report.paper.formulas import plain_latex
from research_swarm.report.paper.writer import Writer

_LONG_CELL = 30
_SIGNS = str.maketrans({"[": "{[}", "]": "{]}", "✓": r"\ding{51}", "✗": r"\ding{55}"})


class Latex(Writer):
    forms: ClassVar[dict[str, str]] = {
        "paragraph": "<>\n\n",
        "em": r"\emph{<>}",
        "strong": r"\textbf{<>}",
        "s": r"\sout{<>}",
        "blockquote": "\\begin{quote}\n<>\\end{quote}\n\n",
        "bullet_list": "\\begin{itemize}\n<>\\end{itemize}\n\n",
        "ordered_list": "\\begin{enumerate}\n<>\\end{enumerate}\n\n",
        "list_item": r"\item{} <>",
        "h1": "\\section{<>}\n\n",
        "h2": "\\subsection{<>}\n\n",
        "h3": "\\subsubsection{<>}\n\n",
        "unnumbered": "\\section*{<>}\n\n",
    }

    def document(self) -> str:
        # In the order of the PDF's list, which also has the works that only gave a value.
        keys = ",".join(citable.work.key for citable in self.sources.citables.values())
        return Template((TEMPLATES / "paper.tex").read_text(encoding="utf-8")).substitute(
            self.parts(),
            order=keys and f"\\nocite{{{keys}}}",
            references=keys and "\\bibliographystyle{unsrt}\n\\bibliography{references}",
        )

    @staticmethod
    def escape(words: str) -> str:
        return str(unicode_to_latex(words, unknown_char_warning=False)).translate(_SIGNS)

    def code(self, source: str, *, block: bool) -> str:
        # Not verbatim, which a line of the code could end.
        if not block:
            return f"\\texttt{{{self.escape(source)}}}"
        lines = (f"\\mbox{{}}{self.escape(line).replace(' ', '~')}" for line in source.expandtabs(4).split("\n"))
        return "\\begin{flushleft}\\ttfamily\\small\n" + "\\\\\n".join(lines) + "\n\\end{flushleft}\n\n"

    def formula(self, latex: str, *, block: bool) -> str:
        latex = unicode_to_latex(plain_latex(latex), non_ascii_only=True, unknown_char_warning=False)
        return f"\\begin{{equation}}\n{latex}\n\\end{{equation}}\n" if block else f"\\({latex}\\)"

    def cite(self, name: str) -> str:
        return f"\\citenum{{{self.sources.citables[name].work.key}}}"

    def figure(self, path: str, caption: str) -> str:
        size = r"width=.9\linewidth,height=.4\textheight,keepaspectratio"
        picture = f"\\includegraphics[{size}]{{figures/{self.manuscript.figures[path]}.pdf}}"
        return f"\\begin{{figure}}[htbp]\n\\centering\n{picture}\n\\caption{{{caption}}}\n\\end{{figure}}"

    @staticmethod
    def table(rows: Sequence[Sequence[str]], alignments: Sequence[str]) -> str:
        wide = [max(map(len, column)) > _LONG_CELL for column in zip(*rows, strict=True)]
        columns = "".join("X" if long else aligned[0] for long, aligned in zip(wide, alignments, strict=True))
        kind, width = ("tabularx", r"{\linewidth}") if any(wide) else ("tabular", "")
        head, *body = (" & ".join(row) + " \\\\\n" for row in rows)
        inside = f"\\toprule\n{head}\\midrule\n{''.join(body)}\\bottomrule\n"
        table = f"\\begin{{{kind}}}{width}{{{columns}}}\n{inside}\\end{{{kind}}}"
        return f"\\begin{{center}}\\small\n{table}\n\\end{{center}}\n\n"

    def captioned(self, tables: str, caption: str) -> str:
        return f"\\begin{{table}}[htbp]\n\\caption{{{caption}}}\n{tables.rstrip()}\n\\end{{table}}\n\n"
