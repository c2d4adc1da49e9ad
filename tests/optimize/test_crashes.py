"""Wherever a search is killed, nothing is lost, nothing is done twice and the downtime is not counted."""

import signal
from collections import Counter

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts import search as se
from research_swarm.contracts.settings import Settings
from research_swarm.store.fold import apply
from research_swarm.store.state import RunState
from tests import crashes
from tests.optimize.kit import BOWL, Experiment, X, idea, steps

RUNNER = """
    (out / "best.json").write_text(json.dumps({"score": abs(params["x"] - int((here / "aim.txt").read_text()))}))
    report(0)
"""
FILES = {"aim.txt": "2", "judge.py": "import sys\nprint(open(sys.argv[1]).read())"}


def test_a_crash_after_every_kind_of_a_searchs_events(keyless):
    mine = Experiment(keyless, RUNNER, FILES, search_space=X, private=["aim.txt"], verifier={"command": "judge.py"})
    to_come = crashes.at_first(keyless, {kind.type for kind in se.SEARCH_EVENTS})
    flags, killed = ("--max-trials", 2, "--jobs", 2), -signal.SIGKILL

    mine.launch(*flags, code=killed)
    mine.cli("idea", "--set", "x=2", code=killed)
    mine.cli("idea", "The baseline again", "--set", "x=0.0", code=0)
    while (code := mine.launch(*flags, code=None).returncode) == killed:
        pass
    assert code == 0
    mine.cli("halt", 2, code=killed)

    assert to_come() == {"note_posted"}  # only agents post notes
    search = mine.search
    assert [search.outcome_of(idea) for idea in search.ideas.values()] == ["trial 1", "the same as trial 0"]
    assert search.trials[2].halted
    assert (search.best.number, search.best.reported, search.best.verdict.confirmed, search.tests) == (1, 0, True, 1)
    runs = [run for trial in search.trials.values() for run in trial.runs]
    assert Counter(run.purpose for run in runs) == {"baseline": 5, "search": 2, "confirm": 6}
    assert len({(run.trial, run.seed) for run in runs}) == len(runs)
    keyless.cli("verify", mine.root, code=0)


def test_a_crash_after_a_note_neither_loses_it_nor_pays_for_it_again(swarm):
    def script(request):
        if request.role == "distiller":
            return "Two is the place."
        places = [2] if "Two is the place." in request.brief else range(-5, 0)
        return steps(request, [idea("Try", params={"x": x}) for x in places])

    swarm.model.script = script
    mine = Experiment(swarm, BOWL, search_space=X)
    crashes.at_first(swarm, {"note_posted"})

    mine.launch("--proposer", "agents", "--max-trials", 6, code=-signal.SIGKILL)
    mine.launch("--proposer", "agents", "--max-trials", 6)

    assert len(swarm.requests("distiller")) == 1 and mine.status()["best"]["params"] == {"x": 2}


@pytest.mark.parametrize(
    "event",
    [
        se.IdeaPosted(author="user", text="More"),
        se.BranchHalted(trial=1),
        ev.StopRequested(),
        ev.FilesRecorded(files={}),
        ev.RollbackStarted.model_construct(stage="search"),
    ],
    ids=lambda event: event.type,
)
def test_a_command_after_a_kill_adds_no_downtime(event):
    def resumed(at):
        return ev.RunResumed(at=at, settings=Settings(), sandboxed=True)

    def work(at):
        return ev.Activity(at=at, kind="notice", text="At work")

    state, posted = RunState(), se.IdeaPosted(at=104, author="user", text="Meanwhile")
    for one in (resumed(100), posted, work(110), event.model_copy(update={"at": 5000}), resumed(9000), work(9005)):
        apply(state, one)
    assert state.seconds == 15
