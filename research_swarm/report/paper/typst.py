"""The paper in Typst, and as a PDF."""

from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import ClassVar

from research_swarm.contracts.errors import Refusal
from research_swarm.report.page import TEMPLATES
from research_swarm.report.paper.formulas import as_typst
from research_swarm.report.paper.writer import Writer
from research_swarm.store import files
from research_swarm.store.scratch import scratch


def _string(words: str) -> str:
    return '"' + words.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class Typst(Writer):
    forms: ClassVar[dict[str, str]] = {
        "paragraph": "<>\n\n",
        "em": "#emph[<>];",
        "strong": "#strong[<>];",
        "s": "#strike[<>];",
        "blockquote": "#quote(block: true)[<>];\n\n",
        "bullet_list": "#list(<>);\n\n",
        "ordered_list": "#enum(<>);\n\n",
        "list_item": "[<>],",
        "h1": "#heading(level: 1)[<>];\n",
        "h2": "#heading(level: 2)[<>];\n",
        "h3": "#heading(level: 3)[<>];\n",
        "unnumbered": "#heading(numbering: none)[<>];\n",
    }

    def document(self) -> str:
        entries = "".join(f"[{self.text(citable.entry)}]," for citable in self.sources.citables.values())
        references = entries and self.form("unnumbered", "References") + f'#enum(numbering: "[1]", {entries});'
        template = Template((TEMPLATES / "paper.typ").read_text(encoding="utf-8"))
        return template.substitute(self.parts(), references=references)

    def escape(self, words: str) -> str:
        return words and f"#{_string(words)};"

    def code(self, source: str, *, block: bool) -> str:
        return f"#raw(block: {str(block).lower()}, {_string(source)});"

    def formula(self, latex: str, *, block: bool) -> str:
        return f"$ {as_typst(latex)} $\n" if block else f"${as_typst(latex)}$"

    def cite(self, name: str) -> str:
        return self.text(str(list(self.sources.citables).index(name) + 1))

    def figure(self, path: str, caption: str) -> str:
        file = self.manuscript.figures[path] + Path(path).suffix.lower()
        return f"#picture({_string(file)})[{caption}];"

    def table(self, rows: Sequence[Sequence[str]], alignments: Sequence[str]) -> str:
        cells = "".join(f"[{cell}]," for row in rows for cell in row)
        return f"#ruled(({', '.join(alignments)},), {cells});\n\n"

    def captioned(self, tables: str, caption: str) -> str:
        return f"#figure(kind: table, caption: [{caption}])[{tables}];\n\n"


def compile_pdf(source: str, root: Path, timestamp: int = 0, *, system_fonts: bool = True) -> tuple[bytes, list[str]]:
    """The PDF and the warnings. Typst can see no file outside `root`."""
    import typst

    files.write(root / "paper.typ", source)
    try:
        compiler = typst.Compiler(root / "paper.typ", root=root, ignore_system_fonts=not system_fonts)
        pdf, warnings = compiler.compile_with_warnings(format="pdf", timestamp=timestamp)
    except typst.TypstError as error:
        raise Refusal(error.message) from None
    assert isinstance(pdf, bytes)
    return pdf, [warning.message for warning in warnings]


def try_formula(latex: str) -> None:
    """Refuses one that would stop the build."""
    with scratch() as root:
        compile_pdf(f"$ {as_typst(latex)} $", root, system_fonts=False)


def figure_pdf(path: Path) -> bytes:
    """A figure in the one format that every TeX can include."""
    with scratch() as root:
        name = f"figure{path.suffix.lower()}"
        files.write(Path(root, name), path.read_bytes())
        return compile_pdf(f"#set page(width: auto, height: auto, margin: 0pt)\n#image({_string(name)})", root)[0]
