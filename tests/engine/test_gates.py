"""Gates, repairs, rework and going back."""

import json
from dataclasses import replace

from research_swarm.contracts import events as ev
from research_swarm.demo.playback import play
from research_swarm.demo.server import Call
from research_swarm.room import views
from research_swarm.store.run import Run
from tests import small
from tests.harness import UNATTENDED, wait_until

LAX_PLAN = json.dumps({**small.PLAN, "hypotheses": [{**small.HYPOTHESIS, "tolerance": 3.0}]})
FINDING = {"severity": "major", "where": "code/dice.py:2", "text": "An empty list divides by zero."}
HARSH = {"reviews/review.json": json.dumps({"verdict": "NEEDS_CHANGES", "score": 4, "findings": [FINDING]})}


def test_each_gate_shows_what_it_decides_on_and_feedback_reaches_the_agent(swarm):
    shown = swarm.start(typed="what\nA\nr\nUse three seeds [bold]\na\na\na\na\n", code=0).stdout

    gates = shown.split("== Gate: ")[1:]
    assert [gate.split()[0] for gate in gates] == ["read", "plan", "plan", "code", "experiment", "review"]
    for gate, expected in zip(gates, ["The mean.", "3.5 ± 1", "R1", "dice.py::mean", "supported", "PASS"], strict=True):
        assert expected in gate
    titles = ["Plan", "Requirements", "Hypotheses", "Closing words", "Your feedback", "Changes since the last round"]
    assert [line for line in gates[2].splitlines() if line.strip() in titles] == titles
    assert "Use three seeds [bold]" in swarm.requests("planner")[-1].brief
    assert "Use three seeds [bold]" in swarm.requests("reviewer")[0].brief


def test_the_end_of_input_pauses_and_commands_take_effect_once(swarm):
    swarm.start(code=3)
    assert (swarm.status()["run_status"], swarm.statuses()["read"]) == ("human_review", "human_review")
    asked = len(swarm.requests())
    swarm.cli("resume", typed="q\n", code=3)
    assert len(swarm.requests()) == asked

    swarm.cli("approve", code=0)
    assert "not waiting at a gate" in swarm.cli("approve", code=2).stderr
    assert (swarm.status()["run_status"], swarm.statuses()["read"]) == ("paused", "approved")
    swarm.cli("resume", code=3)
    swarm.cli("revise", "--feedback", "Tighter", code=0)
    swarm.cli("revise", "--feedback", "Tighter", code=2)
    swarm.cli("resume", "--until", "plan", typed="a\na\n", code=3)

    assert swarm.requests("planner")[-1].brief.count("- Tighter") == 1
    assert swarm.statuses()["code"] == "pending"
    assert len(swarm.requests("paper-reader")) == 2


def test_a_waiting_owner_takes_an_approval_from_elsewhere_and_refuses_a_second_owner(swarm):
    owner = swarm.spawn(*swarm.new("--until", "read"))
    (gate,) = wait_until(lambda: swarm.events(ev.Asked))

    assert "another owner" in swarm.cli("resume", code=2).stderr
    assert "another owner" in swarm.cli("rollback", "--to", "read", code=2).stderr
    swarm.cli("approve", code=0)

    assert owner.wait(60) == 3
    assert "not open" in swarm.cli("answer", "--question", gate.seq, "--allow", "yes", code=2).stderr
    assert len(swarm.events(ev.StageApproved)) == 1


def test_edits_at_a_gate_are_checked_before_the_approval_counts(swarm):
    swarm.start(typed="a\n", code=3)
    plan = swarm.workspace / "plans/plan.json"

    plan.write_text(LAX_PLAN)
    assert "tolerance" in swarm.cli("approve", code=1).stdout
    assert swarm.statuses()["plan"] == "human_review"

    plan.write_text(json.dumps({**small.PLAN, "seeds": 3}))
    swarm.cli("approve", code=0)
    with Run(swarm.root) as run:
        run.snapshots.extract(run.state.stages["plan"].snapshot, swarm.folder / "approved")
    assert json.loads((swarm.folder / "approved/plans/plan.json").read_text())["seeds"] == 3


