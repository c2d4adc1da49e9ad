import gzip
import time
from itertools import pairwise

import pytest

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.papers import arxiv, find_papers, ingest, load_papers, page_texts, tools, web
from tests.papers.loopback import atom, tarball

ID = "2301.07041"
ENTRY = (f"{ID}v2", "Listed\n  Title", "Example Group", 2023)
TEX = r"""\documentclass{article}\title{Source Title}
\begin{document}From source.\begin{equation}e=mc^2\end{equation}\end{document}"""


@pytest.fixture(scope="module")
def pdf(typeset):
    return typeset(
        '#set page(width: 20cm, height: 4cm)\n#set math.equation(numbering: "(1)")\nFrom print.\n$ e = m c^2 $'
    )


@pytest.fixture
def routes(server, pdf):
    server.routes |= {
        "/api/query": (200, atom(ENTRY)),
        f"/pdf/{ID}": (200, pdf),
        f"/src/{ID}": (200, tarball({"main.tex": TEX})),
    }
    return server.routes


@pytest.fixture
def take(tmp_path):
    return lambda *ids, into="papers": ingest(find_papers(ids, tmp_path), tmp_path / into)[0]


def test_formulas_come_from_source_and_images_from_the_pdf_once(routes, server, take, tmp_path):
    paper = take(f"https://arxiv.org/abs/{ID}")
    assert (paper.id, paper.title, paper.authors, paper.year) == (ID, "Listed Title", ["Example Group"], 2023)
    assert (paper.find("eq-1").latex, paper.find("eq-1").image) == ("e=mc^2", "crops/eq-1.png")
    printed, source = page_texts(tmp_path / "papers" / ID)
    assert "From print." in printed and source in (tmp_path / "papers" / ID / "text.txt").read_text()
    assert take(ID, into="again") == paper and len(server.requests) == 3


@pytest.mark.parametrize("form", ["gzip", "pdf", "private", "html", "outage"])
def test_each_form_of_source(routes, take, pdf, form):
    routes[f"/src/{ID}"] = {
        "gzip": (200, gzip.compress(TEX.encode())),
        "pdf": (200, pdf),
        "private": (403, ""),
        "html": (200, tarball({"index.html": "<p>"})),
        "outage": (503, ""),
    }[form]
    anchor = take(ID).find("eq-1")
    assert anchor.image and anchor.latex == ("e=mc^2" if form == "gzip" else "")


def test_an_old_id_is_one_folder(routes, take, pdf):
    routes |= {
        "/api/query": (200, atom(("hep-th/9901001v1", "Old", "A Group", 1999))),
        "/pdf/hep-th/9901001": (200, pdf),
    }
    paper = take("hep-th/9901001")
    assert (paper.id, paper.source, paper.title) == ("hep-th-9901001", "hep-th/9901001", "Old")


def test_unknown_and_withdrawn_ids_are_named(routes, take):
    with pytest.raises(UserError, match=r"does not know 2301\.99999\. "):
        take(ID, "2301.99999")
    del routes[f"/pdf/{ID}"], routes[f"/src/{ID}"]
    with pytest.raises(UserError, match=f"withdrawn.*{ID}v1"):
        take(ID)


@pytest.mark.parametrize(("reply", "tries"), [((503, ""), 3), ((200, "<html>Back soon</html>"), 1)])
def test_a_metadata_outage_does_not_stop_a_download(routes, server, take, reply, tries):
    routes["/api/query"] = reply
    paper = take(ID)
    assert paper.title == "Source Title" and "metadata was not available" in paper.notices[0]
    assert [request.path for request in server.requests].count("/api/query") == tries


def test_requests_keep_the_pace_and_are_retried(routes, server, take, monkeypatch):
    monkeypatch.setattr(arxiv, "PACE_S", 0.15)
    routes[f"/pdf/{ID}"] = [(429, "Rate exceeded."), routes[f"/pdf/{ID}"]]
    assert take(ID).page_images
    gaps = [after.time - before.time for before, after in pairwise(server.requests)]
    assert len(gaps) == 3 and min(gaps) > 0.13


@pytest.mark.parametrize(("reply", "tries"), [((406, ""), 3), ((429, ""), 3), ((503, "", {"Retry-After": "90"}), 1)])
def test_after_throttling_arxiv_is_left_alone_for_a_while(routes, server, take, monkeypatch, reply, tries):
    answer, routes["/api/query"] = routes["/api/query"], reply
    for _ in range(2):
        with pytest.raises(web.Unavailable, match=r"throttled this machine.* not asked again before \d\d:\d\d"):
            arxiv.search("sketch", 5)
    assert take(ID).title == "Source Title"
    assert [request.path for request in server.requests].count("/api/query") == tries

    routes["/api/query"], later = answer, time.time() + arxiv.COOL_DOWN_S
    monkeypatch.setattr(time, "time", lambda: later)
    assert len(arxiv.search("sketch", 5)) == 1


def test_a_refusal_stops_the_client_and_a_web_page_is_not_kept(routes, server, take, pdf):
    routes[f"/pdf/{ID}"] = [(403, ""), (200, "<html>Are you human?</html>"), (200, pdf)]
    del routes[f"/src/{ID}"]
    with pytest.raises(UserError, match="HTTP 403"):
        take(ID)
    assert server.requests[-1].path == f"/pdf/{ID}"
    with pytest.raises(UserError, match="web page"):
        take(ID)
    assert take(ID).page_images


def test_a_trickle_and_a_flood_are_cut_off(server):
    server.routes["/slow"] = (200, (time.sleep(0.05) or b"x" for _ in range(2000)))
    server.routes["/large"] = (200, gzip.compress(bytes(3 << 20)), {"Content-Encoding": "gzip"})
    with pytest.raises(web.Unavailable, match="too long"):
        web.send("GET", f"{server.url}/slow", limit=1 << 20, seconds=0.3)
    with pytest.raises(web.Unavailable, match="limit of 1 MB"):
        web.send("GET", f"{server.url}/large", limit=1 << 20, seconds=20)


def test_the_tools_search_download_and_read(routes, server, tmp_path):
    assert tools.search_papers('the "fast sketch" & counting', 5).startswith(
        f"{ID}v2: Listed Title (Example Group, 2023)"
    )
    assert server.requests[0].query["search_query"] == 'all:"fast sketch" AND all:counting'
    into = tmp_path / "papers"
    assert f"papers/{ID}/text.txt" in tools.download_paper(f"arXiv:{ID}", into)
    tools.download_paper(f"{ID}v2", into)
    assert list(load_papers(into)) == [ID]
    assert "$$ e=mc^2 $$ (1)" in tools.read_paper(f"{ID}v2", 1, into)
    for call, cause in [
        (lambda: tools.read_paper(ID, 2, into), "from 1 to 1"),
        (lambda: tools.read_paper("../x", 1, into), "download_paper first"),
        (lambda: tools.download_paper(str(tmp_path), into), "not an arXiv id"),
        (lambda: tools.download_paper("2301.99999", into), "does not know"),
        (lambda: tools.search_papers(" ", 5), "empty"),
    ]:
        with pytest.raises(Refusal, match=cause):
            call()


def test_a_refused_query_says_why(routes):
    entry = "<entry><id>https://arxiv.org/api/errors#bad</id><title>Error</title><summary>bad field</summary></entry>"
    routes["/api/query"] = (400, atom().replace("</feed>", f"{entry}</feed>"))
    with pytest.raises(Refusal, match="bad field"):
        tools.search_papers("ti:x AND", 5)
