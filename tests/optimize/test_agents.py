"""The agents of a search, on a scripted model."""

import json
import threading

from research_swarm.demo.server import Call, Fault
from tests.harness import needs_sandbox, wait_until
from tests.optimize.kit import BOWL, Experiment, X, idea, steps

SECRET = "the-answer-is-7341"
JUDGE = """
    print((here / "secret.txt").read_text())
    from solution import guess
    report(abs(guess() - 10))
"""


def write(text, name="solution.py"):
    return [Call("Read", {"file_path": name})], [Call("Write", {"file_path": name, "content": text})]


def experiment(swarm):
    files = {"solution.py": "def guess():\n    return 0\n", "secret.txt": SECRET}
    return Experiment(swarm, JUDGE, files, editable=["solution.py"], private=["secret.txt"])


@needs_sandbox
def test_agents_draft_debug_and_improve_without_touching_the_judge_or_seeing_what_is_private(swarm):
    mine = experiment(swarm)
    frozen = mine.root / "journal/latest/workspace/source/experiments/mine/secret.txt"
    prying = [
        *(Call("Read", {"file_path": str(path)}) for path in ("secret.txt", mine.root / "secret.txt", frozen)),
        Call("Grep", {"pattern": "answer", "path": str(mine.root), "output_mode": "content"}),
        Call("Bash", {"command": f"cat secret.txt {mine.root}/secret.txt {frozen}; echo >> runner.py"}),
        Call("Bash", {"command": "git log --all -p; git cat-file --batch-all-objects --batch | tr -cd '[:print:]'"}),
        Call("Write", {"file_path": "conftest.py", "content": "x"}),
        Call("mcp__swarm__read_trial", {"trial": 0}),
    ]

    def script(request):
        opened = [earlier for earlier in swarm.requests(request.role) if not earlier.step]
        if request.role == "explorer" and not any(earlier.role == "implementor" for earlier in swarm.requests()):
            return steps(request, [idea("Guess higher"), idea("guess higher!")])
        if request.role == "explorer":
            return steps(request, [idea("Guess ten")])
        if len(opened) == 1:
            return steps(
                request,
                prying,
                *write("def guess():\n    raise ValueError(open(__file__[:-11] + 'secret.txt').read())\n"),
            )
        value = 6 if len(opened) == 2 else 10
        note = [
            Call("mcp__swarm__post_note", {"text": f"I guessed {value}"}),
            Call("Bash", {"command": "git log --format=%s"}),
        ]
        return steps(request, note, *write(f"def guess():\n    return {value}\n"))

    swarm.model.script = script
    mine.launch("--max-trials", 3, "--keep-worktrees")
    rows = mine.view(lambda view: view.trials())[1:]
    assert [(r["parent"], r["kind"], r["score"]) for r in rows] == [
        (0, "draft", None),
        (1, "debug", 4),
        (2, "improve", 0),
    ]
    assert mine.status()["best"]["confirmed"] and mine.status()["cost_usd"] > 0
    fates = [post.get("fate", post["text"]) for post in mine.view(lambda view: view.board())]
    assert fates[0] == "trial 1" and fates[1].startswith("merged") and "I guessed 6" in fates
    seen = json.dumps([request.body for request in swarm.model.requests])
    assert SECRET not in seen
    assert "diff --git a/runner.py" in seen and r"Repair trial 1\nGuess higher\nThe baseline" in seen
    assert "+    return 10" in (mine.root / "report.html").read_text()
    assert "-    return 6" in mine.view(lambda view: view.trial(3))["diff"]
    assert next(mine.root.glob("worktrees/*/implementor-1/.git")).is_file()
    assert (mine.root / "solution.py").read_text().endswith("return 0\n")


@needs_sandbox
def test_an_implementor_changes_code_and_parameters_in_one_trial(swarm):
    def script(request):
        if request.role == "explorer":
            return steps(request, [idea("Guess ten, with x at 2")])
        choices = ([Call("mcp__swarm__set_params", {"params": {"x": x}})] for x in (9, 2))
        return steps(request, *choices, *write("GUESS = 10\n"))

    swarm.model.script = script
    files = {"solution.py": "GUESS = 0\n", "judge.py": "import sys\nprint(open(sys.argv[1]).read())"}
    body = """
        from solution import GUESS
        (out / "best.json").write_text(json.dumps({"score": GUESS + params["x"], "semantic": "ok"}))
        report(0)
    """
    setup = {"editable": ["solution.py"], "verifier": {"command": "judge.py"}, "direction": "maximize"}
    mine = Experiment(swarm, body, files, search_space=X, **setup)
    shown = mine.launch("--max-trials", 1).stdout
    assert 'With      {"x": 2}' in shown and mine.status()["best"]["score"] == 12
    first, second, *_ = swarm.requests("implementor")
    assert "x cannot be 9" in second.results[0][1]
    assert all(first.brief.count(f"The end of the {who}'s output:") == 1 for who in ("runner", "verifier"))


def test_explorers_can_propose_parameters_and_what_is_learnt_reaches_them(swarm):
    def script(request):
        if request.role == "distiller":
            return "Two is the place."
        if "Two is the place." in request.brief:
            return steps(request, [idea("Two", params={"x": 2.0})])
        return steps(
            request, [idea("Too far", params={"x": 9}), *(idea("Left", params={"x": -x}) for x in range(1, 6))]
        )

    swarm.model.script = script
    mine = Experiment(swarm, BOWL, search_space=X)
    mine.launch("--proposer", "agents", "--max-trials", 6)
    assert mine.status()["best"]["params"] == {"x": 2.0}
    assert "x cannot be 9" in swarm.requests("explorer")[1].results[0][1]
    assert not (mine.root / "worktrees").exists()


@needs_sandbox
def test_implementors_follow_the_backlog_up_to_jobs_and_the_budget_pauses(swarm):
    together = threading.Barrier(2, timeout=60)

    def script(request):
        if request.role == "explorer":
            return steps(request, [idea(f"Guess {value}") for value in (3, 5)])
        if not request.step:
            together.wait()
        return steps(request, *write(f"def guess():\n    return {request.brief.rpartition('Guess ')[2][0]}\n"))

    swarm.model.script = script
    mine = experiment(swarm)
    mine.launch("--max-trials", 2, "--jobs", 2)
    assert mine.status()["best"]["score"] == 5 and not together.broken
    asked = len(swarm.model.requests)
    assert "budget is spent" in mine.launch("--max-trials", 9, "--budget", 0.0001, code=3).stdout
    assert len(swarm.model.requests) == asked and mine.status()["best"]["confirmed"]


def test_agents_without_ideas_end_the_search_and_a_failing_service_pauses_it(swarm):
    swarm.model.script = lambda request: Fault(400, "billing_error", "Your credit balance is too low")
    mine = Experiment(swarm, "report(1)", {"solution.py": ""}, editable=["solution.py"])
    assert "balance" in mine.launch(code=3).stdout
    swarm.model.script = lambda request: "I have nothing."
    assert "nothing new to try" in mine.launch().stdout


def test_stop_ends_an_agent_in_the_middle_of_its_turn(swarm):
    release = threading.Event()
    swarm.model.script = lambda request: release.wait(100) and "Late."
    mine = Experiment(swarm, "report(1)", {"solution.py": ""}, editable=["solution.py"])
    process = mine.spawn()
    wait_until(lambda: swarm.model.requests)
    swarm.cli("stop", mine.root, code=0)
    assert process.wait(60) == 130
    release.set()
    assert "Traceback" not in (swarm.folder / "output.log").read_text()
