"""The page does what a person decided, and nothing that they did not."""

import pytest
from playwright.sync_api import expect

from research_swarm.contracts import events as ev
from research_swarm.store import files
from research_swarm.store import run as runs
from research_swarm.store.memory import memory
from tests import small
from tests.harness import wait_until
from tests.room.rig import assert_accessible, gate, written_run


def command(text):
    return ev.Asked(kind="bash", stage="work", role="coder", text=text)


def answers(run):
    return [(answer.choice, answer.text) for answer in run.journal.find(ev.Answered)]


def next_gate(run):
    run.journal.append(ev.StageApproved(stage="work", by="user"))
    run.journal.append(ev.StagesDeclared(after={"work": [], "next": ["work"]}))
    run.journal.append(ev.Checked(stage="next", outcomes=[], snapshot="", files={}))
    run.journal.append(ev.Asked(kind="gate", stage="next", text="Approve next?"))


def click_on(page, button):
    """As a hand does, with no wait for the button to be ready."""
    box = button.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


@pytest.mark.parametrize("queued", [True, False])
def test_a_second_click_does_not_allow_the_next_command(page, address, runs_dir, queued):
    page.clock.install()
    with written_run(runs_dir, "run", command("ls"), *[command("rm -r data")] * queued) as run, run.own():
        page.goto(address)
        allow = page.get_by_role("button", name="Allow once").first
        allow.hover()
        page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
        click_on(page, allow)
        if not queued:
            wait_until(lambda: answers(run))
            run.journal.append(command("rm -r data"))
        expect(page.locator("pre.asked")).to_have_text(["rm -r data"])

        page.clock.run_for(400)
        click_on(page, allow)
        page.clock.run_for(1000)
        page.get_by_role("button", name="Refuse").click()

        expect(page.locator("pre.asked")).to_have_count(0)
        assert answers(run) == [("yes", ""), ("no", "")]


def test_a_second_click_on_interrupt_does_not_resume(page, address, runs_dir):
    page.clock.install()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json["do"]))
    with written_run(runs_dir, "run") as run, run.own():
        page.goto(address)
        page.get_by_role("button", name="Interrupt").click()
        page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
    expect(resume := page.get_by_role("button", name="Resume")).to_be_visible()
    click_on(page, resume)
    page.get_by_role("link", name="Files").click()
    expect(page.get_by_text("This folder is empty.")).to_be_visible()
    assert sent == ["stop"]


def test_text_typed_before_approve_goes_with_it_as_a_note_or_stays(page, address, runs_dir):
    with written_run(runs_dir, "run", *gate()) as run, run.own():
        page.goto(address)
        page.get_by_label("Changes to work").fill("Use ten seeds")
        page.get_by_role("button", name="Approve").click()
        dialog = page.get_by_role("dialog", name="Approve, with this note")
        expect(dialog).to_contain_text("Use ten seeds")
        assert_accessible(page)
        dialog.get_by_role("button", name="Cancel").click()
        expect(page.locator("#prompt")).to_have_value("Use ten seeds")
        assert not answers(run)

        page.get_by_role("button", name="Approve").click()
        dialog.get_by_role("button", name="Approve").click()
        expect(page.locator("#prompt")).to_have_value("")
        next_gate(run)
        assert answers(run) == [("approve", "Use ten seeds")] and "At work: Use ten seeds" in memory(run.state)


def test_text_for_a_gate_that_was_answered_elsewhere_is_not_sent_to_the_next_unasked(page, address, runs_dir):
    with written_run(runs_dir, "run", *gate()) as run, run.own():
        page.goto(address)
        page.get_by_label("Changes to work").fill("Use ten")
        next_gate(run)
        page.get_by_label("Changes to next").press_sequentially(" seeds")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("dialog")).to_contain_text("You wrote this under “Changes to work”")
        assert not answers(run)
        page.get_by_role("dialog").get_by_role("button", name="Ask for changes").click()
        assert wait_until(lambda: answers(run)) == [("revise", "Use ten seeds")]
        next_gate(run)


@pytest.mark.parametrize("key", [None, "Escape"])
def test_cancel_while_a_run_starts_leaves_no_run_and_calls_no_model(page, swarm, key, request):
    # The project is loaded by the process that makes the run, which waits here until it is cancelled.
    held, released = swarm.folder / "held", swarm.folder / "released"
    wait = f"    Path('{held}').touch()\n    while not Path('{released}').exists():\n        time.sleep(0.02)"
    swarm.configure("import sys, time\nfrom pathlib import Path\nif '--create-only' in sys.argv:", wait)
    written_run(swarm.runs, "earlier").journal.close()
    page.goto(request.getfixturevalue("room").address)
    page.get_by_role("button", name="New run").click()
    form = page.get_by_role("dialog", name="New run")
    form.get_by_label("Objective").fill(small.OBJECTIVE)
    form.locator("input[type=file]").set_input_files(swarm.paper)
    form.get_by_role("button", name="Start").click()
    wait_until(held.exists)

    with page.expect_event("requestfailed"):
        page.keyboard.press(key) if key else form.get_by_role("button", name="Cancel").click()
    released.touch()

    wait_until(lambda: (swarm.runs / "latest").resolve().name == "earlier")  # once the new run is made and removed
    assert [folder.name for folder in runs.list_runs(swarm.runs)] == ["earlier"] and not swarm.requests()
    page.get_by_role("button", name="New run").click()
    expect(form.get_by_label("Objective")).to_have_value(small.OBJECTIVE)
    expect(form.get_by_role("alert")).to_have_count(0)


def test_an_open_report_is_marked_when_the_run_goes_on_and_replaced_when_it_is_delivered(page, address, runs_dir):
    with written_run(runs_dir, "run") as run:
        files.write(run.root / "report.html", "<p>First</p>")
        run.journal.append(ev.RunStopped(status="completed"))
        page.goto(address)
        page.get_by_role("link", name="Report").click()
        shown, outdated = page.frame_locator("iframe").locator("p"), page.get_by_text("of an earlier round")
        expect(shown).to_have_text("First")
        expect(outdated).to_have_count(0)

        run.journal.append(ev.StageReopened(stage="work", cause="revise", feedback=["Shorter"]))
        expect(outdated).to_be_visible()
        assert_accessible(page)

        (run.root / "report.html").rename(run.root / "report.earlier-1.html")
        files.write(run.root / "report.html", "<p>Second</p>")
        run.journal.append(ev.RunStopped(status="completed"))
        expect(outdated).to_have_count(0)
        expect(shown).to_have_text("Second")
        page.get_by_role("link", name="report.earlier-1.html").click()
        expect(shown).to_have_text("First")
