"""`compare`, in the terminal and the room."""

import json

from playwright.sync_api import expect

from research_swarm.project import Project
from research_swarm.room.background import serving
from tests import small
from tests.harness import UNATTENDED
from tests.room.rig import assert_accessible


def stricter(request):
    more = {
        "plan": {"plans/plan.json": json.dumps(small.PLAN | {"hypotheses": [small.HYPOTHESIS | {"tolerance": 0.5}]})},
        "experiment": {"experiments/roll.py": small.ROLL.replace("(1, 6)", "(1, 20)") + "# <img src=x>\n"},
    }
    return small.script_with(request.stage, more.get(request.stage))(request)


def test_verdicts_values_plan_and_code_are_set_side_by_side(swarm, earlier, browser):
    same = json.loads(swarm.cli("compare", "earlier", earlier, "--json", code=0).stdout)
    assert all(not section["rows"] and section["text"].startswith("No ") for section in same)
    swarm.model.script = stricter
    swarm.start(*UNATTENDED, code=0)

    verdicts, values, plan, _, code = json.loads(swarm.cli("compare", "earlier", "run", "--json", code=0).stdout)

    assert verdicts["rows"] == [
        ["H1", "supported (weak test)", "contradicted"],
        ["H1 holds if", "mean = 3.5 ± 1", "mean = 3.5 ± 0.5"],
    ]
    ((name, _, _, change),) = values["rows"]
    assert name == "mean" and change.endswith("apart") and 6.5 < float(change.partition(",")[0]) < 7.5
    assert plan["rows"] == [["H1 tolerance", "1", "0.5"]]
    assert "experiments/roll.py: +2 -1" in code["text"] and "dice.py" not in code["text"]
    assert "+# <img src=x>" in swarm.cli("compare", "earlier", "run", code=0).stdout
    assert "missing" in swarm.cli("compare", "missing", "run", code=2).stderr

    with serving(Project.at(), runs_dir=swarm.runs, port=0, open_browser=False) as address, browser.new_page() as page:
        page.goto(f"{address}#/run/compare/")
        page.locator("#panel").get_by_role("link", name="earlier").click()
        expect(page.locator("#panel")).to_contain_text("+# <img src=x>", timeout=60_000)
        expect(page.get_by_role("row", name="H1 tolerance")).to_be_visible()
        assert_accessible(page)
