"""The manuscript's parts: its title, its abstract and its body."""

from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode

from research_swarm.contracts.errors import Refusal
from research_swarm.report import links, markup, page
from research_swarm.report.exhibits.gallery import plots
from research_swarm.report.sources import Sources

_SHAPE = "Start the manuscript with `# Title`, then the abstract, then sections under `##` headings."


class Manuscript:
    def __init__(self, text: str, sources: Sources) -> None:
        self.added = sources.gallery.added_to(text)
        self.sources = sources.cited_in(" ".join([text, *(f"\n\n[@{one.hypothesis.cited}]" for one in self.added)]))
        tokens = markup.parser().parse(page.printable(text))
        nodes = SyntaxTreeNode(tokens).children
        blocks = [node for node in nodes[1:] if not (node.type == "heading" and _says(node, "abstract"))]
        first = next((place for place, node in enumerate(blocks) if node.type == "heading"), 0)
        if not first or nodes[0].tag != "h1":
            raise Refusal(_SHAPE)
        self.title, self.abstract, self.body = nodes[0], blocks[:first], blocks[first:]
        headings = [node for node in self.body if node.type == "heading"]
        if any(_says(node, "references", "bibliography") for node in headings):
            raise Refusal("Remove the section of references. The engine lists what you cite.")
        self.top = min(int(node.tag[1]) for node in headings)
        found = list(markup.walk(tokens))
        self.formulas = [links.formula(t.content, self.sources)[0] for t in found if t.type in markup.MATHS]
        names = dict.fromkeys(unquote(str(token.attrs["src"])) for token in found if token.type == "image")
        self.saved = {name: sources.figure(name) for name in names}
        """The figures that are files of the run: name to path under the workspace."""
        exhibits = [*sources.gallery.asked_in(text).values(), *(one.exhibit for one in self.added)]
        self.plots = list(plots(exhibits))
        paths = dict.fromkeys([*self.saved.values(), *(plot.path for plot in self.plots)])
        self.figures = {path: f"figure-{number}" for number, path in enumerate(paths, 1)}
        """Path to the stem of its copy, since a path may hold anything."""


def _says(heading: SyntaxTreeNode, *words: str) -> bool:
    return heading.children[0].content.strip().lower() in words
