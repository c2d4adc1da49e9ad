"""A further controller is one package and one line."""

import shutil

from research_swarm.project.scaffold import lay_out
from tests import small
from tests.harness import ROOT, UNATTENDED, Swarm

PACKAGE = f"""
import os

from research_swarm.contracts.errors import UserError
from research_swarm.controllers.sequential import SequentialController


def check(env, *, unconfined):
    if "PARROT_KEY" not in os.environ:
        raise UserError("Set PARROT_KEY.")
    return "ready to repeat"


def create(conversation):
    return SequentialController("parrot", conversation, work)


def work(task):
    task.start("grey")
    for name, text in {small.FILES["read"]!r}.items():
        (task.access.cwd / name).write_text(text)
    return "Read."
"""


def test_a_fourth_controller_is_checked_and_runs_a_stage(tmp_path):
    package = shutil.copytree(ROOT / "research_swarm", tmp_path / "research_swarm")
    (package / "controllers/parrot").mkdir()
    (package / "controllers/parrot/__init__.py").write_text(PACKAGE)
    names = package / "contracts/controllers.py"
    names.write_text(names.read_text().replace('"openclaw"]', '"openclaw", "parrot"]'))
    lay_out(tmp_path)

    with Swarm(tmp_path, fresh=True) as swarm:
        swarm.main = tmp_path / "main.py"
        flags = (*UNATTENDED, "--controller", "read=parrot", "--until", "read")
        assert "Set PARROT_KEY." in swarm.start(*flags, code=2).stderr
        swarm.env["PARROT_KEY"] = "made-up"
        assert "ok      parrot       ready to repeat" in swarm.cli("doctor").stdout

        swarm.start(*flags, code=3)

        assert swarm.statuses()["read"] == "approved" and not swarm.requests()
        assert '"controller": "parrot"' in (swarm.root / "events.jsonl").read_text()
