"""Keeps `--jobs` places at work until a limit of the launch is reached. It is code, and calls no model itself."""

import time
from dataclasses import dataclass
from typing import Literal, Protocol

from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Paused
from research_swarm.contracts.search import Params
from research_swarm.workflows.optimize.evaluator import Evaluator
from research_swarm.workflows.optimize.setup import Launch
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial, candidate_key

DEFAULT_STEPS = 100
"""The trials of a launch that names no limit."""
NOTHING_TO_SEARCH = (
    'There is nothing to vary. Add a "search_space" to workflow.json (or give --param), or list the files that agents '
    'may change as "editable" (or give --editable).'
)


@dataclass(frozen=True, kw_only=True)
class Proposal:
    parent: int
    params: Params
    snapshot: str
    code: str
    author: str
    kind: Literal["params", "draft", "debug", "improve"] = "params"
    idea: se.IdeaPosted | None = None


class Proposer(Protocol):
    @property
    def busy(self) -> int:
        """How many of the `--jobs` places the proposer's own work takes."""

    @property
    def exhausted(self) -> str:
        """Why the proposer has nothing more to offer, once that is so."""

    def take(self) -> Proposal | None:
        """The next candidate, if one is ready."""

    def work(self, places: int, room: float) -> None:
        """Prepares candidates, with `places` free and `room` for so many more trials. It does not wait."""

    def close(self) -> None: ...


def parent_for(search: SearchState, idea: se.IdeaPosted | None) -> Trial:
    """The trial that an idea names, or else the best that is not halted."""
    if idea and idea.parent is not None:
        return search.trials[idea.parent]
    if search.best and not search.best.halted:
        return search.best
    usable = [(search.setup.gain(t.reported, 0), t.number) for t in search.trials.values()
              if t.reported is not None and not t.halted]  # fmt: skip
    return search.trials[max(usable)[1] if usable else BASELINE]


class Manager:
    def __init__(self, evaluator: Evaluator, launch: Launch, proposer: Proposer) -> None:
        self._evaluator, self._search, self._launch, self._proposer = evaluator, evaluator.search, launch, proposer
        self._run = evaluator.search.run
        self._jobs, self._began_at = self._run.state.settings.jobs, self._search.finished
        self._unfinished = [trial for trial in self._search.trials.values() if not trial.runs]
        self._limits = self._trial_limits()

    def run(self) -> None:
        """Searches until a limit is reached or the proposer pauses. Trials that are under way then still finish."""
        try:
            try:
                while not (reason := self._reached()):
                    self._fill()
                    self._wait()
            except Paused as paused:
                self._finish(str(paused))
                raise
            self._finish(reason)
        finally:
            self._proposer.close()

    def _finish(self, reason: str) -> None:
        self._proposer.close()
        while self._evaluator.running:
            self._wait()
        self._run.journal.append(se.SearchEnded(reason=reason))

    def _fill(self) -> None:
        while self._places > 0 and self._room > 0:
            if self._unfinished:
                self._start(self._unfinished.pop(0))
            elif proposal := self._from_the_board() or self._proposer.take():
                self._propose(proposal)
            else:
                break
        self._proposer.work(self._places, self._room)

    def _wait(self) -> None:
        self._evaluator.poll(0.05)
        for trial in (trial for trial in self._evaluator.running if trial.halted):
            self._evaluator.cancel(trial)
            seed, error = trial.started.seed, "its branch was halted"
            self._run.journal.append(se.Scored(trial=trial.number, purpose="search", seed=seed, error=error))

    def _from_the_board(self) -> Proposal | None:
        """The first waiting idea that has parameters, and so needs no implementor."""
        with self._run.journal.reading():
            for idea in self._search.waiting:
                parent = parent_for(self._search, idea)
                if parent.halted:
                    self._run.journal.append(se.IdeaDropped(idea=idea.seq, reason="its branch was halted"))
                elif idea.params:
                    base = parent.started
                    params = base.params | idea.params
                    return Proposal(
                        parent=base.trial,
                        params=params,
                        snapshot=base.snapshot,
                        code=base.code,
                        author=idea.author,
                        idea=idea,
                    )
        return None

    def _propose(self, proposal: Proposal) -> None:
        search, idea = self._search, proposal.idea
        if idea and (same := search.same.get(candidate_key(proposal.params, proposal.code))):
            self._run.journal.append(se.IdeaDropped(idea=idea.seq, reason=f"the same as trial {same[0].number}"))
            return
        started = se.TrialStarted(
            **vars(proposal) | {"idea": idea.seq if idea else None},
            trial=len(search.trials),
            title=idea.text.partition("\n")[0][:200] if idea else "",
            seed=self._evaluator.draw(1)[0],
        )
        self._start(search.trials[self._run.journal.append(started).trial])

    def _start(self, trial: Trial) -> None:
        self._evaluator.start(trial, trial.started.seed, "search")

    @property
    def _places(self) -> int:
        return self._jobs - len(self._evaluator.running) - self._proposer.busy

    @property
    def _room(self) -> float:
        """How many more trials may start."""
        with self._run.journal.reading():
            taken = self._search.finished + len(self._evaluator.running)
        return min(self._limits.values(), default=float("inf")) - taken

    def _trial_limits(self) -> dict[str, int]:
        launch, limits = self._launch, {}
        if launch.max_trials is not None:
            limits[f"It has had the {launch.max_trials} trials of --max-trials."] = launch.max_trials
        if launch.max_steps is not None:
            limits[f"It took the {launch.max_steps} steps of --max-steps."] = self._began_at + launch.max_steps
        if not limits and launch.max_seconds is None and launch.plateau_steps is None:
            limits[f"It took {DEFAULT_STEPS} steps, since no limit was given."] = self._began_at + DEFAULT_STEPS
        return limits

    def _reached(self) -> str:
        search, launch, state = self._search, self._launch, self._run.state
        best, target = search.best.reported if search.best else None, search.setup.target
        if launch.stop_on_target and best is not None and target is not None and search.setup.gain(best, target) >= 0:
            return f"A score reached the target, {target:g}."
        if launch.plateau_steps and search.finished - max(search.improved_at, self._began_at) >= launch.plateau_steps:
            return f"The best did not improve in {launch.plateau_steps} steps."
        if launch.max_seconds is not None and state.seconds + time.time() - state.counted_to >= launch.max_seconds:
            return f"It has had the {launch.max_seconds:g} s of --completion-max-seconds."
        if self._room <= 0 and search.setup.has_choices:
            return min(self._limits, key=self._limits.__getitem__)
        with self._run.journal.reading():
            idle = not (self._evaluator.running or self._unfinished or any(idea.params for idea in search.waiting))
        if not search.setup.has_choices and (self._room <= 0 or (idle and search.finished)):
            return NOTHING_TO_SEARCH
        return self._proposer.exhausted if idle else ""
