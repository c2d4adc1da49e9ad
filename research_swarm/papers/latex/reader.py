"""LaTeX as a reader wants it: prose as plain text, formulas as their source, and every number as it is printed."""

import re
from typing import Any

from pylatexenc import latex2text, latexwalker

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.paper import Anchor
from research_swarm.papers import labels
from research_swarm.papers.latex import front_matter, macros, numbering, tabular, vocabulary
from research_swarm.papers.latex.project import Flat
from research_swarm.papers.latex.tabular import BREAK, CELL, ROW, RULE
from research_swarm.papers.superscripts import lowered, raised
from research_swarm.papers.tables import Table

NO_IMAGES = "It was read from LaTeX, so its figures have captions and no images."
_KINDS = {"figure": "fig", "table": "table", "algorithm": "alg"}
_LABEL = re.compile(r"\\label\s*\{([^{}]*)\}")
_DISPLAYS = numbering.MULTI_ROW | numbering.SINGLE_ROW
# What is kept as written is set aside before parsing, which is quicker and keeps one odd formula from costing more.
_AS_WRITTEN = re.compile(
    rf"(?s)\\begin\s*\{{(?P<name>(?:{'|'.join(_DISPLAYS)}|verbatim|Verbatim|lstlisting|minted|tikzpicture)\*?)\}}"
    r"(?P<body>.*?)\\end\s*\{(?P=name)\}|\\\\|\\\$|\\\[.*?\\\]|\$\$.+?\$\$|\\verb\*?([^a-zA-Z\s])(?P<code>[^\n]*?)\3"
    # An inline formula is passed over whole, so that `$a$$b$` opens no display.
    r"|(?P<inline>\$(?:[^$\\\n]|\\.|\n(?!\n)){1,500}\$)"
)


def read(flat: Flat, name: str) -> labels.Reading:
    """The text and anchors of a flattened project, as a paper of one page."""
    source = macros.expand(flat.text, name)
    document = _Document(source)
    try:
        text = document.read(source)
    except RecursionError as error:
        raise UserError(f"{name} nests too deeply; a brace may be left open. Fix it, or give the PDF.") from error
    if not text.strip():
        raise UserError(f"{name} is empty: its document holds no text. Give the paper's main file, or the PDF.")
    title = " ".join(document.title.split())
    notices = flat.notices + [NO_IMAGES] * any(anchor.id.startswith("fig-") for anchor in document.anchors)
    authors, year = front_matter.find_authors(source), front_matter.find_year(source)
    anchors = labels.first_of_each(document.anchors)
    pages = [f"{title}\n\n{text}".strip()]
    return labels.Reading(pages, anchors, title, authors, year, notices=notices, tables=document.tables)


