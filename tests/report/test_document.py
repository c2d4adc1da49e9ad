import html as entities
import json
import re
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from markupsafe import Markup

from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.settings import Settings
from research_swarm.report import markup, page
from research_swarm.report.maths import mathml
from research_swarm.report.sources import Sources
from research_swarm.report.to_html import to_html
from research_swarm.report.to_markdown import to_markdown
from research_swarm.report.trace import listing
from research_swarm.store import files


def words(html):
    return " ".join(entities.unescape(re.sub(r"(?s)<head>.*?</head>|<[^>]+>", " ", html)).split())


def both(delivered):
    html, markdown = delivered.publish()
    return words(html), words(MarkdownIt("commonmark").enable("table").render(markdown))


def test_the_answer_comes_first_then_the_evidence_then_the_record(delivered):
    order = ["40.0%", "All 5 hypotheses are supported.", "0.398 to 0.402", "3 of 4", "PASS", "1.25"]
    for text in both(delivered):
        places = [text.index(part) for part in order]
        assert places == sorted(places)
        assert "{{" not in text
        assert not re.search("scripted|without a sandbox|Override|superseded|not checked", text)


def test_the_files_are_recorded_and_do_not_depend_on_where_the_run_lies(delivered):
    first, run = delivered.publish(), delivered.run
    names = ["report.html", "report.md", "workspace/results/report_values.json"]
    assert files.hashes(run.root, names) == {name: run.state.files[name] for name in names}
    assert json.loads((run.root / names[2]).read_text())["best_10:.1%"] == "40.0%"
    assert str(run.root) not in "".join(first)


def test_a_miss_is_shown_with_what_it_superseded(delivered):
    delivered.execute(1, {}, error="exit code 1", log="ZeroDivisionError")
    delivered.measure(best_10=0.2, half_10=0.3878)
    for text in both(delivered):
        assert "Of 5 hypotheses, 3 are supported, 1 is contradicted and 1 is inconclusive." in text
        assert re.search("Failed and superseded executions.*superseded.*failed.*Earlier verdicts.*H1 supported", text)
    assert "ZeroDivisionError" in both(delivered)[0]


def test_a_comparison_shows_both_intervals_and_invents_no_printed_value(delivered):
    for text in both(delivered):
        assert re.search(r"> half_100 .{0,40}0.368 to 0.372.{4,14}0.348 to 0.352.{1,3}difference 0.02", text)
        assert "Paper: no number" not in text


def test_markdown_names_the_claim_that_each_hypothesis_tests(delivered):
    assert "H5 tests secretary#C5: The best cutoff succeeds more often than rejecting half." in both(delivered)[1]


def test_feedback_is_not_credited_to_the_objective(delivered):
    source = "objective or the user's later words"
    assert [source in text for text in both(delivered)] == [False, False]
    delivered.run.journal.append(ev.StageReopened(stage="deliver", cause="revise", feedback=["Add a baseline."]))
    assert [source in text for text in both(delivered)] == [True, True]


def test_the_mutations_that_no_test_noticed_are_named(delivered):
    delivered.finish("code", Outcome.passed("", "R2", noticed=3, mutants=4, unnoticed="a.py:3: `<` to `<=`"))
    assert "did not notice a.py:3: `<` to `<=`" in both(delivered)[0]


def test_a_deviation_makes_the_verdict_one_on_our_setting(delivered):
    delivered.edit("plans/plan.json", lambda plan: plan["hypotheses"][0].update(deviation="Fewer searches."))
    for text in both(delivered):
        assert ", that is on our setting" in text
        assert text.count("supported on our setting") == 1
        assert "Fewer searches." in text


def test_warnings_come_first(delivered):
    journal = delivered.run.journal
    journal.append(ev.RunResumed(settings=Settings(scripted=True)))
    journal.append(ev.LoopLeft(stage="review", open_findings=["The baseline is unfair."]))
    delivered.finish("code", Outcome.failed("choose is a stub.", "R1"), by="override")
    delivered.measure(sandbox="none")
    order = ["The baseline is unfair.", "R1: choose is a stub.", "was scripted", "without a sandbox", "All 5"]
    for text in both(delivered):
        places = [text.index(part) for part in order]
        assert places == sorted(places)


def test_what_was_not_checked_or_was_dropped_is_listed(delivered):
    dropped = Outcome.not_checked("Dropped. No such quote.", "secretary#C9", dropped={"text": "It always wins."})
    delivered.finish("read", dropped, Outcome.not_checked("The page is a scan.", "secretary#C1"))
    for text in both(delivered):
        assert re.search("Claims dropped.*It always wins.*No such quote.*Not checked.*The page is a scan", text)


def test_a_users_own_graph_shows_its_stages(bare):
    bare.finish("count", Outcome.passed("It adds up.", "total"), summary="There are many words.")
    bare.write("summaries/words.md", "# Words\n\nMostly *short* ones.")
    for text in both(bare):
        assert all(part in text for part in ("Nothing was measured.", "There are many words.", "short", "1 passed"))
        assert "Receipts" not in text


@pytest.mark.parametrize("gone", ["papers", "summaries", "plans", "code", "results", "reviews", "writing"])
def test_any_part_may_be_missing(delivered, gone):
    shutil.rmtree(delivered.run.workspace / gone)
    html, _ = delivered.publish()
    assert "0.398 to 0.402" in html
    assert set(re.findall('href="#([^"]+)"', html)) <= set(re.findall(' id="([^"]+)"', html))


