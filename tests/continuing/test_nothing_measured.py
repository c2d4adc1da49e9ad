"""A proof or an essay needs no code and no experiment."""

import json

import pypdfium2
import pytest

from research_swarm.demo.playback import Part, play
from tests import small
from tests.harness import UNATTENDED
from tests.web import evidence

PLAN = {"plans/plan.md": "Argue by symmetry.", "plans/plan.json": json.dumps({"requirements": [], "hypotheses": []})}
ESSAY = {"writing/report.md": "# Why a die is fair\n\nNo face is special.\n\n## Argument\n\nBy symmetry [@dice].\n"}
PROPOSITIONS = {
    "theoretical_propositions": [{"id": "TH-01", "text": "No face is special."}],
    "empirical_hypotheses": [],
    "paper_claims": [{"id": "PC-01", "text": "It is fair.", "rests_on": ["TH-01"]}],
}


def part(role, files):
    return Part(role, "Do it", files, "Done.")


PARTS = {
    "read": small.PARTS["read"],
    "plan": part("planner", PLAN),
    "deliver": part("director", ESSAY),
    "01_literature_survey": [
        part("researcher", {"literature/survey.md": "See [@dice#C1].", "literature/evidence.json": evidence()}),
        small.PARTS["read"],
    ],
    "02_hypothesis_generation": part(
        "planner", {"notes/hypotheses.md": "None.", "notes/hypotheses.json": json.dumps(PROPOSITIONS)}
    ),
    "03_study_design": part("planner", PLAN),
    "07_writing": part("writer", ESSAY | {"writing/evidence.json": evidence()}),
    "08_dissemination": part("writer", {"writing/release_note.md": "An essay."}),
}


@pytest.mark.parametrize("workflow", ["reproduce", "research"])
def test_an_essay_is_delivered_and_says_that_nothing_was_measured(swarm, workflow):
    swarm.model.script = lambda request: play(PARTS, request)

    swarm.start("--workflow", workflow, *UNATTENDED, code=0)

    report = (swarm.root / "report.html").read_text()
    assert "Nothing was measured" in report and "No face is special" in report
    assert not (swarm.workspace / "code").exists() and list(swarm.statuses().values()).count("skipped") == 3
    assert "the only check of this argument" in swarm.requests("reviewer")[0].brief
    swarm.cli("verify", code=0)
    swarm.cli("export", "run", "essay", code=0)
    if workflow == "research":
        with pypdfium2.PdfDocument(swarm.folder / "essay/paper.pdf") as paper:
            text = " ".join(paper[0].get_textpage().get_text_range().split())
        assert "Nothing was measured" in text and "ran the experiments" not in text and "interval" not in text
