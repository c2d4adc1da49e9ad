"""What the page says of a run that is not at work, and what it keeps for the reader."""

import os
import threading

import pytest
from playwright.sync_api import expect

from research_swarm.api import commands
from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Section
from research_swarm.store import files
from tests.room.rig import assert_accessible, gate, resumed, written_run

LONG = "Implement the estimator, reproduce every table of the paper, and say where it fails. " * 3


def deliver(run):
    files.write(run.workspace / "work/a.txt", "approved")
    files.write(run.root / "report.html", "<p>The answer</p>")
    for event in (
        ev.StageStarted(stage="work", writes=["work"]),
        ev.Checked(stage="work", outcomes=[], snapshot="", files=files.hashes(run.workspace, ["work"])),
        ev.StageApproved(stage="work", by="user"),
        ev.RunStopped(status="completed"),
    ):
        run.journal.append(event)


def test_a_crashed_run_needs_a_person_and_says_why(page, address, runs_dir):
    with written_run(runs_dir, "run", resumed(), ev.StagesDeclared(after={"work": [], "next": ["work"]})):
        page.goto(address)
    expect(page.locator("#runs h2")).to_have_text(["Needs you"])
    expect(page.locator("#runs .doing")).to_contain_text("Crashed")
    expect(page.locator("#head .notice")).to_contain_text("Its process ended without a word in work")
    page.keyboard.press("F6")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    expect(page.get_by_role("list", name="Stages").get_by_role("listitem")).to_have_text(
        ["work stopped", "next: pending"]
    )


def test_between_an_approval_and_the_new_process_the_run_is_not_paused(page, address, runs_dir, monkeypatch):
    seen = threading.Event()
    monkeypatch.setattr(commands, "resume_detached", lambda *_: seen.wait(90))
    with written_run(runs_dir, "run", resumed(), *gate(), ev.RunStopped(status="human_review")):
        page.goto(address)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#head .badge")).to_have_text("starting")
    expect(page.locator("#runs h2")).to_have_text(["At work"])
    assert "paused" not in page.locator("#said").inner_text()
    expect(page.get_by_role("button", name="Resume")).to_have_count(0)
    seen.set()  # no process came of it
    expect(page.locator("#head .badge")).to_have_text("paused")


def test_the_list_and_the_head_agree_on_an_edit(page, address, runs_dir):
    with written_run(runs_dir, "other", objective="Other"), written_run(runs_dir, "run") as run:
        deliver(run)
    page.goto(f"{address}#/run")
    line = page.locator("#runs [data-key=run] .doing")
    expect(line).to_have_text("delivered")
    (run.workspace / "work/a.txt").write_text("edited")
    expect(page.locator("#head .badge")).to_have_text("edited after approval")
    expect(page.locator("#head .notice")).to_contain_text("work/a.txt")
    page.get_by_role("link", name="Other").click()
    expect(page.locator("h1")).to_have_text("Other")
    expect(line).to_have_text("edited after approval")
    (run.workspace / "work/a.txt").write_text("approved")
    page.reload()
    expect(line).to_have_text("delivered")


def test_a_draft_outlasts_a_reload_until_it_is_sent(page, address, runs_dir):
    with written_run(runs_dir, "run", *gate()) as run, run.own():
        page.goto(address)
        page.get_by_label("Changes to work").fill("Use ten seeds")
        page.reload()
        expect(page.get_by_label("Changes to work")).to_have_value("Use ten seeds")
        page.get_by_role("button", name="Ask for changes").click()
        expect(page.locator("#prompt")).to_have_value("")
        page.reload()
        expect(page.locator("h1")).to_be_visible()
        expect(page.locator("#prompt")).to_have_value("")
        run.journal.append(ev.StageApproved(stage="work", by="user"))


def test_files_reaches_every_name_and_shows_what_it_does_not_open(page, address, runs_dir):
    with written_run(runs_dir, "run") as run:
        for number in range(2000):
            (run.workspace / f"{number:04}").touch()
        (run.workspace / "two\nlines\n").write_text("Found it")
        (run.workspace / "weights").symlink_to("0001")
        os.mkfifo(run.workspace / "pipe")
    page.goto(f"{address}#/run/files")
    page.get_by_text("Show more: 3 files to go").click()
    expect(page.locator(".folder p")).to_have_text(
        ["pipe not a regular file, not opened", "weights a link to 0001, not opened"]
    )
    page.get_by_text(r"two\nlines\n").click()
    expect(page.locator(".content pre")).to_have_text("Found it")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download").click()
    assert saved.value.path().read_text() == "Found it"


def test_the_keys_work_inside_the_report_which_still_runs_no_script(page, address, client, runs_dir):
    with written_run(runs_dir, "gated", *gate()), written_run(runs_dir, "run") as run:
        deliver(run)
        (run.root / "report.html").write_text("<p>The answer</p><script>parent.document.body.remove()</script>")
    page.goto(f"{address}#/run/report")
    page.frame_locator("iframe").get_by_text("The answer").click()
    assert page.evaluate("document.activeElement.tagName") == "IFRAME"
    page.keyboard.press("F6")
    expect(page.get_by_role("group", name="Approve work?")).to_be_focused()
    page.goto(f"{client.base_url}runs/run/files/report.html")
    assert page.evaluate("origin") == "null"


@pytest.mark.parametrize(("width", "height"), [(390, 660), (1100, 700), (1280, 720)])
def test_the_first_screen_has_the_revision_and_the_button(page, address, runs_dir, width, height):
    table = Section(title="Claims", columns=["Id", "Text"], rows=[["C1", r"Its error is $\frac{1}{m}$"]] * 40)
    feedback = Section(title="Your feedback", purpose="revision", text="Say more")
    with written_run(runs_dir, "run", *gate(table, feedback), objective=LONG):
        page.set_viewport_size({"width": width, "height": height})
        page.goto(address)
    # First the content, since Playwright scrolls the page to try again on a button that moves.
    expect(page.locator("td mfrac")).to_have_count(40)
    for shown in (page.get_by_text("Say more"), page.get_by_role("button", name="Approve")):
        expect(shown).to_be_in_viewport(ratio=1)
        shown.click(trial=True)  # nothing covers it
    name, new = (page.locator(part).bounding_box() for part in (".brand", "#new"))
    assert page.locator(".brand").evaluate("node => node.scrollWidth <= node.clientWidth")
    assert new["x"] >= name["x"] + name["width"] or new["y"] >= name["y"] + name["height"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)
