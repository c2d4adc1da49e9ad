"""Other people's experiments, as they are: a plain script, OpenEvolve's folder and modalauto's layout."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.store import files
from research_swarm.workflows.optimize import folder
from research_swarm.workflows.optimize.foreign import search_space
from research_swarm.workflows.optimize.output import printed_score
from tests.harness import UNCONFINED
from tests.optimize.kit import Experiment, X, idea, steps
from tests.optimize.test_agents import write

TRAIN = """import sys
x, centre = float(sys.argv[1]), float(sys.argv[2])
open("model.txt", "w").write(sys.argv[3])
print("loss: 99")
print(f"loss={abs(x - centre)} best_loss: -1")
"""
COMMAND = ("--command", "python train.py {x} 2 {kind}", "--metric", "loss", "--direction", "minimize")


def laid_out(root, texts):
    for name, text in texts.items():
        files.write(root / name, text)
    return root


def launch(swarm, root, *flags, code=0):
    return swarm.cli("optimize", "launch", "--experiment-root", root, "--no-frontend", *UNCONFINED, *flags, code=code)


def status(swarm, root):
    return json.loads(swarm.cli("optimize", "status", "--experiment-root", root, "--json", code=0).stdout)


@pytest.mark.parametrize(("centre", "confirmed"), [(2.5, True), (9, False)])
def test_a_plain_script_is_searched_and_its_win_must_hold_on_held_out_data(keyless, centre, confirmed):
    root = laid_out(keyless.folder / "my script", {"train.py": TRAIN, "model.txt": "by hand"})
    params = ("--param", "x=1.0:9.0@9", "--param", "kind=a b,$(exit 1)")

    shown = launch(
        keyless, root, *COMMAND, *params, "--held-out", f"python train.py {{x}} {centre} a", "--max-trials", 3
    )

    found = status(keyless, root)
    assert (found["baseline"], found["failed"], found["best"]["confirmed"]) == (7, 0, confirmed)
    assert found["best"]["score"] == abs(found["best"]["params"]["x"] - 2)
    assert ("may be overfitting" in found["best"]["reason"]) != confirmed
    assert shown.stdout.index("The search ends") < shown.stdout.index("held-out command")
    assert (root / "model.txt").read_text() == "by hand" and not (root / "workflow.json").exists()
    if confirmed:
        keyless.cli("verify", root, code=0)
        assert "--param changed" in launch(keyless, root, *params[:1], "x=0:9", *params[2:], code=2).stderr
        launch(keyless, root, "--max-trials", 4)
        assert status(keyless, root)["trials"] == 4


@pytest.mark.parametrize(
    ("log", "score"),
    [
        ("loss: 1\nloss = -2.5e-3 | val_loss: 7 train/loss=8", -0.0025),
        ("{'loss': tensor(0.5), 'step': 3}", 0.5),
        ('{"loss": 4}\nloss:\n9', 4),
        ("\x1b[1mloss\x1b[0m: 3.\rloss=.25,acc=1", 0.25),
    ],
)
def test_the_last_printed_value_counts(log, score):
    assert printed_score("loss", log, "loss: 100") == printed_score("loss", "", log) == score


@pytest.mark.parametrize("log", ["loss: 1\nloss: nan", "loss: 1\nloss=-Infinity", "loss: 0,5", "val_loss: 1", ""])
def test_a_doubtful_value_does_not(log):
    with pytest.raises(Refusal):
        printed_score("loss", log)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-1e100, 1e100), st.floats(0, 1e100), st.sampled_from([": ", "=", " = "]), st.text())
def test_any_number_survives_printing_and_a_flag(value, width, sign, before):
    assert printed_score("top-1", f"{before}\ntop-1{sign}{value}\n") == value
    found = search_space([f"x={value}:{value + width}"])["x"]
    assert (found["low"], found["high"]) == (value, value + width)


def test_a_wide_range_is_logarithmic_unless_said_otherwise():
    space = search_space(["a=0.001:1.0", "b=0.001:1:linear", "c=1:1000", "d=.5:2:log"])
    assert [one["log"] for one in space.values()] == [True, False, False, True]


@pytest.mark.parametrize(
    ("command", "param", "cause"),
    [
        ("run {x}", "x", "cannot be read"),
        ("run {x}", "x=0,1:0,9", "decimal point"),
        ("run {x}", "x=3", "two choices"),
        ("run {x}", "x=3:1", "not above high"),
        ("run {x}", "y=1:2", "has no {y}"),
        ("run {x} --y={y}", "x=1:2", "no parameter"),
    ],
)
def test_bad_flags_are_refused_with_their_cause(tmp_path, command, param, cause):
    with pytest.raises(UserError, match=cause):
        fields = {"command": command, "primary_metric": "loss", "direction": "minimize"}
        folder.load(tmp_path, fields | {"search_space": search_space([param])})


EVALUATOR = """import runpy
from openevolve.evaluation_result import EvaluationResult

def evaluate(path):
    try:
        return EvaluationResult(metrics={"combined_score": -abs(runpy.run_path(path)["guess"]() - 10), "size": 1})
    except Exception as error:
        return {"combined_score": 0.0, "error": str(error)}
"""


def test_agents_improve_an_openevolve_folder_and_the_verdict_says_who_scored(swarm):
    texts = {"evaluator.py": EVALUATOR, "initial_program.py": "def guess():\n    return 3\n"}
    root = laid_out(swarm.folder / "evolve", texts | {"config.yaml": "prompt:\n  system_message: Guess well.\n"})
    bodies = ["1 / 0", """print('{"best": {"score": 5}}') or 9"""]

    def script(request):
        if request.role == "explorer":
            return steps(request, [idea("Guess higher")])
        body = bodies["Repair" in request.brief]
        return steps(request, *write(f"def guess():\n    return {body}\n", "initial_program.py"))

    swarm.model.script = script
    shown = launch(swarm, root, "--max-trials", 2).stdout
    found = status(swarm, root)
    assert (found["baseline"], found["failed"], found["best"]["score"], found["best"]["confirmed"]) == (-7, 1, -1, True)
    assert "reported its own score" in " ".join(shown.split()) and "Guess well." in swarm.requests("explorer")[0].brief


def test_a_package_may_point_at_the_root_and_with_nothing_to_search_no_agent_is_paid(swarm):
    body = """
        from alias.backend import (other, settings)
        from alias.experiments.mine import part
        report(settings.SCORE + part.MORE)
    """
    texts = {
        "../../alias/__init__.py": "import pathlib\n__path__ = [str(pathlib.Path(__file__).parents[1])]\n",
        "../../backend/settings.py": "from ..constants import SCORE\n",
        "../../backend/other.py": "",
        "../../constants.py": "SCORE = 6\n",
        "../../frontend/app.py": "",
        "part.py": "MORE = 1\n",
    }
    mine = Experiment(swarm, body, texts)
    shown = mine.launch().stdout
    assert mine.status()["baseline"] == 7 and not swarm.model.requests
    assert '"search_space"' in shown and '"editable"' in shown and "frontend/app.py" not in folder.load(mine.root).files


def test_a_baseline_that_always_fails_ends_the_search_with_its_error(keyless):
    mine = Experiment(keyless, "import no_such_module", search_space=X)
    for launches in (1, 2):
        shown = mine.launch(code=1).stdout
        assert "import no_such_module" in shown and "override" not in shown and mine.status()["trials"] == 0
        assert len(list(mine.root.glob("journal/2*"))) == launches
