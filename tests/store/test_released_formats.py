"""What users stored with a release. Every later version must open, verify and resume it, so it is never made anew.

Each archive was written by the release itself, on the scripted model, and lacks only the transcripts.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from research_swarm.contracts.outcome import Section
from research_swarm.demo.playback import Part, play
from research_swarm.store.release import extract
from research_swarm.store.run import Run
from tests import small
from tests.harness import ROOT, UNATTENDED, UNCONFINED, needs_sandbox

FIXTURES = Path(__file__).parents[1] / "fixtures"
DELIVERED = ["study", "research", "thread", "search"]
AT_A_GATE = {"plan-gate": "plan", "experiment-gate": "experiment", "merge-gate": "answer"}


def unpack(swarm, kind):
    """Returns the run's folder. The thread that changes a repository comes with it, and knows it as `repo`."""
    extract(FIXTURES / f"format-1-{kind}.tar.gz", swarm.folder if kind == "merge-gate" else swarm.runs)
    (root,) = swarm.runs.iterdir()
    return root


@pytest.mark.parametrize("kind", [*DELIVERED, *AT_A_GATE])
def test_a_released_run_opens_whole_and_verifies(swarm, kind):
    root = unpack(swarm, kind)
    stored = json.loads((root / "run_manifest.json").read_text())

    now = swarm.status(root)

    assert now["run_status"] == ("completed" if kind in DELIVERED else "human_review")
    assert [(s["slug"], s["status"], s["usage"]) for s in now["stages"]] == [
        (s["slug"], s["status"], s["usage"]) for s in stored["stages"]
    ]
    assert [question["stage"] for question in now["questions"]] == ([] if kind in DELIVERED else [AT_A_GATE[kind]])
    swarm.cli("verify", root, code=0)


def test_a_released_study_reruns_and_takes_another_round(swarm):
    root = unpack(swarm, "study")
    swarm.cli("verify", root, "--rerun", *UNCONFINED, code=0)

    swarm.cli("revise", root, "--stage", "deliver", "--feedback", "Shorter", code=0)
    swarm.cli("resume", root, *UNCONFINED, code=0)

    assert "Say why the tolerance is wide" in swarm.requests("director")[0].brief
    swarm.cli("verify", root, code=0)


@pytest.mark.parametrize(
    ("kind", "shown", "left"),
    [
        ("plan-gate", "Roll and average.", ["code", "experiment", "review", "deliver"]),
        ("experiment-gate", "supported", ["review", "deliver"]),
    ],
)
def test_a_released_gate_is_shown_and_the_run_goes_on_from_it(swarm, kind, shown, left):
    unpack(swarm, kind)
    receipts = set(swarm.workspace.glob("results/receipts/*.json"))
    assert shown in swarm.cli("status", "run", code=0).stdout

    swarm.cli("approve", "run", code=0)
    swarm.cli("resume", "run", *UNATTENDED, code=0)

    assert list(dict.fromkeys(request.stage for request in swarm.requests())) == left
    assert not receipts or set(swarm.workspace.glob("results/receipts/*.json")) == receipts
    swarm.cli("verify", "run", "--rerun", *UNCONFINED, code=0)


def test_the_sections_of_a_released_gate_get_their_purposes(swarm):
    with Run(unpack(swarm, "merge-gate")) as run:
        purposes = {section.title: section.purpose for section in run.state.gate().sections}
    assert purposes.items() >= {"Closing words": "summary", "Diff": "content", "Merging": "merge"}.items()
    assert Section.model_validate_json('{"title": "Claims", "columns": ["Quote"]}').quote_column == "Quote"
    assert Section.model_validate_json(Section(title="Merging").model_dump_json()).purpose == "content"


def test_a_released_paper_is_written_again(swarm):
    unpack(swarm, "research")
    manuscript = {
        "writing/report.md": "# A die\n\nOn average it shows {{mean}}.\n\n## Method\n\nAs in [@dice; @S1#C1].\n"
    }
    cast = {
        "07_writing": Part("writer", "Write it", manuscript, "Done."),
        "08_dissemination": Part("writer", "Announce it", {}, "Done."),
    }
    swarm.model.script = lambda request: play(cast, request)
    swarm.cli("verify", swarm.workspace / "artifacts/release.tar.gz", code=0)

    swarm.cli("revise", "run", "--feedback", "Say it in plain words", code=0)
    swarm.cli("resume", "run", *UNCONFINED, code=0)

    swarm.cli("verify", swarm.root / "release.earlier-1.tar.gz", code=0)
    assert "Its mean is" in (swarm.root / "report.earlier-1.html").read_text()
    assert "On average it shows" in (swarm.workspace / "writing/main.tex").read_text()
    swarm.cli("verify", "run", "--rerun", *UNCONFINED, code=0)


def test_a_released_thread_takes_a_follow_up(swarm):
    root = unpack(swarm, "thread")

    first = (root / "report.html").read_text()
    swarm.cli("ask", "--thread", root, "And in the long run?", code=0)

    report = (root / "report.html").read_text()
    assert (root / "report.earlier-2.html").read_text() == first  # it was delivered twice
    assert "And in the long run?" in report and "What is the mean of a fair die?" in report
    swarm.cli("verify", root, code=0)


@needs_sandbox
def test_a_released_change_to_a_repository_is_merged(swarm):
    unpack(swarm, "merge-gate")
    assert "+    return 2 * x" in swarm.cli("status", "run", code=0).stdout

    swarm.cli("resume", "run", typed="a\n", code=0)

    log = subprocess.run(["git", "log", "--format=%s"], cwd=swarm.folder / "repo", env=swarm.env, capture_output=True)
    assert log.stdout.split() == [b"Multiply", b"Double"] and "2 * x" in (swarm.folder / "repo/calc.py").read_text()
    swarm.cli("verify", "run", code=0)


def test_a_released_search_is_launched_again(swarm):
    stored, experiment = unpack(swarm, "search"), swarm.folder / "experiments/mine"
    shutil.copytree(stored / "workspace/source/experiments/mine", experiment)
    (experiment / "journal").mkdir()
    root = stored.rename(experiment / "journal" / stored.name)
    launch = ("--experiment-root", experiment, "--proposer", "optuna", "--no-frontend", *UNCONFINED)

    first = (root / "report.html").read_text()
    swarm.cli("optimize", "launch", *launch, "--max-trials", "6", code=0)

    status = json.loads(swarm.cli("optimize", "status", "--experiment-root", experiment, "--json", code=0).stdout)
    assert (root / "report.earlier-2.html").read_text() == first  # it was delivered twice
    assert status["trials"] == 6 and [path.parents[1] for path in experiment.glob("journal/2*/.state/*.db")] == [root]
    swarm.cli("verify", root, code=0)


def test_a_released_project_folder_runs_a_study_with_its_own_team(swarm):
    extract(FIXTURES / "release-1-project.tar.gz", swarm.folder)
    project = swarm.folder / "project"
    swarm.main, swarm.env["PYTHONPATH"] = project / "main.py", str(ROOT)
    with (project / "agents/coder.md").open("a") as prompt:
        prompt.write("\nName things in Latin.\n")

    swarm.start(*UNATTENDED, code=0)

    assert "Name things in Latin." in (swarm.root / "team/team.json").read_text()
    assert small.OBJECTIVE in (swarm.root / "report.html").read_text()
    swarm.cli("verify", code=0)