def test_results_edited_at_a_gate_are_put_back(swarm):
    swarm.start(typed="a\n" * 3, code=3)
    results = swarm.workspace / "results/results.json"
    measured = results.read_text()

    results.write_text(measured.replace("supported", "contradicted"))

    assert "put back" in swarm.cli("approve", code=0).stdout
    assert results.read_text() == measured


def test_a_refusal_goes_back_until_the_attempts_are_spent_and_an_override_is_shown(swarm):
    swarm.model.script = small.script_with("plan", {"plans/plan.json": LAX_PLAN})

    closing = json.loads(swarm.start(*UNATTENDED, "--max-attempts", "2", "--quiet", code=1).stdout)

    assert (closing["success"], closing["failed_stage"], closing["approved_stages"]) == (False, "plan", ["read"])
    assert "tolerance" in closing["errors"][0]
    assert "attempt 2 of 2" in swarm.requests("planner")[-1].brief
    assert swarm.status()["stages"][1]["attempt_count"] == 2
    asked = len(swarm.requests())
    swarm.cli("resume", code=1)
    assert len(swarm.requests()) == asked
    swarm.cli("approve", code=1)
    assert swarm.status()["run_status"] == "failed"

    swarm.cli("approve", "--override", code=0)
    swarm.cli("resume", code=4)
    assert "tolerance" in (swarm.root / "report.md").read_text()


def test_a_failed_run_accepts_revise(swarm):
    swarm.model.script = lambda request: "All done, trust me."
    swarm.start(*UNATTENDED, "--max-attempts", "1", code=1)

    swarm.model.script = small.script
    swarm.cli("revise", "--feedback", "Really read it", code=0)
    swarm.cli("resume", "--until", "read", code=3)

    assert swarm.statuses()["read"] == "approved"


def test_findings_return_to_the_code_twice_and_are_then_delivered_open(swarm):
    swarm.model.script = small.script_with("review", HARSH)

    swarm.start(*UNATTENDED, code=4)

    assert [event.stage for event in swarm.events(ev.StageReopened)] == ["code", "code"]
    assert all(FINDING["text"] in swarm.requests(role)[-1].brief for role in ("coder", "experimenter", "reviewer"))
    assert len(swarm.events(ev.Executed)) == 2  # the code never changed, so its receipts were reused
    report = (swarm.root / "report.md").read_text()
    assert report.index(FINDING["text"]) < report.index("H1")


def test_a_defect_returns_to_the_code_without_a_gate(swarm):
    defect = {"text": "No mean of nothing.", "command": "python -c 'import dice; dice.mean([])'"}
    parts = dict(small.PARTS)
    listed = {"experiments/experiments.json": json.dumps({**small.EXPERIMENTS, "defect": defect})}
    parts["experiment"] = replace(parts["experiment"], files={**small.FILES["experiment"], **listed})

    def script(request):
        if defect["text"] in request.brief:
            parts.update(small.PARTS)
        if request.role == "experimenter" and not request.step:
            for name in small.FILES["experiment"]:
                (swarm.workspace / name).unlink(missing_ok=True)
        return play(parts, request)

    swarm.model.script = script
    swarm.start(typed="a\n" * 6, code=0)

    gates = [question.stage for question in swarm.events(ev.Asked)]
    assert gates == ["read", "plan", "code", "code", "experiment", "review"]


def test_a_plan_without_hypotheses_skips_the_experiments(swarm):
    skip = small.script_with("plan", {"plans/plan.json": json.dumps({**small.PLAN, "hypotheses": []})})
    write = small.script_with("deliver", {"writing/report.md": "The mean is implemented."})
    swarm.model.script = lambda request: (write if request.stage == "deliver" else skip)(request)

    swarm.start(*UNATTENDED, code=0)

    assert swarm.statuses()["experiment"] == "skipped"
    assert "nothing was measured" in (swarm.root / "report.html").read_text().lower()


