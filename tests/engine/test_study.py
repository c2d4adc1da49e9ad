"""The main job, end to end, and what the engine tells the model."""

import hashlib
import html
import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from research_swarm.contracts import events as ev
from research_swarm.demo.server import Call
from tests import small
from tests.harness import UNATTENDED, UNCONFINED, Swarm

STAGES = ["read", "plan", "code", "experiment", "review", "deliver"]


def test_a_study_is_delivered_with_its_views_and_its_costs(swarm):
    closing = json.loads(swarm.start(*UNATTENDED, "--quiet", code=0).stdout)

    assert closing["success"] and closing["approved_stages"] == STAGES
    assert (closing["run_root"], closing["failed_stage"], closing["errors"]) == (str(swarm.root), None, [])
    assert (swarm.runs / "latest").resolve() == swarm.root
    results = json.loads((swarm.workspace / "results/results.json").read_text())
    assert results["metrics"]["mean"]["mean"] == pytest.approx(3.5, abs=0.1)
    assert results["hypotheses"][0]["verdict"] == "supported"
    assert small.OBJECTIVE in (swarm.root / "report.html").read_text()

    models = {request.role: request.body["model"].split("-")[1] for request in swarm.requests()}
    assert models == dict.fromkeys(small.ROLES.values(), "opus") | {"paper-reader": "sonnet", "reviewer": "sonnet"}
    assert all(request.brief.startswith(f"Stage: {request.stage}\n") for request in swarm.requests("director"))
    assert all(small.OBJECTIVE in request.brief for request in swarm.requests())
    assert "plan is done." in swarm.requests("coder")[0].brief
    assert len({e.session for e in swarm.events(ev.SessionOpened) if e.lane == "director"}) == 1

    manifest = swarm.status()
    assert manifest == json.loads((swarm.root / "run_manifest.json").read_text())
    for stage in manifest["stages"]:
        for role, usage in stage["usage"].items():
            assert usage["input_tokens"] == sum(r.size // 4 for r in swarm.requests(role, stage["slug"]))
    assert manifest["cost_usd"] == pytest.approx(sum(stage["cost_usd"] for stage in manifest["stages"]), abs=1e-5)

    views = ["goal.md", "memory.md", "events.jsonl", "artifact_index.json", "run_config.json", "handoffs/code.md"]
    before = {name: (swarm.root / name).read_text() for name in views}
    index = {entry["path"]: entry for entry in json.loads(before["artifact_index.json"])["artifacts"]}
    plan = index["workspace/plans/plan.json"]
    assert plan["sha256"] == hashlib.sha256(small.FILES["plan"]["plans/plan.json"].encode()).hexdigest()
    assert plan["shape"]["seeds"] == "number"
    assert [json.loads(line)["seq"] for line in before["events.jsonl"].splitlines()] == [*range(1, swarm.state.seq + 1)]
    assert str(swarm.folder) not in before["events.jsonl"]

    for name in views:
        (swarm.root / name).unlink()
    asked = len(swarm.requests())
    swarm.cli("resume", code=0)
    assert {name: (swarm.root / name).read_text() for name in views} == before
    assert len(swarm.requests()) == asked

    moved = shutil.copytree(swarm.root, swarm.folder / "elsewhere/copy", symlinks=True)
    shutil.rmtree(swarm.root)
    del swarm.env["ANTHROPIC_API_KEY"]
    (moved / "report.html").unlink()
    swarm.cli("resume", moved, code=0)
    swarm.cli("verify", moved, "--rerun", *UNCONFINED, code=0)

    page = (moved / "report.html").read_text()
    setting, command = re.search(r'(?s)id="by-hand">(.*?)<.*?Command</dt><dd><code>(.*?)<', page).groups()
    by_hand = ["sh", "-c", html.unescape(f'{setting}; {command}; cat "$OUT_DIR/metrics.json"')]
    env = {"PATH": f"{Path(sys.executable).parent}:{swarm.env['PATH']}", "TMPDIR": str(swarm.folder)}
    again = json.loads(subprocess.check_output(by_hand, cwd=moved, env=env))
    assert again["mean"] == results["metrics"]["mean"]["values"][0]

    (moved / "workspace/code/dice.py").write_text("def mean(rolls):\n    return 3.5\n")
    assert "code/dice.py" in swarm.cli("verify", moved, code=1).stdout


def test_system_prompts_and_tools_are_the_same_bytes_in_every_request_and_run(swarm, tmp_path):
    (tmp_path / "other").mkdir()
    with Swarm(tmp_path / "other") as other:
        swarm.start(*UNATTENDED, "--until", "plan", code=3)
        other.cli("--objective", "Another aim", "--papers", other.paper, *UNATTENDED, "--until", "read", code=3)
        other.cli("resume", "--until", "plan", code=3)

    for role in ("director", "paper-reader", "planner"):
        requests = [*swarm.requests(role), *other.requests(role)]
        assert len(requests) >= 4
        assert len({json.dumps([request.body["system"], request.body["tools"]]) for request in requests}) == 1


def test_the_newest_week_is_taken_and_a_missing_objective_is_asked_for(swarm):
    for week in ("week_9", "Week 10"):
        (swarm.folder / "input" / week).mkdir(parents=True)
    (swarm.folder / "input/week_9/old.md").write_text("# Old\n\nNot this one.")
    shutil.copy(swarm.paper, swarm.folder / "input/Week 10")

    done = swarm.cli("--input-dir", "input", typed="Typed at the prompt\n", code=3)

    assert "objective?" in done.stdout
    assert (swarm.runs / "latest/goal.md").read_text() == "Typed at the prompt\n"
    assert [path.name for path in (swarm.runs / "latest/workspace/papers").iterdir()] == ["dice"]


def test_a_200_kb_objective_reaches_every_agent_word_for_word(swarm):
    (swarm.folder / "private.txt").write_text("NOT-FOR-THE-MODEL")
    objective = f"/help @{swarm.folder}/private.txt $(id) é\n" + "\n".join(f"line {n} of it" for n in range(13000))
    (swarm.folder / "goal.txt").write_text(objective, encoding="utf-16")

    swarm.cli("--objective-file", "goal.txt", "--papers", swarm.paper, *UNATTENDED, "--until", "read", code=3)

    assert len(objective) > 200_000
    assert all(objective in swarm.requests(role)[0].brief for role in ("director", "paper-reader"))
    assert "NOT-FOR-THE-MODEL" not in json.dumps([request.body for request in swarm.requests()])


def test_each_paper_has_its_own_reader_and_they_work_at_once(swarm):
    (swarm.folder / "coins.md").write_text("# Coins\n\nA coin has two sides.\n")
    together = threading.Barrier(2, timeout=60)

    def script(request):
        if request.role == "director":
            readers = [{"subagent_type": "paper-reader", "description": p, "prompt": p} for p in ("dice", "coins")]
            overview = Call("Write", {"file_path": "summaries/_overview.md", "content": "Both."})
            return [[Call("Agent", reader) for reader in readers], [overview], "Done."][request.step]
        if request.step:
            return "Done."
        together.wait()
        paper = request.delegation
        written = {f"summaries/{paper}.md": "Notes.", f"summaries/{paper}.claims.json": '{"claims": []}'}
        return [Call("Write", {"file_path": name, "content": text}) for name, text in written.items()]

    swarm.model.script = script
    swarm.start("--papers", "coins.md", *UNATTENDED, "--until", "read", code=3)

    assert swarm.statuses()["read"] == "approved"
    assert not together.broken
    guided = {
        (r.delegation, p)
        for r in swarm.requests("paper-reader")
        for p in ("dice", "coins")
        if f"papers/{p}/text" in r.brief
    }
    assert guided == {("dice", "dice"), ("coins", "coins")}


@pytest.mark.parametrize("sandbox", ["the machine's", "none"])
def test_the_demo_needs_no_key_and_shows_a_refusal(swarm, sandbox):
    swarm.env |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_USE_BEDROCK": "1"}
    if sandbox == "none":
        swarm.break_sandbox()

    shown = swarm.cli("demo", "--run-id", "run", code=0).stdout

    assert not swarm.requests()
    assert "scripted" in shown and "Refused: " in shown and "supported" in shown and "\x1b" not in shown
    assert "scripted" in (swarm.root / "report.html").read_text()
    assert "no sandbox" in shown or sandbox != "none"
    assert swarm.state.stages["code"].attempt_count == 2
    swarm.cli("verify", code=0)
