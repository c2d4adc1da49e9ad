"""Searching, in which a service that fails costs a note and never the search."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, zip_longest

from research_swarm.contracts.errors import Refusal
from research_swarm.evidence import catalogues, engines
from research_swarm.evidence.records import Found, Lead
from research_swarm.papers import tools
from research_swarm.papers.arxiv_ids import parse_id, unversioned
from research_swarm.papers.web import Unavailable

MAX_RESULTS = 25


def search(query: str, max_results: int = 10) -> Found:
    """Leads from the web and the catalogues in turn, without repeats. Refusal only for a bad query or count."""
    with ThreadPoolExecutor(2) as pool:
        return _merged(
            list(pool.map(lambda run: run(query, max_results), (search_web, search_catalogues))), max_results
        )


def search_web(query: str, max_results: int = 10) -> Found:
    """Leads from the first of Tavily, SearXNG and ddgs that is set up and has any."""
    _check(query, max_results)
    if not (available := engines.configured()):
        fix = "Set TAVILY_API_KEY or SEARXNG_BASE_URL, or install the search extra."
        return Found(notes=[f"No web search is set up. {fix}"])
    tried = []
    for name, service in available.items():
        tried.append(_try(name, service, query, max_results))
        if tried[-1].leads:
            break
    return _merged(tried, max_results)


def search_catalogues(query: str, max_results: int = 10) -> Found:
    """Scholarly works from arXiv, OpenAlex and Crossref in turn. A few keywords find more than a sentence does."""
    _check(query, max_results)
    services = {
        "arXiv": catalogues.search_arxiv,
        "OpenAlex": catalogues.search_openalex,
        "Crossref": catalogues.search_crossref,
    }
    with ThreadPoolExecutor(len(services)) as pool:
        return _merged(
            list(pool.map(lambda name: _try(name, services[name], query, max_results), services)), max_results
        )


def search_papers(query: str, max_results: int) -> str:
    """Papers on arXiv, as text for a model. While arXiv does not answer, they are looked for in OpenAlex."""
    try:
        return tools.search_papers(query, max_results)
    except Refusal as refusal:
        if not isinstance(outage := refusal.__cause__, Unavailable) or "refused the query" in str(outage):
            raise
        found = _try("OpenAlex", catalogues.search_arxiv_in_openalex, query, max_results)
        if not found.answered:
            raise
    found.leads = [lead.model_copy(update={"title": f"{lead.arxiv_id}: {lead.title}"}) for lead in found.leads]
    found.notes.append(f"OpenAlex was searched in place of arXiv: {outage}.")
    return found.describe()


def _check(query: str, max_results: int) -> None:
    if not re.search(r"\w", query):
        raise Refusal("The query holds no words. Give a few words on the topic.")
    if not 1 <= max_results <= MAX_RESULTS:
        raise Refusal(f"max_results must be from 1 to {MAX_RESULTS}.")


def _try(name: str, service: engines.Service, query: str, count: int) -> Found:
    try:
        return Found(leads=service(query, count), answered=[name])
    except Unavailable as error:
        return Found(notes=[f"{name} could not be searched: {error}."])


def _merged(results: list[Found], count: int) -> Found:
    leads: list[Lead] = []
    seen: set[str] = set()
    for lead in filter(None, chain(*zip_longest(*(result.leads for result in results)))):
        work = re.sub(r"\W", "", f"{lead.title}{lead.authors[0].split()[-1:]}".lower()) if lead.authors else ""
        names = {lead.url, lead.doi, lead.arxiv_id, unversioned(parse_id(lead.url) or ""), work} - {""}
        if not names & seen:
            leads.append(lead)
        seen |= names
    return Found(
        leads=leads[:count],
        answered=[name for result in results for name in result.answered],
        notes=[note for result in results for note in result.notes],
    )
