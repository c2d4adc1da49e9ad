"""The additions that CONTRIBUTING.md shows work as they are printed."""

import shutil

from research_swarm.project.scaffold import lay_out
from tests import small
from tests.cli.test_docs import blocks
from tests.harness import ROOT, UNATTENDED, Swarm

LINES = [
    ("workflows/reproduce/stages.py", "checks=[packages,", "checks=[usage_example, packages,"),
    ("workflows/reproduce/stages.py", "\n\n\ndef reproduce", "\nfrom ...checks.usage_example import *\ndef reproduce"),
    ("workflows/__init__.py", "BUILT_IN = {", 'BUILT_IN = {"tally": Traits(label="Count the letters"),'),
    ("lab/executors/__init__.py", "EXECUTORS = (", 'EXECUTORS = ("inline", '),
    ("contracts/controllers.py", '"openclaw"]', '"openclaw", "idle"]'),
]


def test_a_check_a_workflow_an_executor_and_a_controller(tmp_path):
    package = shutil.copytree(ROOT / "research_swarm", tmp_path / "research_swarm")
    for block in blocks("CONTRIBUTING.md", "python"):
        path = tmp_path / block.split()[1]
        path.parent.mkdir(exist_ok=True)
        path.write_text(block)
    for name, old, new in LINES:
        (package / name).write_text((package / name).read_text().replace(old, new))
    lay_out(tmp_path)
    mended = small.FILES["code"] | {"code/USAGE.md": "from dice import mean"}

    with Swarm(tmp_path, small.script_with("code", repair=mended), fresh=True) as swarm:
        swarm.main = tmp_path / "main.py"
        flags = ("--executor", "inline", "--controller", "review=idle", "--max-attempts", "2")
        assert "reviews/review.json" in swarm.start(*UNATTENDED, *flags, code=1).stdout

        assert "Show an example that imports the code." in swarm.requests("coder")[-1].brief
        assert '"verdict": "supported"' in (swarm.workspace / "results/results.json").read_text()
        assert "I changed nothing." in (swarm.root / "events.jsonl").read_text()
        swarm.cli("--workflow", "tally", "--objective", "Seven..", "--run-id", "tally", *UNATTENDED, code=0)
        assert (swarm.runs / "tally/workspace/count.txt").read_text() == "7"
