import os

import pytest
import typst

from tests.web import web


def test_no_model_ranks_quotes_with_no_key(swarm):
    del swarm.env["ANTHROPIC_API_KEY"]
    (swarm.folder / "notes.md").write_text(
        "# Notes\n\nOur <b>stream</b> has many items.\n\nLunch is at noon on Fridays.\n"
    )
    (swarm.folder / "more.md").write_text("# Kitchen\n\nThe canteen serves lunch until two o'clock.\n")
    with web(swarm) as server:
        flags = ["--no-model", "--source", "notes.md", "--allow-host", f"127.0.0.1:{server.port}", "--run-id", "run"]
        swarm.cli("ask", "sketch error for distinct items", *flags, code=0)
        report = (swarm.root / "report.html").read_text()
        assert 0 < report.index("an error of 16.5%") < report.index("Our &lt;b&gt;stream") and "Lunch" not in report
        assert server.page in report and not swarm.requests()
        swarm.cli("ask", "--thread", "latest", "When is lunch?", "--source", "more.md", code=0)
        assert "The canteen serves lunch" in (swarm.root / "report.md").read_text()
        swarm.cli("ask", "--thread", "latest", "Zebras?", code=0)
    assert "No passage of the sources" in (swarm.root / "report.md").read_text()
    swarm.cli("verify", code=0)
    (swarm.workspace / "sources/S3/text.txt").write_text("Altered.")
    assert "sources/S3/text.txt" in swarm.cli("verify", code=1).stdout


def test_a_quote_keeps_its_lines_and_names_its_place_and_the_report_names_what_was_not_read(swarm):
    (notes := swarm.folder / "notes").mkdir()
    (notes / "list.md").write_text(
        "# List\n\nNothing of that kind is on this line.\n\nPebbles by beach:\n- north\n- south.\n"
    )
    (notes / "book.pdf").write_bytes(
        typst.compile(b"A first page without them. #pagebreak() The pebbles weigh 3 grams each.")
    )
    (notes / "photo.bin").write_bytes(bytes(range(256)))
    swarm.cli("ask", "pebbles", "--no-model", "--source", "notes", "--run-id", "run", code=0)
    html, markdown = ((swarm.root / f"report.{kind}").read_text() for kind in ("html", "md"))
    assert "Pebbles by beach:\n- north\n- south." in html and "    > Pebbles by beach:  \n    > " in markdown
    for report in (html, markdown):
        assert "notes/list.md, line 5" in report and "notes/book.pdf, page 2" in report
        assert "Not all files were read." in report and "notes/photo.bin is not a text file" in report


def test_no_model_pauses_when_no_service_answers(swarm):
    with web(swarm) as server:
        server.routes.clear()
        assert "No search service answered" in swarm.cli("ask", "--no-model", "sketches", code=3).stdout


def test_no_test_can_reach_a_real_search_service(swarm):
    for env in (swarm.env, os.environ):
        assert all(env[f"{name}_BASE_URL"] == "http://127.0.0.1:1" for name in ("ARXIV", "CROSSREF", "OPENALEX"))
        assert env["RESEARCH_SWARM_DDGS"] == "off"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "The request is empty"),
        (["Fix it", "--repo", "home"], "is not a Git checkout"),
        (["Fix it", "--test-command", "make"], "Give one with --repo"),
        (["More", "--thread", "nowhere"], "There is no run"),
    ],
)
def test_bad_input_leaves_no_run(swarm, arguments, cause):
    assert cause in swarm.cli("ask", *arguments, code=2).stderr
    assert not list(swarm.runs.glob("*"))
