import json
import re
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from research_swarm.demo.server import Call
from research_swarm.room.trials import parameters
from tests.harness import UNCONFINED
from tests.room.rig import assert_accessible

RUNNER = """import json, os, pathlib, sys
from model import COST

given = dict(zip(sys.argv[1::2], sys.argv[2::2]))
x = json.loads(pathlib.Path(given["--hypothesis-json"]).read_text())["x"]
out = pathlib.Path(given["--journal-root"], "artifacts", given["--run-id"])
out.mkdir(parents=True, exist_ok=True)
(out / "plot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30"/>')
print("the cost is", COST)
print(json.dumps({"artifact_dir": str(out), "best": {"score": COST + x + int(os.environ["SEED"]) % 997 / 9970}}))
"""
SETUP = {"name": "toy", "runner": "runner.py", "editable": ["model.py"], "direction": "minimize"}
SETUP |= {"search_space": {"x": {"low": 0.0, "high": 9.0, "default": 4.0}}}
EDIT = [Call("Read", {"file_path": "model.py"}), Call("Write", {"file_path": "model.py", "content": "COST = 5\n"})]


def test_a_search_is_watched_and_steered_in_the_room_that_its_launch_opens(page, swarm):
    folder, over = swarm.folder / "toy", threading.Event()
    folder.mkdir()
    for name, text in {"workflow.json": json.dumps(SETUP), "runner.py": RUNNER, "model.py": "COST = 10\n"}.items():
        (folder / name).write_text(text)

    def script(request):
        if request.role != "implementor":
            over.wait(90)  # the explorer thinks for good, so that every trial is the user's
        return [EDIT[request.step]] if request.step < len(EDIT) else "Halved."

    swarm.model.script = script
    flags = "--experiment-root", folder, "--jobs", "2", "--port", "0", *UNCONFINED
    launch = swarm.spawn("optimize", "launch", *flags, stdout=subprocess.PIPE, text=True)
    page.goto(next(found[0] for line in launch.stdout if (found := re.search(r"http://\S+", line))))
    trials, card = page.locator(".trials a"), page.locator(".trial")

    def add(idea):
        page.get_by_label("An idea").fill(idea)
        page.get_by_role("button", name="Add idea").click()

    expect(page.locator("#agents b")).to_have_text(["explorer"])
    add("Halve the cost")
    expect(trials).to_contain_text([re.compile(r"^19[.\d]*Halve the cost$"), "baseline"])
    expect(page.locator(".figures dd").first).to_contain_text("trial 1, one seed")
    expect(card).to_contain_text(re.compile(r"From its first execution, on seed \d+, which scored 9"))
    expect(card.locator(".diff .good")).to_have_text("+COST = 5")
    card.get_by_text("Log: stdout").click()
    expect(card.get_by_text("the cost is 5")).to_be_visible()
    expect(card.get_by_role("img")).to_have_js_property("naturalWidth", 90)

    add("x = 99")
    expect(page.get_by_role("alert")).to_contain_text("x cannot be 99")
    add("x = 1")
    expect(trials).to_contain_text([re.compile(r"^26[.\d]*x=1$"), "Halve the cost", "baseline"])
    expect(card.get_by_role("row").last).to_have_text("x1")
    expect(card.get_by_role("link")).to_have_text("trial 1")
    heights = [float(dot.get_attribute("cy")) for dot in page.locator(".chart circle").all()]
    assert heights[2] < heights[1] < heights[0]  # lower scores are better here, and so stand higher
    expect(page.locator(".chart .band")).to_be_visible()
    assert page.locator(".chart .edges").get_attribute("d").count("M") == 2
    assert_accessible(page)

    page.locator(".chart circle").nth(1).click()
    expect(card.get_by_role("heading")).to_have_text("Trial 1")
    page.get_by_role("button", name="Halt this branch").click()
    page.get_by_role("dialog").get_by_role("button", name="Halt").click()
    expect(page.locator(".trials .doing")).to_have_text(["halted", "halted"])
    page.get_by_role("link", name="Board").click()
    expect(page.get_by_role("article")).to_contain_text(["trial 2x=1", "trial 1Halve the cost"])
    expect(page.get_by_role("article").locator(".badge")).to_have_text([re.compile(r"^idea \d+$")] * 2)
    assert_accessible(page)

    page.get_by_role("button", name="Stop").click()
    launch.stdout.read()
    over.set()
    assert launch.wait() == 130
    expect(page.locator("#head .badge")).to_have_text("interrupted")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("x=1", {"x": 1}),
        (" lr = 1e-3, kind=a; on=True\nrate=.5 ", {"lr": 0.001, "kind": "a", "on": True, "rate": 0.5}),
        ('name="two words"', {"name": "two words"}),
        ('{"x": 2.5}', {"x": 2.5}),
        ("Try x=1 with a smaller step", {}),
        ("x=1,5", {}),
        ("12", {}),
    ],
)
def test_an_idea_is_parameters_only_if_that_is_all_it_is(typed, meant):
    assert parameters(typed) == meant
