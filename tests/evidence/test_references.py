import json

import bibtexparser
import pytest

from research_swarm.contracts.errors import Refusal
from research_swarm.evidence import Reference, bibtex, check_reference
from tests.evidence.replies import CROSSREF, OPENALEX, crossref, page
from tests.papers.loopback import atom

CITED = {"key": "k", "title": "Counting distinct things: a survey", "authors": ["Alpha Example"], "year": 2019}


def check(store=None, **changes):
    return check_reference(Reference(**CITED | changes), store)


@pytest.fixture
def listed(server):
    server.routes["/crossref/works"] = crossref(CROSSREF | {"title": ["Not Counting Distinct Things"]}, CROSSREF)
    server.routes["/crossref/works/10.1000/sketch"] = (200, json.dumps({"message": CROSSREF}))
    server.routes["/openalex/works/https://doi.org/10.5000/other"] = (200, json.dumps(OPENALEX))


@pytest.mark.parametrize(
    "changes",
    [{}, {"title": "Counting Distinct Things"}, {"year": 2020}, {"authors": ["Example, A.", "van Sample B"]},
     {"authors": ["Example et al."]}, {"doi": "https://doi.org/10.1000/SKETCH"}],
)  # fmt: skip
def test_a_real_work_is_verified_however_it_is_spelt(listed, changes):
    result = check(**changes, venue="An invented venue")
    assert (result.status, result.by) == ("verified", "Crossref")
    assert (result.record.venue, result.record.authors) == ("Tests & Trials", ["Alpha Exämple", "Beta van Sample"])


@pytest.mark.parametrize(
    ("changes", "detail"),
    [
        ({"title": "Counting Things"}, "No catalogue lists that title"),
        ({"year": 2018}, "the year 2019"),
        ({"year": None}, "the year 2019"),
        ({"authors": []}, "the authors Alpha"),
        ({"authors": ["Omega Example"]}, "the authors Alpha"),
        ({"authors": ["Alpha Example", "Omega Nobody"]}, "the authors Alpha"),
        ({"doi": "10.5000/other"}, "the title 'Another Work'"),
        ({"doi": "10.5000/none"}, "No catalogue lists 10.5000/none"),
        ({"arxiv_id": "2301.07041"}, "No catalogue lists 2301.07041"),
        ({"arxiv_id": "soon"}, "malformed"),
    ],
)
def test_a_wrong_reference_is_not_found_and_says_what_differs(listed, changes, detail):
    result = check(**changes)
    assert result.status == "not found" and detail in result.detail and result.record is None


def test_an_outage_passes_to_the_next_catalogue_and_is_never_not_found(server):
    server.routes["/crossref/works"] = (429, "")
    assert (check().status, check().detail) == ("could not check", "Crossref could not be asked: HTTP 429.")
    server.routes["/arxiv/api/query"] = (200, atom(("1901.00001v1", CITED["title"], "Alpha Example", 2019)))
    assert (check().by, check().record.arxiv_id) == ("arXiv", "1901.00001")


def test_a_stored_source_verifies_itself_and_not_what_it_mentions(server, store):
    server.routes["/post"] = page("A Post", f"We like {CITED['title']}, by Alpha Example in 2019. " * 6)
    store.fetch(f"{server.url}/post")
    assert check(store, title="A post", year=2022).by == "S1"
    assert check(store, title="A post").status == check(store).status == "not found"


def test_a_users_file_verifies_what_its_opening_prints(store, tmp_path):
    (tmp_path / "memo.md").write_text("# A Memo\n\nAlpha Example, May 2019\n")
    store.add([tmp_path / "memo.md"])
    assert check(store, title="A Memo").status == "verified"
    assert check(store, title="A Memo", authors=["Omega Nobody"]).status == "not found"


def test_bibtex_keeps_hostile_text_as_text():
    title = "50% of R&D } \\input{x} @misc{y,"
    reference = Reference(key="a", title=title, authors=["Food and Drug Office", "A. B"], url="https://x.test/{a b}")
    library = bibtexparser.parse_string(bibtex([reference, Reference(**CITED, venue="Some Conference")]))
    first, second = library.entries
    assert not library.failed_blocks and (second.entry_type, second["booktitle"]) == (
        "inproceedings",
        "Some Conference",
    )
    assert first["title"].startswith(r"{50\% of R\&D \textbraceright{} \textbackslash{}input")
    assert (first["author"], first["url"]) == ("{Food and Drug Office} and A. B", "https://x.test/%7Ba%20b%7D")
    with pytest.raises(Refusal, match="Two references"):
        bibtex([reference, reference.model_copy(update={"key": "A"})])


def test_while_arxiv_throttles_openalex_can_verify_its_paper_but_not_deny_it(server):
    server.routes["/arxiv/api/query"] = (406, "")
    server.routes["/openalex/works/https://doi.org/10.48550/arxiv.2101.00001"] = (200, json.dumps(OPENALEX))
    cited = {"title": "Another Work", "authors": ["Gamma Placeholder"], "arxiv_id": "2101.00001v2"}

    assert check(**cited, year=2021).by == "OpenAlex"
    assert check(**cited, year=2020).status == "could not check"
