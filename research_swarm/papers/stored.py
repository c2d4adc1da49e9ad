"""A paper's folder: writing it, loading it, and telling a reader what is in it."""

import json
import re
from pathlib import Path

from research_swarm.contracts.paper import Anchor, Paper
from research_swarm.papers import labels

# The agents' Read tool stops at 25,000 tokens or 2,000 lines, and cuts lines at 2,000 characters.
PART_TOKENS = 18_000
_PART_LINES = 1800
_LINE = re.compile(r"(?s).{1,900}\Z|.{0,899}\s|.{900}")


def write(reading: labels.Reading, folder: Path) -> Paper:
    """Store the text beside the images that are already in `folder`. The paper has no name yet."""
    pages = [f"=== page {number} ===\n{page}" for number, page in enumerate(reading.pages, 1)]
    parts = split(reading.source_text or "\n\n".join(pages))
    (folder / "text.txt").write_text("".join(parts), "utf-8")
    names = [f"parts/{number:02}.txt" for number in range(1, len(parts) + 1)] if len(parts) > 1 else ["text.txt"]
    for name, part in zip(names, parts, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(part, "utf-8")
    texts = (reading.quotable or reading.pages) + [reading.source_text] * bool(reading.source_text)
    (folder / "pages.json").write_text(json.dumps(texts, ensure_ascii=False), "utf-8")
    for anchor in reading.anchors:
        if table := reading.tables.get(anchor.id):
            anchor.cells, anchor.doubt = f"cells/{anchor.id}.csv", table.doubt
            table.save(folder / anchor.cells)
    doubts = [
        f"The cells of {a.id} are in doubt, since {a.doubt}. Read it as printed." for a in reading.anchors if a.doubt
    ]
    paper = Paper(
        id="",
        source="",
        title=reading.title,
        authors=reading.authors,
        year=reading.year,
        pages=len(reading.pages),
        parts=names,
        page_images=reading.page_images,
        pages_without_text=reading.pages_without_text,
        anchors=reading.anchors,
        notices=[*reading.notices, *labels.gaps(reading.anchors), *doubts],
    )
    save(paper, folder)
    return paper


def _tokens(line: str) -> float:
    """A generous estimate: digits, symbols and other scripts cost far more than English letters."""
    data = line.encode()
    letters = len(data) - len(data.translate(None, b"abcdefghijklmnopqrstuvwxyz "))
    return 5 + 0.3 * letters + 0.8 * (len(data) - letters)


def split(text: str) -> list[str]:
    """A text in parts that one read can hold, broken before a page where one starts near the end of a part."""
    parts: list[list[str]] = [[]]
    used = 0.0
    for line in (piece for whole in text.split("\n") for piece in _LINE.findall(whole) or [""]):
        cost = _tokens(line)
        room = 0.85 * PART_TOKENS if line.startswith("=== page ") else PART_TOKENS
        if used + cost > room or len(parts[-1]) >= _PART_LINES:
            parts.append([])
            used = 0.0
        parts[-1].append(line)
        used += cost
    return ["\n".join(part) + "\n" for part in parts]


def save(paper: Paper, folder: Path) -> None:
    """Write `paper.json`."""
    (folder / "paper.json").write_text(paper.model_dump_json(indent=1), "utf-8")


def load(folder: Path) -> Paper:
    """Read `paper.json`."""
    return Paper.model_validate_json((folder / "paper.json").read_bytes())


def load_papers(folder: Path) -> dict[str, Paper]:
    """The papers under `folder` by id; none if it is missing."""
    found = sorted(path.parent for path in folder.glob("*/paper.json") if not path.parent.name.startswith("."))
    return {paper.id: paper for paper in map(load, found)}


def page_texts(paper_folder: Path) -> list[str]:
    """One string a page, without markers, running heads and page numbers, and with hyphenated words joined.

    A LaTeX or text paper is one page. An arXiv paper that came as both PDF and LaTeX has one more string after
    its last page: the text from LaTeX, which is what its readers are given.
    """
    return [str(page) for page in json.loads((paper_folder / "pages.json").read_bytes())]


def describe(paper: Paper) -> str:
    """What a reader needs to know of a paper, with paths relative to the workspace."""
    root = f"papers/{paper.id}"
    lines = [f"Paper {paper.id}: {paper.title}"]
    if len(paper.pages_without_text) < paper.pages:
        lines.append("Read the whole text, in this order: " + ", ".join(f"{root}/{part}" for part in paper.parts))
    if paper.page_images:
        lines.append(
            f"Page images: {root}/{paper.page_images[0]} to {root}/{paper.page_images[-1]}, "
            f"cited as {paper.id}#page-1 to {paper.id}#page-{paper.pages}."
        )
    lines += [f"Notice: {notice}" for notice in paper.notices]
    if any(anchor.image for anchor in paper.anchors):
        lines.append("Text from a PDF garbles mathematics and tables without a sign, so read those from the images.")
    if paper.anchors:
        lines.append(f"Anchors, cited as {paper.id}#{paper.anchors[0].id}:")
    return "\n".join([*lines, *(_describe_anchor(anchor, root) for anchor in paper.anchors)])


def _describe_anchor(anchor: Anchor, root: str) -> str:
    text = anchor.text or " ".join(anchor.latex.split())
    # A section's crop shows only how it opens, and would pass for the whole.
    crop = "" if anchor.id.startswith("sec-") else f", {root}/{anchor.image}"
    image = f" (page {anchor.page}{crop})" if anchor.image else ""
    cells = f" [{root}/{anchor.cells}]" if anchor.cells else ""
    return f"- {anchor.id}{image}{cells} {text[:70]}{'…' * (len(text) > 70)}".rstrip()
