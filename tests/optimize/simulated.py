"""A search whose scores come from a function and not from a process. The manager and the statistics are real."""

from research_swarm.contracts import search as se
from research_swarm.contracts.settings import Settings
from research_swarm.store import run as runs
from research_swarm.workflows.optimize import confirmation
from research_swarm.workflows.optimize.evaluator import Evaluator
from research_swarm.workflows.optimize.manager import Manager
from research_swarm.workflows.optimize.sampler import Sampler
from research_swarm.workflows.optimize.setup import Launch, Setup
from research_swarm.workflows.optimize.state import SearchState


class _Evaluator(Evaluator):
    def __init__(self, search, score):
        self.search, self._score, self._started, self._submitted = search, score, [], []

    @property
    def running(self):
        return [trial for trial, *_ in self._started]

    def start(self, trial, seed, purpose):
        self._started.append((trial, seed, purpose))

    def poll(self, seconds=0):
        while self._started:
            trial, seed, purpose = self._started.pop(0)
            score = self._score(trial.started.params["x"], seed)
            result = {"score": score, "error": "it failed" if score is None else None, "receipts": ["none"]}
            self.search.run.journal.append(se.Scored(trial=trial.number, purpose=purpose, seed=seed, **result))


def simulate(folder, score, launches=(20,), **setup):
    """Yields the search after each launch. `score` is given x, from 0 to 1 and by default 0, and the seed."""
    setup = Setup(runner="runner.py", search_space={"x": {"low": 0.0, "high": 1.0, "default": 0.0}}, **setup)
    with runs.start(runs.new_folder(folder, "search"), "Search", Settings(workflow="optimize")) as run:
        run.journal.append(se.SearchPrepared(setup=setup.model_dump(), folder="", snapshot="", code=""))
        with SearchState(run).following() as search:
            evaluator = _Evaluator(search, score)
            confirmation.measure_baseline(search, evaluator)
            for steps in launches:
                Manager(evaluator, Launch(max_steps=steps), Sampler(search)).run()
                confirmation.conclude(search, evaluator)
                yield search


def confirmed(search):
    return bool(search.best and search.best.verdict and search.best.verdict.confirmed)
