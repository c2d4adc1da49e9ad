"""The comparison with plain Claude Code, on a scripted model."""

import json
import subprocess
import sys

from benchmarks.versus import Scores
from research_swarm.demo.server import Call
from tests import small
from tests.harness import ROOT, needs_sandbox


@needs_sandbox
def test_each_delivery_gets_the_scores_of_its_own_letter(swarm):
    out = swarm.folder / "out"

    def script(request):
        if request.role:
            return small.script(request)
        if request.step:
            return "Done."
        if "scores.json" not in request.brief:
            return [Call("Bash", {"command": "echo 3.5 > REPORT.md"})]
        scores = {
            letter: dict.fromkeys(Scores.model_fields, 4 if (out / "judge" / letter / "REPORT.md").exists() else 6)
            for letter in "AB"
        }
        content = json.dumps(scores | {"reasons": "Scripted."})
        return [Call("Write", {"file_path": str(out / "judge/scores.json"), "content": content})]

    swarm.model.script = script
    (swarm.folder / "request.txt").write_text(small.OBJECTIVE)
    command = [sys.executable, "-m", "benchmarks.versus", swarm.paper, "request.txt", out, "--budget", "20"]
    env = swarm.env | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=env, cwd=swarm.folder, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    rows = {line[:14].strip(): line[14:].split() for line in done.stdout.splitlines()}
    assert rows["total of 70"] == ["42.0", "28.0"]
    assert rows["requests"] == [str(sum(bool(request.role) for request in swarm.requests())), "2"]
    assert rows["ended as"] == ["completed", "success"]
    assert not list((out / "judge").glob("*/.state"))
