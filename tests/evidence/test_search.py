import json

import pytest

from research_swarm.contracts.errors import Refusal
from research_swarm.evidence import engines, gather, search, search_catalogues, search_web
from research_swarm.evidence.searching import search_papers
from tests.evidence.replies import CROSSREF, OPENALEX, crossref, page, results
from tests.papers.loopback import atom

HIT = {"title": "A page", "url": "https://example.org/a", "content": "Some words."}


@pytest.fixture
def web(server, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "made-up-key")
    monkeypatch.setenv("SEARXNG_BASE_URL", f"{server.url}/searx")
    server.routes |= {"/tavily/search": results(HIT, HIT | {"url": "javascript:x"}), "/searx/search": results(HIT)}
    return server.routes


def test_tavily_comes_first(web, server):
    found = search_web("sketches", 3)
    assert [(lead.service, lead.url, lead.snippet) for lead in found.leads] == [("Tavily", HIT["url"], "Some words.")]
    (request,) = server.requests
    assert (request.method, request.headers["Authorization"]) == ("POST", "Bearer made-up-key")
    assert json.loads(request.body) == {"query": "sketches", "max_results": 3}


@pytest.mark.parametrize(
    ("reply", "tries"),
    [
        ((429, ""), 3),
        ((503, ""), 3),
        ((429, "", {"Retry-After": "3600"}), 1),
        ((401, ""), 1),
        ((200, "<p>"), 1),
        ((200, "[]"), 1),
    ],
)
def test_a_failure_is_retried_within_bounds_and_passes_to_the_next(web, server, reply, tries):
    web["/tavily/search"] = reply
    found = search_web("!g sketches")
    assert (found.answered, found.leads[0].service) == (["SearXNG"], "SearXNG")
    assert [request.path for request in server.requests] == ["/tavily/search"] * tries + ["/searx/search"]
    assert server.requests[-1].query == {"q": "g sketches", "format": "json"}
    assert "Tavily could not be searched" in found.describe() and "made-up-key" not in found.describe()


def test_ddgs_comes_last_and_can_be_switched_off(web, monkeypatch):
    assert list(engines.configured()) == ["Tavily", "SearXNG"]
    monkeypatch.delenv("RESEARCH_SWARM_DDGS")
    assert list(engines.configured()) == ["Tavily", "SearXNG", "ddgs"]


def test_no_answer_is_told_from_no_results(server, monkeypatch):
    assert "No web search is set up" in search_web("x").describe()
    assert "Nothing was found" in search("x").describe()
    monkeypatch.setenv("SEARXNG_BASE_URL", server.url)
    server.routes["/search"] = (403, "")
    assert "No search service answered" in (text := search_web("x").describe()) and "search.formats" in text
    with pytest.raises(Refusal, match="no words"):
        search("?")


def test_catalogues_are_merged_without_repeats(server):
    server.routes |= {
        "/arxiv/api/query": (200, atom(("2301.07041v2", "Another work", "G. Placeholder", 2021))),
        "/crossref/works": crossref(CROSSREF, {"DOI": "10.1/untitled"}),
        "/openalex/works": results(OPENALEX),
    }
    first, second = search_catalogues("count, NOT distinct?").leads
    assert (first.url, first.arxiv_id) == ("https://arxiv.org/abs/2301.07041", "2301.07041")
    assert (second.title, second.venue, second.doi) == (
        "Counting Distinct Things: A Survey",
        "Tests & Trials",
        "10.1000/sketch",
    )
    assert next(r.query["search"] for r in server.requests if "openalex" in r.path) == "count not distinct"


def test_gather_stores_pages_and_falls_back_on_abstracts(web, server, store):
    web["/tavily/search"] = results(HIT | {"url": f"{server.url}/good"}, HIT | {"url": f"{server.url}/gone"})
    web["/openalex/works"] = results(OPENALEX | {"best_oa_location": {"pdf_url": f"{server.url}/paywall"}})
    web |= {"/good": page("Good", "Sketches count things in little memory."), "/crossref/works": (500, "")}
    found = gather("What are the sketches?", store)
    texts = {source.kind: store.text(source.id) for source in store.all().values()}
    assert texts["abstract"] == "Another Work\n\nSketches count sketches." and "little memory" in texts["web"]
    assert found.notes == [
        "Crossref could not be searched: HTTP 500.",
        f"{server.url}/gone could not be fetched: HTTP 404.",
    ]


def test_searxng_with_failed_engines_has_not_answered(web, server):
    web["/tavily/search"] = (432, "")
    web["/searx/search"] = (200, json.dumps({"results": [], "unresponsive_engines": [["brave", "CAPTCHA"]]}))
    found = search_web("sketches")
    assert (found.answered, found.notes) == (
        [],
        [
            "Tavily could not be searched: HTTP 432; the account's credits are spent.",
            "SearXNG could not be searched: its engines failed (brave: CAPTCHA).",
        ],
    )


def test_openalex_s_spent_allowance_names_the_key(server):
    server.routes["/openalex/works"] = (429, "")
    assert "OPENALEX_API_KEY" in search_catalogues("sketches").describe()


def test_words_are_split_as_the_indexes_split_them(server):
    search_catalogues("Don’t trust GPT-3.5.")
    sent = {request.path: request.query for request in server.requests}
    assert sent["/arxiv/api/query"]["search_query"] == "all:Don't AND all:trust AND all:GPT AND all:3.5"
    assert sent["/openalex/works"]["search"] == "don't trust gpt 3.5"


def test_ddgs_itself_is_run_with_one_engine_on_loopback(server, monkeypatch):
    from ddgs.engines import ENGINES
    from ddgs.engines.mojeek import Mojeek

    monkeypatch.delenv("RESEARCH_SWARM_DDGS")
    monkeypatch.delenv("DDGS_PROXY", raising=False)
    monkeypatch.setitem(ENGINES, "text", {"mojeek": Mojeek})
    monkeypatch.setattr(Mojeek, "search_url", f"{server.url}/engine")
    item = "<li><h2><a href='https://example.org/a'>A page</a></h2><p class='s'>Some words.</p></li>"
    server.routes["/engine"] = [(200, f"<ul class='results'>{item}</ul>"), (403, "")]

    (lead,) = search_web("sketches").leads

    assert (lead.service, lead.url, lead.title, lead.snippet) == ("ddgs", HIT["url"], "A page", "Some words.")
    assert search_web("sketches").notes == ["ddgs could not be searched: No results found."]


def test_while_arxiv_throttles_its_papers_are_found_in_openalex(server):
    server.routes["/arxiv/api/query"] = (406, "")
    listed = OPENALEX | {
        "title": "A Preprint",
        "locations": [{"landing_page_url": "http://arxiv.org/abs/2101.00001v2"}],
    }
    server.routes["/openalex/works"] = results(OPENALEX, listed)

    text = search_papers("ti:sketch AND cat:cs.DS", 5)

    assert text.startswith("2101.00001: A Preprint") and "Another Work" not in text and "in place of arXiv" in text
    assert server.requests[-1].query["search"] == "sketch"
    server.routes["/openalex/works"] = (403, "")
    with pytest.raises(Refusal, match="throttled"):
        search_papers("sketch", 5)