def test_rollback_changes_after_approval_and_another_round(swarm):
    swarm.start(*UNATTENDED, code=0)

    (swarm.workspace / "code/USAGE.md").write_text("My own words.")
    assert list(swarm.statuses().values()) == ["approved"] * 2 + ["stale"] * 4
    shown = swarm.cli("status", "run", code=0).stdout
    assert "Changed after approval: code/USAGE.md" in shown and "main.py resume" in shown
    with Run(swarm.root) as run:
        page = views.detail(run)
    assert (page["status"], page["stages"][2]["status"]) == ("edited", "stale") and "code/USAGE.md" in page["error"]
    coded = len(swarm.requests("coder"))
    swarm.cli("resume", code=0)
    assert len(swarm.requests("coder")) == coded
    assert (swarm.workspace / "code/USAGE.md").read_text() == "My own words."

    (swarm.workspace / "code/unsaved.py").write_text("x = 1")
    receipts = sorted((swarm.workspace / "results/receipts").glob("*.json"))
    told = [swarm.cli("rollback", "--to", "plan", code=0).stdout for _ in range(2)]
    assert "is kept as report.before-rollback-1.html" in told[0]
    assert list(swarm.statuses().values()) == ["approved"] * 2 + ["stale"] * 4
    assert not (swarm.workspace / "code").exists() and not (swarm.workspace / "results/results.json").exists()
    assert sorted(path.name for path in swarm.root.glob("report.[!e]*")) == [
        "report.before-rollback-1.html",
        "report.before-rollback-1.md",
    ]
    assert "verifies so far, but is not delivered" in swarm.cli("verify", code=0).stdout
    assert receipts and all(receipt.exists() for receipt in receipts)
    (intent,) = swarm.events(ev.RollbackStarted)
    with Run(swarm.root) as run:
        run.snapshots.extract(intent.kept, swarm.folder / "kept")
    assert (swarm.folder / "kept/code/unsaved.py").read_text() == "x = 1"
    assert "not approved" in swarm.cli("rollback", "--to", "review", code=2).stderr
    assert "read, plan" in swarm.cli("rollback", "--to", "plna", code=2).stderr
    swarm.cli("resume", code=0)

    swarm.cli("revise", "--feedback", "Name it average", code=0)
    swarm.cli("resume", code=0)
    assert "Name it average" in swarm.requests("coder")[-1].brief
    assert len(swarm.requests("planner")) == 2
    swarm.cli("verify", code=0)


def test_the_director_can_ask_and_unattended_is_told_to_choose(swarm):
    def script(request):
        if request.role == "director" and request.step == 0:
            return [Call("mcp__swarm__ask_user", {"question": "Six sides or eight?"})]
        return "Nothing else."

    swarm.model.script = script
    assert "Six sides or eight?" in swarm.start("--max-attempts", "1", typed="Six\n", code=1).stdout
    assert swarm.requests()[-1].results == [(True, "The user answers: Six")]
    assert "Six" in (swarm.root / "memory.md").read_text()

    swarm.cli("resume", "--max-attempts", "2", *UNATTENDED, typed="Eight\n", code=1)
    assert "assumption" in swarm.requests()[-1].results[0][1]


def test_check_stage_tells_an_agent_its_problems_and_costs_no_attempt(swarm):
    check = Call("mcp__swarm__check_stage")
    swarm.model.script = small.script_with("read", before=[check], after=[check])

    swarm.start(*UNATTENDED, "--until", "read", code=3)

    results = [text for _, text in swarm.requests("paper-reader")[-1].results]
    assert "summaries/dice.md does not exist" in results[0]
    assert results[-1] == "Nothing here would be refused."
    assert swarm.status()["stages"][0]["attempt_count"] == 1
