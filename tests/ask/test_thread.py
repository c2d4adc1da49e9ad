"""A request through its plan, tasks, critique and revision, and then a follow-up."""

import json
import re

import pytest

from research_swarm.contracts import events as ev
from research_swarm.demo.playback import Part, play
from research_swarm.demo.server import Call, Fault
from tests.harness import Swarm
from tests.web import INVENTED, REAL, claim, evidence, web

TASKS = [
    {"name": "error", "role": "researcher", "objective": "How exact is it?", "skills": ["result-audit"]},
    {"name": "memory", "role": "researcher", "objective": "How large is it?"},
]
CYCLE = [TASKS[0] | {"after": ["memory"], "role": "wizard"}, TASKS[1] | {"after": ["error"]}]
DRAFT = "Use the sketch. Its error is 16.5% [@S1#A1], as surveyed in [@survey].\n"
FINAL = DRAFT + "\n| Option | Cost |\n|---|---|\n| Exact set [@S1#B1] | 2.5 MB |\n\n<script>alert(1)</script>\n"
FINDINGS = [{"id": "F1", "text": "The exact set is missing."}, {"id": "F2", "text": "Too high [@S1#A1]."}]
FIXED = {"finding": "F1", "outcome": "fixed", "text": "Added its row."}
DISPUTED = {"finding": "F2", "outcome": "disputed", "text": "It is the source's own figure."}


def parts(page):
    def part(role, files, **more):
        return Part(role, "Do it", files, f"The {role} is done.", **more)

    def plan(tasks):
        return {"turn-1/plan.json": json.dumps({"deliverable": "comparison", "outline": ["Error"], "tasks": tasks})}

    def notes(name, *claims, **more):
        folder = f"turn-1/tasks/{name}"
        return {f"{folder}/notes.md": "Found.", f"{folder}/evidence.json": evidence(*claims, **more)}

    def revised(text, *responses):
        return {"turn-1/answer.md": text, "turn-1/responses.json": json.dumps({"responses": responses})}

    fetch, error = [Call("mcp__swarm__fetch_source", {"address": page})], claim("A1", "an error of 16.5%", value=0.165)
    return {
        "plan": part("planner", plan(CYCLE), repair=plan(TASKS)),
        "task-error": part(
            "researcher",
            notes("error", error, references=[INVENTED]),
            before=fetch,
            repair=notes("error", error, references=[REAL]),
        ),
        "task-memory": part("researcher", notes("memory", claim("B1", "needs 2.5 megabytes")), before=fetch),
        "analysis": part("researcher", {"turn-1/analysis.md": "They agree."}),
        "synthesis": part("writer", {"turn-1/answer.md": DRAFT, "turn-1/evidence.json": evidence()}),
        "critique": part("critic", {"turn-1/critique.json": json.dumps({"findings": FINDINGS})}),
        "revision": part("writer", revised(DRAFT, FIXED), repair=revised(FINAL, FIXED, DISPUTED)),
        "2-answer": part(
            "writer", {"turn-2/answer.md": "It errs by {{S1#A1:.1%}}.", "turn-2/evidence.json": evidence()}
        ),
    }


@pytest.fixture(scope="module")
def thread(tmp_path_factory):
    with Swarm(tmp_path_factory.mktemp("thread")) as swarm, web(swarm) as server:
        cast = parts(server.page)
        swarm.model.script = lambda request: play(cast, request)
        swarm.cli("ask", "Sketch or set?", "--run-id", "run", "--allow-host", f"127.0.0.1:{server.port}", code=0)
        swarm.first_report = (swarm.root / "report.html").read_text()
        swarm.model.script = lambda request: Fault(400, "invalid_request_error", "Your credit balance is too low")
        swarm.stopped = swarm.cli("ask", "--thread", "run", "--quick", "Say it in a line.")
        swarm.too_early = swarm.cli("ask", "--thread", "run", "And another thing.", code=2)
        swarm.model.script = lambda request: play(cast, request)
        swarm.cli("resume", code=0)
        yield swarm


def refusals(swarm, stage):
    checked = (event for event in swarm.events(ev.Checked) if event.stage == stage)
    return " ".join(str(outcome) for event in checked for outcome in event.outcomes if outcome.status == "failed")


def test_the_plan_is_validated_and_becomes_the_graph(thread):
    assert "There is no role 'wizard'" in refusals(thread, "plan") and "wait for each other" in refusals(thread, "plan")
    stages = thread.state.stages
    assert stages["task-error"].after == stages["task-memory"].after == ["plan"]
    assert stages["analysis"].after == ["task-error", "task-memory"]
    assert '<skill name="result-audit">' in thread.requests("researcher", "task-error")[0].brief


def test_no_agent_is_given_another_workflows_instructions(thread):
    director, planner = thread.requests("director")[0], thread.requests("planner")[0]
    assert "writing/report.md" not in director.system + director.brief
    assert "- researcher: " in planner.brief and not re.search("- (coder|experimenter): ", planner.brief)
    (prompt,) = {request.system.partition("Role: ")[2] for request in thread.requests("researcher")}
    assert prompt.count('"claims": [') == 1 and "tasks/" not in prompt
    assert "overrides any note not to write" in thread.requests("researcher", "analysis")[0].brief


def test_the_critiques_citations_are_resolved(thread):
    assert "Too high [<a " in thread.first_report and "[@S1" not in thread.first_report


def test_an_invented_reference_is_refused(thread):
    assert "dream: The reference was not found" in refusals(thread, "task-error")


def test_each_finding_must_be_answered(thread):
    assert "F1: It is called fixed, but nothing has changed" in refusals(thread, "revision")
    assert "F2: It has no response" in refusals(thread, "revision")
    assert "F1: The exact set is missing." in thread.requests("writer", "revision")[0].brief


def test_the_report_has_the_answer_its_evidence_and_its_trace(thread):
    report = thread.first_report
    assert "2.5 MB" in report and "<q>needs 2.5 megabytes</q>" in report and 'href="#claim-S1.23.B1"' in report
    assert ">disputed</span>" in report and ">verified</span>" in report and "How exact is it?" in report
    assert "<script>" not in report


def test_a_follow_up_has_the_threads_memory_and_resumes(thread):
    assert thread.stopped.returncode in (2, 3) and "has not answered its last request" in thread.too_early.stderr
    brief = thread.requests("writer", "2-answer")[0].brief
    for remembered in ("Sketch or set?", "Say it in a line.", "turn-1/answer.md", "[@S1#A1]", "The critic is done."):
        assert remembered in brief
    assert [name for name in thread.state.stages if name.startswith("2-")] == ["2-answer"]
    report = (thread.root / "report.html").read_text()
    assert "<h1>Say it in a line.</h1>" in report and "16.5% <small>(source)</small>" in report and "2.5 MB" in report
    assert "The 1 value" in thread.cli("verify", code=0).stdout


def test_a_private_host_is_fetched_only_if_the_user_allows_it(swarm):
    with web(swarm) as server:
        files = {"turn-1/answer.md": "I could not look.", "turn-1/evidence.json": evidence()}
        fetch = Call("mcp__swarm__fetch_source", {"address": server.page})
        swarm.model.script = lambda request: play({"answer": Part("writer", "Do", files, "Done.", [fetch])}, request)
        swarm.cli("ask", "--quick", "Sketch or set?", "--run-id", "run", code=0)
        assert not server.requests
    ok, said = swarm.requests("writer")[-1].results[0]
    assert not ok and "private or local address" in said
    assert list(swarm.state.stages) == ["answer"]
    assert "It cites no source" in (swarm.root / "report.md").read_text()
