"""What the evidence functions take and return. Every text in them came from outside, and is never markup."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

from research_swarm.contracts.evidence import Reference


class Lead(BaseModel):
    """A search result. It is no evidence until it is fetched."""

    title: str
    url: str
    """What to pass to `SourceStore.fetch`: an open copy where one is known."""
    service: str
    snippet: str = ""
    """A search engine's extract, or a catalogue's abstract."""
    authors: list[str] = []
    year: int | None = None
    other_years: list[int] = []
    """Where a work appeared online in one year and in print in another."""
    venue: str = ""
    doi: str = ""
    arxiv_id: str = ""


class Found(BaseModel):
    """The outcome of a search."""

    leads: list[Lead] = []
    answered: list[str] = []
    """The services that answered. If there is none, the lack of leads says nothing about the topic."""
    notes: list[str] = []
    """One sentence for each service that failed."""

    def describe(self) -> str:
        """The leads and the failures as text for a model."""
        blocks = []
        for lead in self.leads:
            authors = ", ".join(lead.authors[:6]) + " et al." * (len(lead.authors) > 6)
            facts = "; ".join(str(fact) for fact in (authors, lead.year, lead.venue, lead.doi) if fact)
            blocks.append("\n".join(filter(None, (lead.title, lead.url, facts, lead.snippet[:600]))))
        nothing = "Nothing was found. Try fewer or other words." if self.answered else "No search service answered."
        return "\n\n".join([*(blocks or [nothing]), *self.notes])


class StoredSource(BaseModel):
    """`<store>/<id>/source.json`. The text is in `text.txt` beside it."""

    id: str
    """`S1`, `S2` and so on, in the order of storing."""
    kind: Literal["web", "abstract", "file"]
    title: str
    address: str
    """The URL after redirects, or the path of a user's file from the folder that was given."""
    requested: str
    """The address as it was asked for."""
    fetched_at: AwareDatetime
    sha256: str
    """Of the bytes as they came."""
    text_sha256: str
    """Of `text.txt`."""
    parts: list[str]
    """The text in files small enough for one read each, relative to the source's folder."""
    page_starts: list[int] = []
    """For a PDF, the offset of each page in the text."""
    is_text_file: bool = False
    """Whether the text is a user's file as it was, so that its lines have the same numbers."""
    authors: list[str] = []
    year: int | None = None
    notices: list[str] = []


class ReferenceCheck(BaseModel):
    """Whether a reference is real. `not found` is to be refused, and `could not check` is to be shown."""

    key: str
    status: Literal["verified", "not found", "could not check"]
    detail: str
    """What agreed, what differs and should be changed, or which service failed."""
    by: str = ""
    """The catalogue or the id of the stored source that agreed."""
    record: Reference | None = None
    """If verified, the work as it is on record, under the same key. Print this in place of what a model wrote."""


class Passage(BaseModel):
    """A quote that bears on a request."""

    source_id: str
    quote: str
    """Exactly `text[start : start + len(quote)]`, line breaks included."""
    start: int
    score: float