def test_hypotheses_without_results_are_not_measured(delivered):
    delivered.run.journal.append(ev.StageReopened(stage="experiment", cause="changed", feedback=[]))
    for text in both(delivered):
        assert "Nothing was measured." in text
        assert text.count("not measured") >= 5 and "supported" not in text.partition("Earlier verdicts")[0]
        assert re.search(r"\{\{best_100:.1%}} \(?not found", text)


def test_a_figure_is_not_read_through_a_link(delivered, tmp_path):
    (tmp_path / "secret").write_text("secret")
    figure = delivered.run.workspace / delivered.run.state.results.figures["cutoffs.svg"]
    figure.unlink()
    figure.symlink_to(tmp_path / "secret")
    assert "image/svg" not in delivered.publish()[0]


def test_hostile_text_stays_text_in_markdown(hostile):
    html, markdown = hostile.publish()
    tokens = list(markup.walk(MarkdownIt("commonmark").enable("table").parse(markdown)))
    assert not [token.content for token in tokens if token.type.startswith("html")]
    targets = [
        token.attrs.get("href") or token.attrs["src"] for token in tokens if token.type in ("link_open", "image")
    ]
    assert all(
        target == "workspace/code" or target.startswith(("#receipts", "workspace/results/")) for target in targets
    )
    assert "INERT" in markdown
    assert "\x1b" not in html + markdown


def test_markdown_keeps_its_structure(sample):
    text = "## A *b* `` c` ``\n\n3. x\n4. y\n\n   - z\n\n> q\\* snake_case\n\n| a | b |\n|--:|---|\n| `x\\|y` | $a<b$ |"
    text += "\n\n```\n<b>\n```\n\n12\\. No list, and 5 \\< 6."
    sources = Sources.of(sample)
    before, after = (to_html(t, sources, sample.workspace) for t in (text, to_markdown(text, sources)))
    assert re.sub("</?p>", "", after) == re.sub("</?p>", "", before)


def test_a_value_in_a_formula_is_filled_in_and_linked(sample):
    html = to_html("$p = {{best_10:.1%}} > {{secretary#C1}}$", Sources.of(sample), sample.workspace)
    assert "<mn>40.0</mn>" in html
    assert 'href="#receipts-best_10"' in html
    assert "0.3987 <small>(paper)</small>" in html


@pytest.mark.parametrize("latex", [r"\frac{", r"\left(", "x^^", "{" * 2000, r"\def\a{\a\a}\a"])
def test_a_formula_that_cannot_be_converted_is_shown_as_written(latex):
    assert mathml(latex) == Markup("<code>{}</code>").format(latex)


def test_emphasis_of_any_depth_is_rendered(sample):
    assert words(to_html("*" * 3000 + "deep" + "*" * 3000, Sources.of(sample), sample.workspace)) == "deep"


def test_bold_letters_are_bold_in_every_browser():
    assert words(mathml(r"\mathbf{AB} \boldsymbol{\mu} c")) == "𝐀 𝐁 𝝁 c"


def test_a_listing_is_the_symbol_alone(bare):
    bare.write("code/a.py", "def go():\n    pass\n\nclass B:\n    @property\n    def go(self):\n        return 1\n")
    workspace = bare.run.workspace
    assert listing(workspace, "a.py::go").source == "def go():\n    pass"
    assert listing(workspace, "a.py::B.go").source == "@property\ndef go(self):\n    return 1"
    assert listing(workspace, "a.py::B::go[1.5]").source == listing(workspace, "a.py::B.go").source
    bare.write("code/b.py", "class A:\n    size = 2\n\nclass B(A):\n    pass\n")
    assert listing(workspace, "code/b.py::B.size").source == "size = 2"
    assert listing(workspace, "a.py::missing").source == listing(workspace, "../../x.py::go").source == ""


def test_another_workflow_can_use_the_shell():
    parts = [
        page.Chapter("Trials", page.table(["<a>"], [["<b>"]])),
        page.Chapter("Plain", "<i>"),
        page.Chapter("Empty", ""),
    ]
    html = page.render("Search", parts, notices=[page.Notice("Stopped.")])
    assert words(html).endswith("Search Stopped. Trials <a> <b> Plain <i>")
    assert "Empty" not in html


def test_importing_the_package_loads_no_library():
    code = "import sys, research_swarm.report; assert not {'jinja2', 'markdown_it', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=page.TEMPLATES.parents[2])


def test_prose_can_give_paired_differences_and_the_seeds_extremes_and_keeps_a_per_cent_sign(delivered):
    delivered.write("writing/report.md", "Gap {{H5:.3f}}, least {{best_10.min}}, printed {{secretary#C1}}% there.")
    for text in both(delivered):
        assert re.search(r"Gap \[?0\.020.*least \[?0\.398.*printed 0\.\d+% \(paper\) there", text)


def test_a_papers_value_that_was_not_checked_is_said_beside_its_verdict(delivered):
    delivered.finish("read", Outcome.not_checked("A scan.", "secretary#C1"))
    for text in both(delivered):
        assert text.count("value could not be checked against its text") == 1


def test_unpriced_work_and_a_spell_without_a_sandbox_are_said(delivered):
    delivered.run.journal.append(ev.AgentStarted(agent="a", role="coder", stage="code", controller="codex", model="m"))
    delivered.run.journal.append(ev.RunResumed(settings=Settings(), sandboxed=False))
    for text in both(delivered):
        assert "leaves out the work of codex" in text and "No sandbox" in text
