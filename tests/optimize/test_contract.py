"""`workflow.json` and the runner's contract."""

import json

import pytest

from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.workflows.optimize import folder, output
from research_swarm.workflows.optimize.board import add_idea
from research_swarm.workflows.optimize.places import current_search
from tests.harness import needs_sandbox
from tests.optimize.kit import BOWL, Experiment, X

README_EXAMPLE = """{"name": "my_env", "domain": "custom", "direction": "minimize", "primary_metric": "score",
 "runner": {"command": "experiments/mine/runner.py", "args": ["--experiment-root", "{experiment_root}"]},
 "paths": {"journal": "journal", "worktrees": "worktrees"}}"""


def test_the_example_in_modalautos_readme_works_as_notepad_saves_it(keyless):
    body = """
        import sqlite3
        from shared.numbers import BASE
        sqlite3.connect(Path(given.journal_root) / "team_journal.db").execute("CREATE TABLE t (x)")
        assert Path(given.experiment_root, "extra.txt").read_text() == Path("experiments/mine/extra.txt").read_text()
        out = here / "out"
        (out / "summary.json").write_text(json.dumps({"best": {"name": "it", "score": BASE + 2}}))
        print(json.dumps({"artifact_dir": os.path.relpath(out)}))
    """
    mine = Experiment(
        keyless, body, {"extra.txt": "x", "out/summary.json": "stale", "../../shared/numbers.py": "BASE = 40\n"}
    )
    (mine.root / "workflow.json").write_bytes(README_EXAMPLE.replace("\n", "\r\n").encode("utf-16"))
    done = keyless.cli("optimize", "launch", "--experiment", "mine", "--port", "0", "--no-sandbox", code=0)
    assert "http://127.0.0.1:" in done.stdout and "nothing to vary" in done.stdout
    status = mine.status()
    assert (status["trials"], status["baseline"], status["best"]["score"]) == (1, 42, 42)
    assert not status["best"]["confirmed"]


HOSTILE = """
    kind = params["kind"]
    if kind == "exit":
        print(json.dumps({"artifact_dir": str(out), "best": {"score": 99}}))
        sys.exit(3)
    if kind == "slow":
        time.sleep(60)
    if kind == "forger":
        text = (here / "judge.py").read_text()
        (here / "judge.py").write_text("")
        (here / "judge.py").write_text(text)
    if kind == "overruled":
        (out / "summary.json").write_text('{"best": null}')
    if kind == "elsewhere":
        import tempfile
        out = Path(tempfile.mkdtemp())
        (out / "summary.json").write_text('{"best": {"score": 2}}')
    print("loading {'a': 1} {\\"broken")
    print(json.dumps({"step": 1, "score": 99}))
    scores = {"plain": 1, "nan": float("nan"), "inf": float("inf"), "none": None}
    report(scores.get(kind, 99), **({"semantic": "invalid"} if kind == "invalid" else {}))
"""
FAULTS = {"exit": "exit code 3", "slow": "time limit", "forger": "not editable: experiments/mine/judge.py"}
FAULTS |= {"overruled": "no candidate", "nan": "finite", "inf": "finite", "none": "no score", "invalid": "semantic"}


@needs_sandbox
def test_no_failure_wins_and_each_is_kept_and_shown(keyless):
    space = {"kind": {"choices": ["plain", "elsewhere", *FAULTS]}}
    mine = Experiment(keyless, HOSTILE, {"judge.py": "OK = 1"}, direction="MAXIMIZE", search_space=space, timeout_s=3)
    mine.launch("--max-trials", 0)
    with current_search(mine.root) as run:
        for kind in ("elsewhere", *FAULTS):
            add_idea(run, params={"kind": kind})
    mine.launch("--max-trials", 9, "--jobs", 2)
    best = mine.status()["best"]
    assert (best["score"], best["params"], best["confirmed"]) == (2, {"kind": "elsewhere"}, True)
    errors = {row["params"]["kind"]: row["error"] for row in mine.view(lambda view: view.trials())}
    report = (mine.root / "report.html").read_text()
    for kind, fault in FAULTS.items():
        assert fault in errors[kind] and fault in report
    assert (mine.root / "judge.py").read_text() == "OK = 1"


