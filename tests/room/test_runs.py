"""The page on real runs: the engine, the SDK and its CLI, with a scripted model."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
from playwright.sync_api import expect

from research_swarm.contracts import events as ev
from research_swarm.demo.playback import play
from research_swarm.demo.server import Call
from research_swarm.store.run import find
from tests import small
from tests.harness import needs_sandbox, wait_until
from tests.room.rig import assert_accessible, client_of, press, tab_to

PARTS = small.PARTS | {
    "code": replace(small.PARTS["code"], after=[Call("Bash", {"command": "echo $((6 * 7))"})]),
    "deliver": replace(small.PARTS["deliver"], before=[Call("mcp__swarm__ask_user", {"question": "For whom?"})]),
}


def reach(page, need):
    expect(page.get_by_role("group", name=need)).to_be_visible()
    page.keyboard.press("F6")
    expect(page.get_by_role("group", name=need)).to_be_focused()


def reply(page, text):
    page.keyboard.press("Enter")
    page.keyboard.type(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#prompt")).to_have_value("")
    page.keyboard.press("Escape")


@needs_sandbox
def test_from_start_to_delivery_with_the_keyboard_alone(page, swarm, room):
    swarm.model.script = lambda request: play(PARTS, request)
    objective = "Reproduce the mean of a fair die, µ = 3½"
    page.on("filechooser", lambda _: None)  # Playwright starts to intercept only some time after its first listener
    page.goto(room.address)
    press(page, "Start a run")
    page.keyboard.type(objective)
    tab_to(page, "Papers")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(swarm.paper)
    page.keyboard.press("Control+Enter")

    shown = {"read": small.CLAIM["quote"], "plan": "Roll and average.", "code": "dice.py::mean"}
    for stage, evidence in (shown | {"experiment": "supported", "review": "PASS, 9 of 10"}).items():
        if stage == "code":
            reach(page, "The coder wants to run a command")
            expect(page.locator("pre.asked")).to_have_text("echo $((6 * 7))")
            assert_accessible(page)
            press(page, "Allow once")
        reach(page, f"Approve {stage}?")
        expect(page.get_by_role("region", name=f"Gate: {stage}")).to_contain_text(evidence)
        press(page, "Approve")
    reach(page, "The Director has a question")
    reply(page, "For gamblers")
    expect(page.locator("#head .badge")).to_have_text("delivered")

    tab_to(page, "Report")
    page.keyboard.press("Enter")
    expect(page.frame_locator("iframe").locator("h1")).to_have_text("A die")
    assert_accessible(page)
    page.keyboard.press("4")
    expect(page.get_by_role("region", name="Transcript: coder")).to_contain_text("Result 42")
    assert_accessible(page)
    assert swarm.requests("director", "deliver")[-1].results[0] == (True, "The user answers: For gamblers")
    swarm.cli("verify", code=0)
    # The one shell that is left removes the room's uploads if it is killed.
    wait_until(lambda: len(psutil.Process(room.pid).children()) == 1)

    reply(page, "Roll more often")
    expect(page.get_by_role("group", name="The coder wants to run a command")).to_be_visible()
    assert "Roll more often" in swarm.requests("coder")[-1].brief


def test_the_page_and_the_terminal_answer_a_gate_once_whichever_comes_first(page, swarm, room):
    page.goto(room.address)
    terminal = swarm.spawn(*swarm.new("--until", "plan"))
    expect(page.get_by_role("group", name="Approve read?")).to_be_visible()
    first = swarm.state.gate().seq
    page.get_by_label("Changes to read").fill("Say more")
    page.get_by_role("button", name="Ask for changes").click()
    wait_until(lambda: len(swarm.events(ev.Asked)) == 2)
    assert "Say more" in swarm.requests("paper-reader")[-1].brief

    terminal.stdin.write(b"a\n")
    terminal.stdin.flush()
    expect(page.get_by_role("group", name="Approve plan?")).to_be_visible()
    with client_of(room.address) as client, ThreadPoolExecutor(4) as pool:

        def approve(question):
            return client.post("runs/run/commands", json={"do": "answer", "question": question, "choice": "approve"})

        assert "answered already" in approve(first).text
        replies = pool.map(approve, [swarm.state.gate().seq] * 4)
        assert sorted(reply.status_code for reply in replies) == [200, 400, 400, 400]
    assert terminal.wait() == 3
    assert [answer.choice for answer in swarm.events(ev.Answered)] == ["revise", "approve", "approve"]
    assert len(swarm.events(ev.RunResumed)) == 1

    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_label("Stage to keep").locator("option")).to_have_text(["read: undoes plan"])
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("list", name="Stages")).to_contain_text("plan stale")
    assert not (swarm.workspace / "plans/plan.md").exists()


def test_resume_with_more_budget_and_interrupt_and_the_run_outlives_the_room(page, swarm, room):
    release = threading.Event()
    swarm.model.script = lambda request: release.wait(90) and small.script(request)
    swarm.start("--budget", "0", code=3)
    page.goto(room.address)
    expect(page.locator("#head .notice")).to_contain_text("Resume with a larger budget.")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("dialog").get_by_label("Budget")).to_have_value("1")
    assert "--budget" not in page.locator("body").inner_text()
    page.get_by_role("dialog").get_by_label("Budget").fill("7")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#head")).to_contain_text("of $7.00")
    expect(page.locator("#agents .doing")).to_have_text(["running"])
    page.keyboard.press("Control+.")
    expect(page.locator("#head .badge")).to_have_text("interrupted")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#head .badge")).to_have_text("running")
    room.terminate()
    expect(page.locator("#offline")).to_contain_text("cannot be reached")
    release.set()
    wait_until(lambda: swarm.state.gate("read"))


def test_a_gate_shows_the_claims_beside_the_papers_crop_and_no_answer_is_stranded(page, swarm, room):
    swarm.cli("demo", "--approval-mode", "manual", "--quiet", code=3)
    page.goto(room.address)
    claim, crop = page.locator(".claim blockquote").first, page.locator(".pair img").first
    expect(crop).to_have_attribute("alt", re.compile("secretary#C1"))
    wait_until(lambda: crop.evaluate("image => image.naturalWidth"))
    assert crop.bounding_box()["x"] > claim.bounding_box()["x"] + claim.bounding_box()["width"]
    expect(page.locator(".prose math").first).to_be_visible()
    assert_accessible(page)

    # As an owner that has decided to pause, and still holds the run when the answer comes.
    with find(swarm.runs) as run, run.own():
        page.get_by_role("button", name="Approve").click()
        wait_until(lambda: run.journal.find(ev.Answered))
    expect(page.get_by_role("group", name="Approve plan?")).to_be_visible()
