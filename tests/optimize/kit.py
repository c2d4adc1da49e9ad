"""Small experiments, written as a user would write them."""

import json
import textwrap

from research_swarm.demo.server import Call
from research_swarm.workflows.optimize.places import current_search
from research_swarm.workflows.optimize.state import SearchState
from research_swarm.workflows.optimize.view import SearchView
from tests.harness import UNCONFINED

HEAD = """import argparse, json, os, random, sys, time
from pathlib import Path

parser = argparse.ArgumentParser()
for flag in ("--run-id", "--hypothesis-json", "--journal-root", "--experiment-root"):
    parser.add_argument(flag)
given = parser.parse_args()
params = json.loads(Path(given.hypothesis_json).read_text())
seed, here = int(os.environ["SEED"]), Path(__file__).parent
out = Path(given.journal_root) / "artifacts" / given.run_id
out.mkdir(parents=True)

def report(score, **more):
    print(json.dumps({"artifact_dir": str(out), "best": {"name": "it", "score": score, **more}}, indent=2))
    sys.exit()

"""
X = {"x": {"low": -5.0, "high": 5.0, "default": 0.0}}
BOWL = 'report((params["x"] - 2) ** 2)'


def idea(text, **more):
    return Call("mcp__swarm__post_idea", {"text": text, **more})


def steps(request, *calls, closing="Done."):
    return calls[request.step] if request.step < len(calls) else closing


class Experiment:
    def __init__(self, swarm, body, files=None, **setup):
        self.swarm, self.root = swarm, swarm.folder / "experiments/mine"
        setup = json.dumps({"runner": {"command": "runner.py"}, **setup})
        for name, text in {"runner.py": HEAD + textwrap.dedent(body), "workflow.json": setup, **(files or {})}.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def words(self, action, *flags):
        return ("optimize", action, "--experiment-root", self.root, *flags)

    def cli(self, action, *flags, code=0):
        return self.swarm.cli(*self.words(action, *flags), code=code)

    def launch(self, *flags, code=0):
        return self.cli("launch", "--no-frontend", *UNCONFINED, *flags, code=code)

    def spawn(self, *flags):
        return self.swarm.spawn(*self.words("launch", "--no-frontend", *UNCONFINED, *flags))

    def status(self):
        return self.view(SearchView.summary)

    @property
    def search(self):
        """As it stands now, or None before it has begun."""
        if run := current_search(self.root):
            with run:
                return SearchState(run)
        return None

    def view(self, ask):
        with current_search(self.root) as run:
            return ask(SearchView(run))

    def finished(self):
        return search.finished if (search := self.search) else 0
