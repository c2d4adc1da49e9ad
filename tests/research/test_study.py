"""The eight stages, on a small study with a paper, a file of the user's and a fetched page."""

import json
import re
import shutil
import tarfile
from dataclasses import replace
from itertools import dropwhile

import pypdfium2
import pytest

from research_swarm.contracts import events as ev
from research_swarm.demo.playback import Part, play
from research_swarm.demo.server import Call
from tests import small
from tests.harness import Swarm, needs_sandbox
from tests.web import REAL, UNREACHABLE, claim, evidence, web

pytestmark = needs_sandbox

HYPOTHESIS = small.HYPOTHESIS | {"id": "EH-01"}
HYPOTHESES = {
    "empirical_hypotheses": [HYPOTHESIS],
    "paper_claims": [{"id": "PC-01", "text": "Fair.", "rests_on": ["EH-01"]}],
}
PLAN = small.PLAN | {"hypotheses": [HYPOTHESIS]}
MANUSCRIPT = "# A die\n\nIts mean is {{mean}}.\n\n## Method\n\nAs in [@dice; @S2#C1; @survey; @closed]: $$FORMULA$$\n"
FINDING = {"severity": "major", "where": "code/dice.py", "text": "Look again."}
OBJECTION = {"reviews/review.json": json.dumps({"verdict": "NEEDS_CHANGES", "score": 5, "findings": [FINDING]})}
SAVE = 'for name in ("rolls.csv", "analysis.md"):\n    open(os.environ["OUT_DIR"] + "/" + name, "w").write("1")\n'


def manuscript(formula):
    return {"writing/report.md": MANUSCRIPT.replace("FORMULA", formula), "writing/evidence.json": evidence()}


def stages(page):
    def part(role, files, **more):
        return Part(role, "Do it", files, "Done.", **more)

    def survey(quote):
        found = evidence(claim("C1", quote, source="S2"), references=[REAL, UNREACHABLE])
        return {"literature/survey.md": "Its error is 16.5% [@S2#C1].", "literature/evidence.json": found}

    def design(plan):
        return {"plans/plan.md": "Roll.", "plans/plan.json": json.dumps(plan)}

    look = [Call("mcp__swarm__search_sources", {"query": "dice"}), Call("mcp__swarm__fetch_source", {"address": page})]
    experiments = small.FILES["experiment"]
    return {
        "01_literature_survey": [
            part("researcher", survey("an error that I remember"), before=look, repair=survey("an error of 16.5%")),
            small.PARTS["read"],
        ],
        "02_hypothesis_generation": [
            part("planner", {"notes/hypotheses.md": "It is fair.", "notes/hypotheses.json": json.dumps(HYPOTHESES)})
        ],
        "03_study_design": [
            part("planner", design(PLAN | {"hypotheses": [HYPOTHESIS | {"tolerance": 1.5}]}), repair=design(PLAN))
        ],
        "04_implementation": [small.PARTS["code"]],
        "05_experimentation": [
            part("experimenter", experiments, repair=experiments | {"experiments/roll.py": small.ROLL + SAVE})
        ],
        "06_analysis": [small.PARTS["review"], part("writer", {"notes/analysis.md": "It is {{mean:.1f}}."})],
        "07_writing": [part("writer", manuscript(r"\frac{1}{6"), repair=manuscript(r"\frac{1}{6}"))],
        "08_dissemination": [part("writer", {"writing/release_note.md": "It is {{mean:.1f}}.", "notes/x.md": "More."})],
    }


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with Swarm(tmp_path_factory.mktemp("study")) as swarm, web(swarm) as server:
        swarm.stages = stages(server.page)

        def since_the_review():
            return dropwhile(lambda earlier: earlier.role != "reviewer", swarm.requests())

        def script(request):
            reworked = any(earlier.stage == "04_implementation" for earlier in since_the_review())
            (reviewer, writer), experimenter = swarm.stages["06_analysis"], swarm.stages["05_experimentation"][0]
            if reworked:
                cast = {"05_experimentation": [replace(experimenter, files=experimenter.repair)]}
            else:
                cast = {"06_analysis": [replace(reviewer, files=reviewer.files | OBJECTION), writer]}
            return play(swarm.stages | cast, request)

        swarm.model.script = script
        (swarm.folder / "goal.txt").write_bytes("Is a die fair?\r\n".encode("utf-8-sig"))
        (swarm.folder / "my notes.txt").write_text("Dice\n\nA die has six faces.")
        flags = ["--workflow", "research", "--goal-file", "goal.txt", "--papers", swarm.paper, "--run-id", "run"]
        flags += ["--source", "my notes.txt", "--allow-host", f"127.0.0.1:{server.port}", "--model", "haiku"]
        flags += ["--require", "workspace/results/rolls.csv", "--require", "notes/x.md"]
        # The end of input leaves the run at the gate of the hypotheses.
        swarm.gates = swarm.cli(*flags, "--permission-mode", "dontAsk", typed="a\n", code=3).stdout
        swarm.gates += swarm.cli("--resume-run", "run", typed="a\n" * 10, code=0).stdout
        yield swarm


def load(study, name):
    return json.loads((study.workspace / name).read_text())


def refusals(swarm, stage):
    checked = (event for event in swarm.events(ev.Checked) if event.stage == stage)
    return " ".join(str(outcome) for event in checked for outcome in event.outcomes if outcome.status == "failed")


def text_of(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())


