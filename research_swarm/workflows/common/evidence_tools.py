"""The tools with which agents find and fetch sources."""

from pydantic import BaseModel, Field

from research_swarm.checks.sources import store_of
from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.workflow import Tool
from research_swarm.engine.context import Context
from research_swarm.evidence import Lead, catalogues, search
from research_swarm.evidence.searching import MAX_RESULTS


class Query(BaseModel):
    query: str = Field(description="A few distinctive words")
    max_results: int = Field(default=8, ge=1, le=MAX_RESULTS)


class Address(BaseModel):
    address: str = Field(description="An http(s) URL, a DOI or an arXiv id")


def evidence_tools() -> list[Tool]:
    # Only an abstract that a catalogue itself sent may stand in for a work that cannot be fetched.
    abstracts: dict[str, Lead] = {}

    def search_sources(_: Context, given: Query) -> str:
        found = search(given.query, given.max_results)
        abstracts.update({lead.url: lead for lead in found.leads if lead.service in catalogues.NAMES and lead.snippet})
        return found.describe()

    def fetch_source(context: Context, given: Address) -> str:
        store = store_of(context.run)
        try:
            source = store.fetch(given.address)
        except Refusal:
            if given.address.strip() not in abstracts:
                raise
            source = store.keep_abstract(abstracts[given.address.strip()])
        context.run.record([f"workspace/sources/{source.id}"], only_new=True)
        return store.describe(source)

    return [
        Tool("search_sources", "Searches the web, arXiv, OpenAlex and Crossref for leads.", Query, search_sources),
        Tool("fetch_source", "Stores a source's text in sources/, so that it can be quoted.", Address, fetch_source),
    ]
