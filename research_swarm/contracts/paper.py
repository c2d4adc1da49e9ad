"""A paper as the engine stores it: `papers/<id>/paper.json`. Paths are relative to that folder."""

from pydantic import BaseModel


class Anchor(BaseModel):
    """An addressable part of a paper."""

    id: str
    """`eq-3`, `alg-1`, `table-2`, `fig-4` or `sec-3.2`. Pages are addressable without being listed."""
    page: int | None = None
    image: str | None = None
    """A crop of the printed page."""
    text: str = ""
    """The caption or heading."""
    printed: str = ""
    """The number as printed, where the id spells it otherwise: `II` for `table-2`."""
    latex: str = ""
    """The source, where the paper came as LaTeX."""
    cells: str | None = None
    """A table as a CSV file, whose first row holds the labels of its columns."""
    doubt: str = ""
    """Why the cells may not be in the rows and columns in which they are printed."""


class Paper(BaseModel):
    id: str
    title: str
    source: str
    """The file's name, or the arXiv id."""
    sha256: str = ""
    """The hash of what was read, which tells a paper from another of the same name."""
    authors: list[str] = []
    year: int | None = None
    pages: int
    text: str = "text.txt"
    """The whole text, with a marker before each page."""
    parts: list[str] = []
    """The same text in files small enough for one read each."""
    page_images: list[str] = []
    pages_without_text: list[int] = []
    anchors: list[Anchor] = []
    notices: list[str] = []
    """What a reader should know: a scan, a gap in the numbering."""

    def find(self, label: str) -> Anchor | None:
        """The anchor that follows `#`, pages included."""
        for page in range(1, self.pages + 1):
            if label == f"page-{page}":
                image = self.page_images[page - 1] if self.page_images else None
                return Anchor(id=label, page=page, image=image)
        for anchor in self.anchors:
            kind = anchor.id.partition("-")[0]
            if label.lower() == anchor.id.lower() or (anchor.printed and label == f"{kind}-{anchor.printed}"):
                return anchor
        return None
