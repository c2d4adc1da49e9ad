"""The page on journals that are written here, event by event."""

from playwright.sync_api import expect

from research_swarm.contracts import events as ev
from research_swarm.contracts.outcome import Section
from tests.room.rig import agent, assert_accessible, gate, resumed, written_run

MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>'
SCRIPT = "<script>document.documentElement.setAttribute('ran', 'yes'); alert(3)</script>"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def test_text_stays_text_and_agents_pages_run_no_script(page, address, client, runs_dir):
    document = f"# Plan\n\n{MARKUP} [a](javascript:alert(4)) ![b](http://127.0.0.1:1/b) $\\text{{<img>}} x^2$"
    sections = [
        Section(title=MARKUP, text=MARKUP, columns=[MARKUP], rows=[[MARKUP]]),
        Section(title="Plan", text=document),
        Section(title="Diff", kind="diff", text=f"@@ -1 +1 @@\n+{MARKUP}"),
    ]
    said = ev.Activity(kind="text", text=MARKUP, agent="a", role=MARKUP)
    asked = ev.Asked(kind="bash", stage="work", role="coder", text=f"ls \u202e {MARKUP}")
    events = agent("a", MARKUP), said, *gate(*sections), asked
    with written_run(runs_dir, "run", *events, objective=MARKUP) as run, run.own():
        (run.workspace / "page.html").write_text(f"<p>A page</p>{SCRIPT}")
        (run.workspace / "plot.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg">{SCRIPT}</svg>')
        page.goto(address)
        expect(page.locator(".prose")).to_contain_text(MARKUP)
        expect(page.locator(".prose msup")).to_be_visible()
        expect(page.locator("pre.asked")).to_have_text(f"ls \\u{{202e}} {MARKUP}")
        expect(page.locator("h1")).to_have_text(MARKUP)
        assert page.locator("main :is(img, script, [onerror]), .prose a").count() == 0
        page.keyboard.press("1")
        expect(page.get_by_role("log")).to_contain_text(MARKUP)
        assert page.locator("main :is(img, script, [onerror])").count() == 0

    page.get_by_role("link", name="Files").click()
    page.get_by_role("link", name="page.html").click()
    expect(page.frame_locator("iframe").get_by_text("A page")).to_be_visible()
    assert page.frame_locator("iframe").locator("[ran]").count() == 0
    for name in ("page.html", "plot.svg"):
        page.goto(f"{client.base_url}runs/run/files/workspace/{name}")
        assert page.evaluate("[origin, document.documentElement.getAttribute('ran')]") == ["null", None]


def test_what_needs_a_person_comes_first_and_the_keys_reach_it(page, address, runs_dir):
    crew = [
        resumed(),
        agent("a", "planner"),
        ev.AgentEnded(agent="a", status="done"),
        agent("b", "reviewer"),
        agent("c"),
    ]
    spent = ev.Spent(agent="c", role="coder", stage="work", model="opus", usd=1.5)
    tool = ev.Activity(kind="tool", text="Bash make", agent="c", role="coder")
    asked = ev.Asked(kind="bash", stage="work", role="coder", text="make")
    with (
        written_run(runs_dir, "gated", *gate(), objective="Gated"),
        written_run(runs_dir, "busy", *crew, spent, tool, asked, objective="Busy") as busy,
        written_run(runs_dir, "done", ev.RunStopped(status="completed"), objective="Done"),
    ):
        with busy.own():
            page.goto(address)
            expect(page.locator("#runs .title")).to_have_text(["Busy", "Gated", "Done"])
            expect(page).to_have_title("(2) Busy · Research Swarm")
            expect(page.locator("#agents b")).to_have_text(["coder", "reviewer", "planner"])
            expect(page.locator("#agents a").first).to_contain_text("waiting for youwork · claude · $1.50Bash make")
            page.keyboard.press("2")
            expect(page.get_by_role("region", name="Transcript: reviewer")).to_be_focused()
            for need in ("The coder wants to run a command", "Approve work?", "The coder wants to run a command"):
                page.keyboard.press("F6")
                expect(page.get_by_role("group", name=need)).to_be_focused()

            page.keyboard.press("Enter")
            page.keyboard.type("1 draft?")
            busy.notice("Meanwhile")
            expect(page.get_by_role("log")).to_contain_text("Meanwhile")
            expect(page.locator("#prompt")).to_be_focused()
            expect(page.locator("#prompt")).to_have_value("1 draft?")
            page.keyboard.press("Escape")
            page.keyboard.press("?")
            expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
            assert_accessible(page)
            page.keyboard.press("Escape")
        # The owner is gone, and has written nothing.
        expect(page.locator("#head .badge")).to_have_text("crashed")
        expect(page.locator("#said")).to_contain_text("The run is now crashed.")
        expect(page.locator("#agents .doing")).to_have_text(["done", "stopped", "stopped"])
        expect(page.get_by_role("group")).to_have_count(0)


def test_it_reads_in_the_dark_and_at_twice_and_four_times_the_size(page, address, runs_dir):
    verdicts = Section(title="Verdicts", columns=["Id", "Verdict"], rows=[["H1", "supported"], ["H2", "contradicted"]])
    changes = Section(title="Changes", kind="diff", text="diff --git a/x b/x\n@@ -1 +1 @@\n-old\n+" + "new" * 90)
    with written_run(runs_dir, "run", agent("a"), *gate(verdicts, changes), objective="long" * 60):
        page.goto(address)
    expect(page.get_by_text("contradicted")).to_be_visible()
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    for width, height in ((1280, 800), (640, 400), (320, 200)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(OVERFLOW) <= 0
        page.keyboard.press("F6")
        expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()
        assert_accessible(page)


def test_a_dropped_file_opens_the_form_and_a_refusal_keeps_what_was_typed(page, address):
    page.goto(address)
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
    dropped = page.evaluate_handle("""() => {
      const dropped = new DataTransfer();
      dropped.items.add(new File(["%PDF-1.4 torn"], "My Paper.pdf"));
      dropped.items.add(new File(Array(101).fill(new Blob([new Uint8Array(2 ** 20)])), "huge.pdf"));
      return dropped;
    }""")
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    form = page.get_by_role("dialog", name="New run")
    expect(form.get_by_role("alert")).to_contain_text("Over the limit of 100 MB: huge.pdf")
    form.get_by_label("Objective").fill("Reproduce it")
    form.get_by_role("button", name="Start").click()
    expect(form.get_by_role("alert")).to_contain_text("My Paper.pdf")
    expect(form.get_by_label("Objective")).to_have_value("Reproduce it")
    expect(form.get_by_role("listitem")).to_contain_text(["My Paper.pdf"])
    assert_accessible(page)


def test_a_gate_shows_verdicts_then_curves_then_cells_and_hides_no_column(page, address, runs_dir):
    row = ["H1 The error falls as the sketch grows", "error[m=16|64|256|1024|4096] falls", "contradicted", "Why " * 40]
    sections = [
        Section(title="Verdicts", columns=["Hypothesis", "Holds if", "Verdict", "Notes"], rows=[row]),
        Section(title="Cells", columns=["m", "error"], rows=[["16", "0.3 ± 0.1 ✓"], ["64", "0.4 ± 0.1 ✗ (paper 0.1)"]]),
        Section(title="Figures", kind="figures", columns=["Figure"], rows=[["Error by m"]], images=["plot.svg"]),
    ]
    with written_run(runs_dir, "run", *gate(*sections)) as run:
        (run.workspace / "plot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30"/>')
    page.goto(address)
    expect(page.locator(".gate h2")).to_have_text(["Verdicts", "Figures", "Cells"])
    expect(page.get_by_role("img", name="Error by m")).to_have_js_property("naturalWidth", 90)
    expect(page.locator("td.bad")).to_have_text(["0.4 ± 0.1 ✗ (paper 0.1)"])
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        expect(page.get_by_text("Why Why")).to_be_visible()
        assert page.locator(".scroll").first.evaluate("table => table.scrollWidth <= table.clientWidth")
        assert_accessible(page)