def test_the_eight_stages_obey_agentworlds_flags(study):
    state = study.state
    assert list(state.stages) == list(study.stages)
    assert (state.objective, state.settings.bash) == ("Is a die fair?", "deny")
    assert all("haiku" in request.body["model"] for request in study.requests())
    assert all(f"Gate: {stage}" in study.gates for stage in state.stages)
    for shown in ("could not check", "rests on EH-01", "Formulas: 1.", "Reservations"):
        assert shown in study.gates


def test_a_finding_returns_the_study_to_its_implementation(study):
    assert [event.stage for event in study.events(ev.StageReopened)] == ["04_implementation"]
    assert not study.state.open_findings


def test_false_work_goes_back_to_its_author(study):
    assert "is not in the source" in refusals(study, "01_literature_survey")
    assert "Its tolerance was changed" in refusals(study, "03_study_design")
    assert "Save it as $OUT_DIR/rolls.csv" in refusals(study, "05_experimentation")
    assert r"\frac{1}{6$ does not compile" in refusals(study, "07_writing")


def test_the_engine_writes_the_studys_files(study):
    mean = load(study, "results/results.json")["metrics"]["mean"]["mean"]
    sources = {entry["source_id"]: entry["status"] for entry in load(study, "literature/sources.json")["sources"]}
    assert sources == dict.fromkeys(["dice", "S1", "S2", "survey"], "verified") | {"closed": "could not check"}
    assert [c["source_ids"] for c in load(study, "literature/claims.json")["claims"]] == [["dice"], ["S2"]]
    assert load(study, "notes/hypothesis_manifest.json")["paper_claims"] == HYPOTHESES["paper_claims"]
    (verdict,) = load(study, "results/hypothesis_verdicts.json")["hypotheses"]
    assert (verdict["id"], verdict["verdict"], verdict["measured"]["mean"]) == ("EH-01", "supported", mean)
    assert "EH-01" in (study.workspace / "figures/summary.svg").read_text()
    gathered = load(study, "results/experiment_manifest.json")["gathered"]
    assert len(gathered) == 2 and "results/rolls.csv" in gathered and "results/analysis.md" not in gathered
    for name in ("results/analysis.md", "artifacts/release_note.md"):
        assert f"It is [{mean:.1f}]" in (study.workspace / name).read_text()


def test_the_paper_has_the_results_and_owns_up(study):
    mean, text = load(study, "results/report_values.json")["mean"], text_of(study.workspace / "artifacts/paper.pdf")
    assert f"Its mean is {mean}." in text and "AI agents wrote this paper" in text and "As in [1; 2; 3; 4]" in text
    assert "fixed before anything was measured" in text and "could not be checked: A Work Behind an Outage" in text
    assert f"Its mean is {mean}." in (study.workspace / "writing/main.tex").read_text()
    assert "Counting Distinct Things: A Survey" in (study.workspace / "writing/references.bib").read_text()
    ledger = load(study, "artifacts/citation_verification.json")
    assert (ledger["overall_status"], ledger["total_citations"]) == ("could not check", 4)
    assert ledger["claim_coverage"][0]["quotes"] == {"S2#C1": "an error of 16.5%"}
    assert load(study, "artifacts/self_review.json")["verdicts"] == {"EH-01": "supported"}
    report = (study.root / "report.html").read_text()
    assert "workspace/artifacts/paper.pdf" in report.partition("</header>")[0]
    assert re.search(r"Paper +\S+/artifacts/paper.pdf", study.gates)
    assert ">verified</span>" in report and ">could not check</span>" in report


def test_the_archive_verifies_and_holds_no_transcript(study):
    archive = study.workspace / "artifacts/release.tar.gz"
    assert "values in the report follow" in study.cli("verify", archive, "--rerun", code=0).stdout
    with tarfile.open(archive) as opened:
        assert {name.split("/")[2] for name in opened.getnames() if "/.state/" in name} <= {
            "journal.db",
            "snapshots.git",
            "owner.lock",
        }
    (study.folder / "cut.tar.gz").write_bytes(archive.read_bytes()[:2000])
    assert "cannot be unpacked" in study.cli("verify", "cut.tar.gz", code=2).stderr


def test_verify_names_each_altered_file_of_the_engines(study, tmp_path):
    copy = shutil.copytree(study.root, tmp_path / "copy", symlinks=True)
    study.cli("verify", copy, code=0)
    names = ["sources/S2/text.txt", "artifacts/paper.pdf", "results/rolls.csv", "results/hypothesis_verdicts.json"]
    names += ["notes/hypothesis_manifest.json", "figures/summary.svg", "artifacts/release.tar.gz"]
    for name in names:
        with (copy / "workspace" / name).open("a") as file:
            file.write("\n")
    said = study.cli("verify", copy, code=1).stdout
    assert [name for name in names if name not in said] == []


def test_a_broken_formula_never_costs_the_earlier_pdf(study, tmp_path):
    copy = shutil.copytree(study.root, tmp_path / "copy", symlinks=True)
    pdf, (writer,) = copy / "workspace/artifacts/paper.pdf", study.stages["07_writing"]
    good = pdf.read_bytes()
    study.stages["07_writing"] = [replace(writer, files=manuscript(r"\input{notes/x}"), repair={})]
    study.cli("revise", copy, "--feedback", "Add a formula.", code=0)
    assert r"\input is not allowed" in study.cli("resume", copy, "--max-attempts", "1", code=1).stdout
    assert pdf.read_bytes() == good
