"""The numbered equations and captions among a document's lines, told apart from mentions of them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from research_swarm.contracts.paper import Anchor
from research_swarm.papers import labels
from research_swarm.papers.pdf.characters import SOFT_HYPHEN
from research_swarm.papers.pdf.layout import CJK, PageLayout, follows, wordy
from research_swarm.papers.pdf.lines import Line, Page

# Some publishers' mathematics fonts extract round brackets as ð and Þ, and the equals sign as ¼.
_TAG = rf"[(（ð](?:Eq\.?)?({labels.EQUATION_NUMBER})[)）Þ]"
_SQUARE_TAG = re.compile(r"\[([1-9]\d{0,2}[a-z]?)\]$")
_MATHS = re.compile(r"[=¼<>≤≥≈≡∼∝∈⊂⊆←→↦⇒∑∏∫∂∇≜≔⩽⩾\ufffd]|\b(?:min|max|arg ?m[ai][nx])")
CONTINUED = re.compile(r"(?i)continued|continues|\bcont(?:['’]?d|\.)|续表|[(（]续")
LEADERS = re.compile(r"(?:[.…·] ?){5,}\s*\d*$")


@dataclass(eq=False)
class Mark:
    """An anchor and the lines that print its label."""

    anchor: Anchor
    page: Page
    lines: list[Line]
    certainty: int = 0

    @property
    def kind(self) -> str:
        return self.anchor.id.partition("-")[0]


def find_marks(pages: list[Page], layout: PageLayout, whole: bool = True) -> tuple[list[Mark], list[str]]:
    """The likeliest place of each label, and notices of labels that are plainly printed twice.

    If the pages are the `whole` paper, a doubtful label must fit among the others.
    """
    candidates = [mark for page in pages for find in (_equations, _captions) for mark in find(page, layout)]
    best: dict[str, Mark] = {}
    notices = []
    for mark in sorted(candidates, key=lambda mark: (bool(CONTINUED.search(mark.anchor.text[:30])), -mark.certainty)):
        first = best.setdefault(mark.anchor.id, mark)
        if first.page is not mark.page and mark.certainty >= 2 and not CONTINUED.search(mark.anchor.text):
            pages_named = f"page {first.page.number} and again on page {mark.page.number}"
            notices.append(f"{mark.anchor.id} is printed on {pages_named}. The anchor is the first.")
    kept = [mark for mark in candidates if best[mark.anchor.id] is mark]
    return [mark for mark in kept if mark.certainty or not whole or _in_series(mark, best)], notices[:10]


def _in_series(mark: Mark, known: dict[str, Mark]) -> bool:
    """A doubtful label is believed when it starts a series or lies where its neighbour leaves room for it."""
    parts = re.fullmatch(r"(.*?)(\d+)[a-z]?", mark.anchor.id)
    if not parts:
        return False
    before, after = (known.get(f"{parts[1]}{int(parts[2]) + step}") for step in (-1, 1))
    in_order = (before or mark).page.number <= mark.page.number <= (after or mark).page.number
    return in_order and bool(before or after or parts[2] == "1")


def _equations(page: Page, layout: PageLayout) -> Iterator[Mark]:
    for line in page.lines:
        if line.upright and (found := _tag_at_right(line, page, layout) or _tag_at_left(line, page, layout)):
            yield Mark(labels.anchor_for("eq", found[0]), page, [line], found[1])


def _tag_at_right(line: Line, page: Page, layout: PageLayout) -> tuple[str, int] | None:
    if not line.gap_at_end:
        return None
    tight = line.text.replace(" ", "")
    tag = re.search(_TAG + "$", tight) or _SQUARE_TAG.search(tight)
    if not tag or re.search(_TAG + "$", tight[: tag.start()]):  # a row of them heads the columns of a table
        return None
    left, right = layout.margins(page, line)
    at_margin = line.box.right > right - 1.5 * layout.size
    apart = line.gap_at_end > 0.95 * layout.size
    maths = _maths_near(line, page, layout)
    if tag[0].startswith("["):  # more often a citation in a table
        return (tag[1], 0) if at_margin and line.gap_at_end > 2 * layout.size and _MATHS.search(tight) else None
    if apart and at_margin:
        return tag[1], 2 if maths else 0
    if layout.typewritten and "=" in tight and not wordy(line) and line.text.endswith(f" {tag[0]}"):
        return tag[1], 0
    if apart:
        return (tag[1], 0) if maths and line.box.right > (left + right) / 2 else None
    crowded = at_margin and maths and not (wordy(line) and line.box.left < left + 2 * layout.size)
    return (tag[1], 0) if crowded and line.gap_at_end > 0.2 * layout.size else None


def _tag_at_left(line: Line, page: Page, layout: PageLayout) -> tuple[str, int] | None:
    tag = re.match(_TAG, line.text)
    if not tag or abs(line.box.left - layout.margins(page, line)[0]) > 0.5 * layout.size:
        return None
    apart = line.gap_at_start > 1.5 * layout.size or tag[0] == line.text
    listed = wordy(line) and line.gap_at_start < 3 * layout.size
    return (tag[1], 1) if apart and not listed and _maths_near(line, page, layout) else None


def _maths_near(line: Line, page: Page, layout: PageLayout) -> bool:
    left, right = layout.margins(page, line)
    return any(
        abs(other.box.middle - line.box.middle) < 3 * layout.size
        and (other is line or not other.prose)
        and left - layout.size < other.box.right
        and other.box.left < right
        and _MATHS.search(other.text)
        for other in page.lines
    )


def _captions(page: Page, layout: PageLayout) -> Iterator[Mark]:
    for index, line in enumerate(page.lines):
        match = labels.CAPTION.match(unicodedata.normalize("NFKC", line.text))
        if not match or not labels.reads_as_caption(match) or LEADERS.search(line.text):
            continue
        before = page.lines[index - 1] if index else None
        styled = line.font != layout.font or abs(line.size - layout.size) > 0.3
        if before and before.prose and _runs_on(before, line, layout.margins(page, before)):
            continue
        # Chinese has no capitals to tell a caption from a sentence that starts with its label.
        sentence = re.match(rf"[{CJK}]", match["rest"]) and (line.prose or line.text.endswith(("。", ".", ":", "：")))
        if not match["mark"] and (sentence or (not styled and line.prose)):
            continue
        lines = _caption_lines(page, index, layout)
        text = " ".join(line.written for line in lines).replace(f"{SOFT_HYPHEN} ", "").replace(SOFT_HYPHEN, "-")
        certain = match["mark"] in (":", "|") or (styled and not match["rest"].islower())
        yield Mark(labels.caption_anchor(match, text[:500]), page, lines, 2 if certain else int(bool(match["rest"])))


def _runs_on(before: Line, line: Line, margins: tuple[float, float]) -> bool:
    """Whether a label starts its line only because a sentence broke there."""
    if before.text.endswith((".", "。", ":")) or abs(line.size - before.size) > 0.3 or line.font != before.last_font:
        return False
    full = before.box.right > 0.2 * margins[0] + 0.8 * margins[1]
    return follows(before, line) or (full and 0 < line.box.middle - before.box.middle < 2.3 * line.size)


def _caption_lines(page: Page, index: int, layout: PageLayout) -> list[Line]:
    lines = [page.lines[index]]
    left, right = layout.margins(page, lines[0])
    for line in page.lines[index + 1 : index + 25]:
        last = lines[-1]
        wraps = last.box.width > 0.4 * (right - left) and last.box.right > lines[0].box.right - 6 * last.size
        wraps = wraps and (last.box.right > right - 8 * last.size or abs(line.box.left - last.box.left) < 2)
        label_alone = len(lines) == 1 and len(last.text) < 14
        if not (wraps or label_alone) or not follows(last, line) or line.widest_gap > 1.5 * line.size:
            break
        lines.append(line)
    return lines