class _Document:
    def __init__(self, source: str) -> None:
        self.counters = numbering.Counters(source)
        self.symbols = latex2text.LatexNodes2Text(math_mode="verbatim")
        self.anchors: list[Anchor] = []
        self.aside: list[re.Match[str]] = []
        self.targets: dict[str, tuple[str, str]] = {}
        self.current = ("", "")
        """The name and number that a `\\label` here would stand for."""
        self.floats: list[tuple[str, str]] = []
        self.title = ""
        self.tables: dict[str, Table] = {}
        self.parts: list[str] = []
        """The anchors' ids and the marked text of the tabulars in the present float, in their order."""

    def read(self, source: str) -> str:
        source = re.sub(
            r"\\cmidrule\s*(?:\[[^]]*\])?(?:\([a-z]*\))?\s*\{[^{}]*\}|\\penalty-?\d+|[\ue000-\ue007]", "", source
        )
        preamble, *body = re.split(r"\\begin\s*\{document\}", source, maxsplit=1)
        if not body:
            preamble, body = "", [preamble]
        # Of the preamble, only the title, the authors and the numbering matter.
        settings = r"\\(?:title|author|numberwithin|counterwithin|setcounter|renewcommand)(?![a-zA-Z])\*?"
        opening = "".join(_whole_command(preamble, match) for match in re.finditer(settings, preamble))
        source = _AS_WRITTEN.sub(self._set_aside, opening + re.split(r"\\end\s*\{document\}", body[0])[0])
        walker = latexwalker.LatexWalker(source, latex_context=vocabulary.context(), tolerant_parsing=True)
        text = self._resolve(self._text(walker.get_latex_nodes()[0]))
        self.title = self._resolve(self.title)
        for anchor in self.anchors:
            anchor.text, anchor.latex, anchor.page = self._resolve(anchor.text), self._resolve(anchor.latex), 1
        for table in self.tables.values():
            table.columns = list(map(self._resolve, table.columns))
            table.rows = [list(map(self._resolve, row)) for row in table.rows]
        return re.sub(r"\n\s*\n", "\n\n", re.sub(r"(?<=\S)[ \t]+", " ", text)).strip()

    def _set_aside(self, match: re.Match[str]) -> str:
        if match["inline"] or match[0] in ("\\\\", "\\$"):
            return match[0]
        self.aside.append(match)
        return f"\ue000{len(self.aside) - 1}\ue000"

    def _resolve(self, text: str) -> str:
        def reference(match: re.Match[str]) -> str:
            found = [self.targets.get(key.strip(), ("", f"[{key}]")) for key in match[2].split(",")]
            shapes = {"ref": "{1}", "eqref": "({1})"}
            return ", ".join(shapes.get(match[1], "{0} {1}").format(*target).strip() for target in found)

        text = re.sub(f"[{BREAK}{ROW}]\\s*", "\n", tabular.unmarked(text))
        text = re.sub("\ue000(\\d+)\ue000", lambda match: self.aside[int(match[1])][0], text)
        return re.sub("\ue001(\\w+) ([^\ue002]*)\ue002", reference, text)

    def _text(self, nodes: list[Any]) -> str:
        return "".join(self._node(node) for node in nodes if node is not None)

    def _node(self, node: Any) -> str:
        if isinstance(node, latexwalker.LatexCharsNode):
            return re.sub("\ue000(\\d+)\ue000", lambda match: self._as_written(self.aside[int(match[1])]), node.chars)
        if isinstance(node, latexwalker.LatexGroupNode):
            return self._text(node.nodelist)
        if isinstance(node, latexwalker.LatexEnvironmentNode):
            return self._environment(node)
        if isinstance(node, latexwalker.LatexMacroNode):
            return self._macro(node)
        if isinstance(node, latexwalker.LatexSpecialsNode) and node.specials_chars in ("&", "~"):
            return CELL if node.specials_chars == "&" else " "
        if isinstance(node, latexwalker.LatexMathNode):
            return str(node.latex_verbatim())
        return str(self.symbols.node_to_text(node))

    def _as_written(self, match: re.Match[str]) -> str:
        name = match["name"] or "displaymath"
        if match["code"] is not None:
            return match["code"]
        if name == "tikzpicture":
            return "[drawing]"
        if name.rstrip("*") not in _DISPLAYS:
            return f"\n{match['body']}\n"
        body = match["body"] if match["name"] else match[0][2:-2]
        if name.startswith(("alignat", "xalignat", "IEEEeqnarray")):  # which start with their column count or layout
            body = body[macros.argument(body, 0)[1] :]
        out, waiting = [], []
        for row in numbering.rows(body) if name.rstrip("*") in numbering.MULTI_ROW else [body]:
            tag = re.search(r"\\(?:tag\*?\s*\{|eqno\s*\()([^{}()]*)[})]", row)
            unnumbered = name.endswith("*") or name == "displaymath" or re.search(r"\\(?:nonumber|notag)\b", row)
            number = tag[1].strip("$ ") if tag else "" if unnumbered else self.counters.step("equation")
            formula = re.sub(r"\\(?:nonumber|notag)\b", "", _LABEL.sub("", row.replace(tag[0], "") if tag else row))
            waiting.append(" ".join(formula.split()))
            self.targets |= dict.fromkeys(_LABEL.findall(row), ("Equation", number))
            if number and waiting[-1]:
                if re.fullmatch(r"[\w.'-]{1,20}", number):
                    self.anchors.append(labels.anchor_for("eq", number, latex=" \\\\\n".join(waiting)))
                out.append("$$ " + " \\\\\n".join(waiting) + f" $$ ({number})")
                waiting = []
        if any(waiting):
            out.append("$$ " + " \\\\\n".join(waiting) + " $$")
        return "\n" + "\n".join(out) + "\n"

    def _environment(self, node: Any) -> str:
        name = node.environmentname.rstrip("*")
        if name == "subequations":
            return self._subequations(node)
        if name == "appendices":
            self.counters.start_appendix()
        if name in vocabulary.FLOATS or name in ("subfigure", "subtable"):
            self.parts = self.parts if self.floats else []
            self.floats.append((vocabulary.FLOATS.get(name, ""), node.latex_verbatim()))
            outer, text = self.current, self._text(node.nodelist)
            if name == "longtable":
                self.parts.append(re.sub(rf"(?s)\nTable [^{BREAK}]*{BREAK}", "", text))
                text = tabular.as_lines(text)
            self.current = outer
            kind, source = self.floats.pop()
            if not self.floats:
                self._pair_tables()
            if kind == "algorithm":  # whose commands and nesting are its meaning
                text = f"{''.join(re.findall(r'(?m)^Algorithm .*', text)[:1])}\n{source}"
            return f"\n\n{text}\n\n"
        if name == "algorithmic":
            return f"\n{node.latex_verbatim()}\n"
        known, text = len(self.parts), self._text(node.nodelist)
        if name.startswith("tabular") or name in ("tblr", "NiceTabular"):
            self.parts[known:] = [text] * (CELL in text)
            return tabular.as_lines(text)
        if name in ("center", "minipage") and not self.floats:
            self._pair_tables()
        heading = {"abstract": "Abstract\n", "thebibliography": "References\n"}.get(name, "")
        if re.fullmatch(r"theorem|lemma|corollary|proposition|definition|proof|remark|assumption", name):
            heading = f"{name.title()}. "
        return f"\n{heading}{text}\n"

    def _pair_tables(self) -> None:
        """Give each caption of a float the tabular that follows it or, where captions are below, that it follows."""
        parts, self.parts = self.parts, []
        step = -1 if parts and CELL in parts[0] else 1
        name = ""
        for part in parts[::step]:
            if CELL not in part:
                name = part
            elif name in self.tables:
                self.tables[name].doubt = "it has several parts"
            elif name and (table := tabular.as_table(part)):
                self.tables[name] = table

    def _subequations(self, node: Any) -> str:
        counters = self.counters
        parent = counters.step("equation")
        value, formats = counters.values["equation"], counters.formats
        counters.values["equation"], counters.formats = 0, formats | {"equation": rf"{parent}\alph{{equation}}"}
        self.current = ("Equation", parent)
        text = self._text(node.nodelist)
        counters.values["equation"], counters.formats = value, formats
        return text

    def _macro(self, node: Any) -> str:
        name = node.macroname
        given = node.nodeargd.argnlist if node.nodeargd else []
        raw = [_inside(argument) for argument in given] or [""]
        if name in vocabulary.HIDDEN:
            return ""
        if name in vocabulary.SHOW_LAST:
            text = self._text(given[:1] if name == "texorpdfstring" else given[-1:]).replace(BREAK, " ")
            if name in ("multicolumn", "multirow"):
                return tabular.span(name[5], raw[1]) + text
            return {"textsuperscript": raised, "tnote": raised, "textsubscript": lowered}.get(name, str)(text)
        if name in vocabulary.RULES:
            return RULE
        if name in vocabulary.SECTIONS or name in ("paragraph", "subparagraph"):
            return self._heading(name, raw[0] == "*", given[-1:])
        if name in ("caption", "captionof", "subcaption"):
            kind = raw[0] if name == "captionof" else self.floats[-1][0] if self.floats and name == "caption" else ""
            return self._caption("" if raw[0] == "*" else kind, " ".join(self._text(given[-1:]).split()))
        if name in ("title", "icmltitle"):
            self.title = self.title or re.sub(r"\(Footnote: .*\)|\[image[^]]*\]", "", self._text(given[-1:]))
            return ""
        if name in ("footnote", "thanks"):
            return f" (Footnote: {self._text(given[-1:]).strip()})"
        if self._bookkeeping(name, raw):
            return ""
        if name in vocabulary.REFERENCES:
            return f"\ue001{name} {raw[-1]}\ue002"
        if name in (*vocabulary.CITES, "bibitem"):
            return f"[{raw[-1]}]"
        if name in ("\\", "tabularnewline"):
            return BREAK
        if name in ("item", "author", "par", "and", "And", "AND"):
            return "\n" + {"item": f"- {self._text(given)} ", "author": f"{self._text(given[-1:])}\n"}.get(name, "")
        if name in ("includegraphics", "url"):
            return f"[image: {raw[-1]}]" if name == "includegraphics" else raw[-1]
        return self._other(node, given)

    def _other(self, node: Any, given: list[Any]) -> str:
        """A symbol or an accent. An unknown command is left in view, unless it only wraps the group after it."""
        if self.symbols.latex_context.get_macro_spec(node.macroname) and (not given or len(node.macroname) == 1):
            return str(self.symbols.node_to_text(node)) + (node.macro_post_space or "")
        if given:
            return str(node.latex_verbatim())
        following = node.parsing_state.s[node.pos + node.len :][:1]
        return "" if following == "{" else f"\\{node.macroname} "

    def _bookkeeping(self, name: str, raw: list[str]) -> bool:
        """Carry out a command that prints nothing; False if `name` is none."""
        counter, value = ["", *raw][-2].strip(), raw[-1].strip()
        if name == "label":
            self.targets[value] = self.current
        elif name == "ContinuedFloat" and self.floats:
            self.counters.values[self.floats[-1][0]] -= 1
        elif name == "appendix":
            self.counters.start_appendix()
        elif name in ("numberwithin", "counterwithin"):
            self.counters.number_within(counter, value)
        elif name in ("setcounter", "addtocounter"):
            if re.fullmatch(r"-?[0-9]{1,6}", value):
                self.counters.values[counter] = int(value) + self.counters.values[counter] * (name == "addtocounter")
        elif name == "renewcommand":
            self.counters.formats[counter.removeprefix("\\the")] = value
        else:
            return False
        return True

    def _heading(self, level: str, starred: bool, nodes: list[Any]) -> str:
        if starred or level not in vocabulary.SECTIONS:
            return f"\n\n{self._text(nodes)}\n"
        number = self.counters.step(level)
        self.current = ("Section", number)
        heading = " ".join(f"{number} {self._text(nodes)}".split())
        self.anchors.append(Anchor(id=f"sec-{number}", text=heading))
        return f"\n\n{heading}\n\n"

    def _caption(self, kind: str, text: str) -> str:
        if kind not in _KINDS:
            return f"\n{text}\n"
        self.current = (kind.title(), self.counters.step(kind))
        caption = f"{' '.join(self.current)}: {text}"
        source = self.floats[-1][1] if self.floats and kind != "figure" else ""
        self.anchors.append(labels.anchor_for(_KINDS[kind], self.current[1], caption, source))
        self.parts.append(self.anchors[-1].id)
        return f"\n{caption}\n"


def _inside(node: Any) -> str:
    """An argument's source without its braces."""
    text = str(node.latex_verbatim()) if node else ""
    return text[1:-1] if isinstance(node, latexwalker.LatexGroupNode) else text


def _whole_command(text: str, name: re.Match[str]) -> str:
    end = macros.option(text, name.end())[1]
    for _ in range(1 if name[0].startswith(("\\title", "\\author")) else 2):
        end = macros.argument(text, end)[1]
    return text[name.start() : end]
