"""A further built-in workflow is one package and one line, and nothing else knows a workflow by its name."""

import ast
import json
import sys

import pytest

from research_swarm import workflows
from research_swarm.cli import main
from research_swarm.project import Project
from research_swarm.room.background import serving
from tests.harness import ROOT
from tests.room.rig import client_of

PACKAGE = """
from research_swarm import Outcome, Stage, Workflow


def tally(settings):
    def count(context):
        (context.workspace / "count.txt").write_text(str(len(context.objective)))

    return Workflow(
        "tally",
        [Stage("count", run=count, writes=["count.txt"], gate=False)],
        restore=lambda run, stage: (run.root / "restored").write_text(stage),
        diff=lambda run: "+ one more",
        verify=lambda run, **_: [Outcome.passed("Counted again.")],
    )
"""


@pytest.fixture
def tally(tmp_path, monkeypatch):
    (tmp_path / "tally").mkdir()
    (tmp_path / "tally/__init__.py").write_text(PACKAGE)
    monkeypatch.setattr(workflows, "__path__", [*workflows.__path__, str(tmp_path)])
    monkeypatch.setitem(workflows.BUILT_IN, "tally", workflows.Traits(label="Count the letters"))
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("research_swarm.workflows.tally", None)


def test_a_fifth_workflow_is_started_shown_verified_and_rolled_back(tally, tmp_path, capsys):
    assert main(["--workflow", "tally", "--objective", "Seven..", "--run-id", "run", "--no-sandbox"]) == 0
    assert (tmp_path / "output/run/workspace/count.txt").read_text() == "7"
    capsys.readouterr()
    assert main(["status", "--json"]) == 0 and json.loads(capsys.readouterr().out)["workflow"] == "tally"
    assert main(["verify"]) == 0 and "Counted again." in capsys.readouterr().out
    assert main(["rollback", "--to", "count"]) == 0 and (tmp_path / "output/run/restored").read_text() == "count"
    with (
        serving(Project.at(), runs_dir=tmp_path / "output", port=0, open_browser=False) as address,
        client_of(address) as client,
    ):
        assert '<option value="tally" data-study="1">Count the letters</option>' in client.get(address).text
        assert client.get("runs/run/changes").json() == "+ one more"


def test_nothing_outside_a_workflows_package_tests_for_its_name():
    found = []
    for path in (ROOT / "research_swarm").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Compare | ast.Match) and "workflow" in ast.unparse(node).partition("\n")[0]:
                names = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
                found += [f"{path}:{node.lineno}" for name in names & workflows.BUILT_IN.keys() - set(path.parts)]
    assert found == []