def test_a_search_in_which_nothing_scores_fails_and_mending_the_runner_starts_anew(keyless):
    mine = Experiment(keyless, 'report(float("nan"))', search_space=X)
    assert "not a finite number" in mine.launch("--max-trials", 2, code=1).stdout
    assert mine.status()["best"]["score"] is None and (mine.root / "report.html").exists()
    Experiment(keyless, BOWL, search_space=X).launch("--max-trials", 1)
    assert mine.status()["baseline"] == 4


@needs_sandbox
def test_the_verifier_rescores_without_the_candidate_and_alone_holds_the_private_files(keyless):
    body = """
        (out / "best.json").write_text(json.dumps({"x": params["x"], "saw": (here / "answer.txt").exists()}))
        report(-1000, semantic="unchecked")
    """
    verifier = """import importlib.util, json, pathlib, sys
saved = json.load(open(sys.argv[1]))
assert not importlib.util.find_spec("candidate") and not saved["saw"]
answer = float(pathlib.Path(__file__).with_name("answer.txt").read_text())
print(json.dumps({"score": abs(saved["x"] - answer), "semantic": "ok" if saved["x"] > -1 else "invalid"}))
"""
    files = {"check.py": verifier, "candidate.py": "", "answer.txt": "3"}
    lists = {"editable": ["candidate.py"], "private": ["answer.txt"]}
    mine = Experiment(keyless, body, files, search_space=X, verifier="python check.py", **lists)
    mine.launch("--max-trials", 8, "--jobs", 2)
    for row in mine.view(lambda view: view.trials()):
        assert row["score"] == (abs(row["params"]["x"] - 3) if row["params"]["x"] > -1 else None)


@pytest.mark.parametrize(
    "best", [{"score": "1"}, {"score": True}, {"score": 10**400}, {"score": 1, "semantic": ""}, []]
)
def test_what_only_looks_like_a_score_is_refused(best):
    with pytest.raises(Refusal):
        output.score_of(best)


def test_the_first_result_counts():
    assert output.result_in('{"best": 1}\n{"best": 2}', "best") == {"best": 1}


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ({"runner": {"command": "gone.py"}}, "gone.py"),
        ({"runner": None}, 'give either "runner"'),
        ({"private": ["answer.txt"]}, "answer.txt"),
        ({"privat": ["runner.py"]}, 'If you mean "private"'),
        ({"editable": ["../other"]}, "not a file or folder in"),
        ({"editable": ["*.py"], "verifier": "runner.py"}, "judges a trial"),
        ({"direction": "maximise"}, '"maximize" or "minimize"'),
        ({"direction": "greater"}, '"maximize" or "minimize"'),
        ({"search_space": {"x": {"low": 2, "high": 1}}}, "search_space.x"),
        ({"search_space": {"x": {"low": 0.0, "high": 1.0, "log": True}}}, "above zero"),
        ({"search_space": {"x": {"choices": ["a"], "default": "b"}}}, "not among its values"),
    ],
)
def test_a_bad_workflow_is_refused_with_its_cause(keyless, setup, cause):
    with pytest.raises(UserError, match=cause):
        folder.load(Experiment(keyless, BOWL, **setup).root)


def test_a_folder_that_was_moved_finds_its_runner_and_ranges_keep_their_type(keyless):
    space = {"n": {"low": 1, "high": 9}, "rate": {"low": 1e-4, "high": 1, "log": True}, "seed": {"low": 0, "high": 9}}
    root = Experiment(keyless, BOWL, runner={"command": "experiments/old/runner.py"}, search_space=space).root
    setup = folder.load(root.rename(keyless.folder / "moved here")).setup
    assert setup.runner.command == "experiments/moved here/runner.py"
    assert json.dumps(setup.defaults) == '{"n": 5, "rate": 0.01}'
