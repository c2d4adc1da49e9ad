"""A room as a user starts it, journals to show in it, and ways to use the page."""

import re
import subprocess
from contextlib import contextmanager

import httpx
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from research_swarm.contracts import events as ev
from research_swarm.contracts.settings import Settings
from research_swarm.store import run as runs
from tests.harness import wait_until

expect.set_options(timeout=90_000)  # it only ends a hang
_FOCUS = """() => {
  const node = document.activeElement, ring = getComputedStyle(node.closest(".drop") ?? node).outlineStyle !== "none";
  return [(node.ariaLabel ?? node.labels?.[0]?.textContent ?? node.textContent).trim(), ring || node === document.body];
}"""


@contextmanager
def room_of(swarm):
    """Yields the process, with the printed `address`. No run that it set going is left behind."""
    process = swarm.spawn("room", "--port", "0", "--no-browser", stdout=subprocess.PIPE, text=True)
    process.address = re.search(r"http://\S+", process.stdout.readline())[0]
    try:
        yield process
    finally:
        process.terminate()
        process.wait()
        for folder in runs.list_runs(swarm.runs):
            with runs.Run(folder) as run:
                if run.has_owner:
                    run.journal.append(ev.StopRequested())
                    wait_until(lambda: not run.has_owner)


def client_of(address):
    return httpx.Client(base_url=address.replace("?token=", ""), trust_env=False, timeout=90)


def written_run(runs_dir, name, *events, objective="An objective"):
    """A run that no engine drives, in its only stage. The caller closes it."""
    run = runs.start(runs.new_folder(runs_dir, "", name), objective, Settings())
    for event in (ev.StagesDeclared(after={"work": []}), ev.StageStarted(stage="work"), *events):
        run.journal.append(event)
    return run


def agent(name, role="coder"):
    return ev.AgentStarted(agent=name, role=role, stage="work", controller="claude", model="opus", task=f"Task {name}")


def resumed():
    return ev.RunResumed(settings=Settings(), sandboxed=True)


def gate(*sections):
    checked = ev.Checked(stage="work", outcomes=[], snapshot="", files={})
    return checked, ev.Asked(kind="gate", stage="work", text="Approve work?", sections=list(sections))


def tab_to(page, name, key="Tab"):
    """Tabs to the control whose name starts so. The focus must be visible at every stop."""
    for _ in range(80):
        page.keyboard.press(key)
        found, visible = page.evaluate(_FOCUS)
        assert visible, f"no focus ring on {found!r}"
        if found.startswith(name):
            return
    raise AssertionError(f"Tab never reaches {name!r}")


def press(page, name):
    expect(page.get_by_role("button", name=name).last).to_be_visible()
    tab_to(page, name)
    page.keyboard.press("Enter")


def assert_accessible(page):
    """No finding of any gravity. A sandboxed frame is left out, since axe cannot run in one."""
    found = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False}).response
    assert found["passes"]
    assert [(v["id"], v["impact"], [n["html"][:200] for n in v["nodes"][:3]]) for v in found["violations"]] == []
