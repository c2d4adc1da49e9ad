"""The catalogues of scholarly works: arXiv, Crossref and OpenAlex. Each returns leads or raises Unavailable."""

import re
import threading
from typing import Any
from urllib.parse import quote, unquote

from research_swarm.contracts.errors import UserError
from research_swarm.evidence.records import Lead
from research_swarm.evidence.services import ask, expecting_its_format, plain, setting
from research_swarm.papers import arxiv
from research_swarm.papers.arxiv_ids import parse_id, unversioned
from research_swarm.papers.web import Unavailable

NAMES = ("arXiv", "Crossref", "OpenAlex")
_ARXIV_IN_OPENALEX = "S4306400194"
_ONE_CONNECTION = threading.Lock()
"""Crossref allows no more to a client without a contact address."""


def parse_doi(text: str) -> str:
    """The DOI in a bare, prefixed or linked form, in lower case; empty if there is none."""
    match = re.fullmatch(r"(?i)(?:(?:https?://)?(?:dx\.)?doi\.org/|doi:\s*)?(10\.\d{4,9}/\S+)", unquote(text).strip())
    return match[1].lower() if match and "/../" not in match[1] else ""


def _words(text: str) -> str:
    """Without the punctuation and capitals that a catalogue would take for operators."""
    return " ".join(re.findall(arxiv.WORD, text.lower().replace("’", "'")))[:500]


def search_arxiv(query: str, count: int) -> list[Lead]:
    """Plain words, or arXiv's own syntax."""
    try:
        return [_from_arxiv(entry) for entry in arxiv.search(query, count)]
    except UserError as error:
        raise Unavailable(str(error)) from error


def arxiv_by_title(title: str) -> list[Lead]:
    """Papers whose title holds this one."""
    return search_arxiv(f'ti:"{_words(title)}"', 20)


def arxiv_by_id(arxiv_id: str) -> list[Lead]:
    """The paper of that id, if there is one."""
    try:
        return [_from_arxiv(entry) for entry in arxiv.lookup([arxiv_id]).values()]
    except UserError as error:
        raise Unavailable(str(error)) from error


def _from_arxiv(entry: arxiv.ArxivEntry) -> Lead:
    bare = unversioned(entry.id)
    return Lead(
        service="arXiv",
        title=entry.title,
        url=f"https://arxiv.org/abs/{bare}",
        snippet=entry.abstract,
        authors=entry.authors,
        year=entry.year,
        other_years=[entry.revised] if entry.revised else [],
        arxiv_id=bare,
    )


@expecting_its_format()
def search_crossref(query: str, count: int) -> list[Lead]:
    """Words from a title, its authors or a whole citation."""
    items = _crossref("works", {"query.bibliographic": query[:500], "rows": count})["message"]["items"]
    return [_from_crossref(item) for item in items if item.get("title")]


@expecting_its_format()
def crossref_by_doi(doi: str) -> list[Lead]:
    """The work of that DOI, if Crossref registered it."""
    answer = _crossref(f"works/{quote(doi)}", {}, may_be_absent=True)
    return [_from_crossref(answer["message"])] if answer else []


def _crossref(path: str, params: dict[str, Any], may_be_absent: bool = False) -> Any:
    contact = {"mailto": address} if (address := setting("CROSSREF_MAILTO")) else {}
    with _ONE_CONNECTION:
        base = setting("CROSSREF_BASE_URL", "https://api.crossref.org")
        return ask("GET", f"{base}/{path}", params=params | contact, may_be_absent=may_be_absent)


def _from_crossref(work: dict[str, Any]) -> Lead:
    dates = (work.get(name, {}).get("date-parts") or [[]] for name in ("issued", "published-print", "published-online"))
    years = [date[0][0] for date in dates if date[0] and date[0][0]]
    people = work.get("author") or work.get("editor") or []
    return Lead(
        service="Crossref",
        title=plain(": ".join([*(work.get("title") or [])[:1], *(work.get("subtitle") or [])[:1]])),
        url=f"https://doi.org/{quote(work['DOI'])}",
        snippet=plain(work.get("abstract")),
        authors=[plain(p.get("name") or f"{p.get('given', '')} {p.get('family', '')}") for p in people],
        year=years[0] if years else None,
        other_years=years[1:],
        venue=plain((work.get("container-title") or [""])[0]),
        doi=work["DOI"].lower(),
    )


@expecting_its_format()
def search_openalex(query: str, count: int) -> list[Lead]:
    """Words from anywhere in a work."""
    return [*map(_from_openalex, _openalex("works", {"search": _words(query), "per-page": count})["results"])]


@expecting_its_format()
def search_arxiv_in_openalex(query: str, count: int) -> list[Lead]:
    """The papers on arXiv that OpenAlex finds for a query in plain words or in arXiv's syntax."""
    words = _words(re.sub(r"\b(?:cat:\S+|[a-z]+:|AND(?:NOT)?\b|OR\b)", " ", query))
    answer = _openalex(
        "works", {"search": words, "filter": f"locations.source.id:{_ARXIV_IN_OPENALEX}", "per-page": count}
    )
    return [lead for lead in map(_from_openalex, answer["results"]) if lead.arxiv_id]


@expecting_its_format()
def openalex_by_title(title: str) -> list[Lead]:
    """Works whose title holds these words."""
    answer = _openalex("works", {"filter": f"title.search:{_words(title)}", "per-page": 20})
    return [*map(_from_openalex, answer["results"])]


@expecting_its_format()
def openalex_by_doi(doi: str) -> list[Lead]:
    """The work of that DOI, whoever registered it."""
    answer = _openalex(f"works/https://doi.org/{quote(doi)}", {}, may_be_absent=True)
    return [_from_openalex(answer)] if answer else []


def _openalex(path: str, params: dict[str, Any], may_be_absent: bool = False) -> Any:
    key = {"api_key": value} if (value := setting("OPENALEX_API_KEY")) else {}
    base = setting("OPENALEX_BASE_URL", "https://api.openalex.org")
    advice = {429: "its daily allowance is spent" + ("" if key else ", and a free OPENALEX_API_KEY raises it")}
    return ask("GET", f"{base}/{path}", params=params | key, may_be_absent=may_be_absent, advice=advice)


def _from_openalex(work: dict[str, Any]) -> Lead:
    places = (work.get("abstract_inverted_index") or {}).items()
    primary, open_copy = work.get("primary_location") or {}, work.get("best_oa_location") or {}
    doi = parse_doi(work.get("doi") or "")
    url = open_copy.get("pdf_url") or work.get("doi") or primary.get("landing_page_url") or work["id"]
    copies = [url, doi, *(copy.get("landing_page_url") or "" for copy in work.get("locations") or [])]
    return Lead(
        service="OpenAlex",
        title=plain(work.get("title") or work.get("display_name")),
        url=url,
        snippet=plain(" ".join(word for _, word in sorted((n, word) for word, ns in places for n in ns))),
        authors=[plain(entry["author"].get("display_name")) for entry in work.get("authorships") or []],
        year=work.get("publication_year"),
        venue=plain((primary.get("source") or {}).get("display_name")),
        doi=doi,
        arxiv_id=unversioned(next(filter(None, map(parse_id, copies)), "")),
    )
