"""A delivered report is kept, however the run is reopened."""

import pytest

import research_swarm
from research_swarm import Stage, Workflow
from research_swarm.api import commands
from research_swarm.project import Project
from research_swarm.store.run import Run


def write(context):
    (context.workspace / "note.txt").write_text("A note")


def publish(context):
    (context.run.root / "report.html").write_text(f"Written at event {context.run.state.seq}")


def revise(root):
    with Run(root) as run:
        commands.revise(Project.at(), run, f"Once more, after event {run.state.seq}")


def edit(root):
    with (root / "workspace/note.txt").open("a") as note:
        note.write(" and more")


def roll_back(root):
    research_swarm.rollback(root, "first")


@pytest.mark.parametrize(("reopen", "own"), [(revise, None), (edit, None), (roll_back, None), (revise, publish)])
def test_each_delivered_report_is_kept_once(tmp_path, reopen, own):
    stages = [Stage("first", run=lambda _: None, gate=False), Stage("last", run=write, writes=["note.txt"], gate=False)]
    workflow = Workflow("notes", stages, publish=own)
    root = research_swarm.run("A note", workflow=workflow, runs_dir=tmp_path).run_root
    delivered = []
    for _ in range(2):
        delivered.append((root / "report.html").read_text())
        reopen(root)
        assert research_swarm.resume(root, workflow=workflow).success
    assert research_swarm.resume(root, workflow=workflow).success

    assert [path.read_text() for path in sorted(root.glob("report.*-[0-9].html"))] == delivered
    assert (root / "report.html").read_text() not in delivered
    assert len(list(root.glob("report.*.md"))) == (0 if own else 2)
