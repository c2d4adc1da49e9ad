"""`--from`: a new objective on an earlier run's work."""

import json

from research_swarm.contracts import events as ev
from research_swarm.lab.environment import Environment
from research_swarm.store import files
from research_swarm.store.run import Run
from tests import small
from tests.harness import UNATTENDED

SECOND = {"name": "again", "command": "python experiments/again.py"}


def further_script(request):
    """One more seed, and one more experiment."""
    more = {
        "plan": {"plans/plan.json": json.dumps(small.PLAN | {"seeds": 3})},
        "experiment": {
            "experiments/again.py": small.ROLL.replace('"mean"', '"other"'),
            "experiments/experiments.json": json.dumps({"experiments": [*small.EXPERIMENTS["experiments"], SECOND]}),
        },
    }
    return small.script_with(request.stage, more.get(request.stage))(request)


def go_on(swarm, *flags, code=0):
    swarm.model.script = further_script
    return swarm.cli(
        "--from", "earlier", "--objective", "Roll again", "--run-id", "run", *UNATTENDED, *flags, code=code
    )


def test_only_new_jobs_run_and_the_earlier_run_stays(swarm, earlier):
    before = files.hashes(earlier)

    go_on(swarm)

    with Run(earlier) as old:
        seeds, receipts = old.state.seeds, old.state.results.receipts
    assert files.hashes(earlier) == before
    assert swarm.state.seeds[:2] == seeds and set(receipts) < set(swarm.state.results.receipts)
    ran = sorted((job.experiment, job.seed in seeds) for job in swarm.events(ev.JobSubmitted))
    assert ran == [("again", False), ("again", True), ("again", True), ("roll", False)]
    assert small.OBJECTIVE in swarm.requests("planner")[0].brief
    assert "2 of the 6 jobs ran there" in (swarm.root / "report.html").read_text()
    earlier.rename(swarm.folder / "gone")
    swarm.cli("verify", "--rerun", code=0)


def test_installed_packages_come_along(swarm, earlier):
    files.write(Environment(earlier / ".state/env").site / "loaded-1.2.dist-info/METADATA", "Name: loaded")
    go_on(swarm, "--until", "read", code=3)
    assert Environment(swarm.root / ".state/env").packages()["loaded"] == "1.2"


def test_bad_starts_leave_no_run(swarm, earlier):
    assert "either that or --code" in go_on(swarm, "--code", earlier, code=2).stderr
    with Run(earlier) as run, run.own():
        assert "still at work" in go_on(swarm, code=2).stderr
    assert not swarm.root.exists()
