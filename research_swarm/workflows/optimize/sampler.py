"""Optuna as the proposer. The journal is its only memory, so a search resumes with all that it has learnt."""

import math
from typing import Any

import optuna
from optuna import distributions

from research_swarm.contracts.search import Params
from research_swarm.workflows.optimize.manager import Proposal
from research_swarm.workflows.optimize.setup import Dimension
from research_swarm.workflows.optimize.state import BASELINE, SearchState, Trial, candidate_key

# TPE's cost grows with its history, so it is given a window: the best trials and the latest.
_BEST, _LATEST, _SLACK = 30, 90, 30
_TRIES_FOR_NEW = 3


class Sampler:
    busy = 0

    def __init__(self, search: SearchState) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._search = search
        self._space = {name: _distribution(values) for name, values in search.setup.space.items()}
        self._unseen = list(search.trials.values())
        self._known = len(self._unseen)
        self._window: list[Trial] = []
        self._study = self._new_study()
        self._next: Params | None = None

    @property
    def exhausted(self) -> str:
        if self._space or not self._search.finished:
            return ""
        return 'There is nothing to vary: add a "search_space", or launch with a key for the agents.'

    def take(self) -> Proposal | None:
        if not self._space and len(self._search.trials) > 1:
            return None
        params, self._next, prepared = self._next or self._ask(), None, self._search.prepared
        return Proposal(parent=BASELINE, params=params, snapshot=prepared.snapshot, code=prepared.code, author="optuna")

    def work(self, places: int, room: float) -> None:
        """Thinks one candidate ahead while the trials run, so that no place waits for it."""
        if room > 0 and self._next is None:
            self._next = self._ask()

    def close(self) -> None:
        pass

    def _ask(self) -> Params:
        if not self._space:
            return {}
        self._learn()
        params: Params = {}
        for attempt in range(_TRIES_FOR_NEW):
            study = self._study if attempt < _TRIES_FOR_NEW - 1 else optuna.create_study()  # the last is at random
            asked = study.ask(self._space)
            study.tell(asked, state=optuna.trial.TrialState.FAIL)  # its result comes back through the journal
            params = {name: asked.params[name] for name in self._space}
            if candidate_key(params, self._search.prepared.code) not in self._search.same:
                break
        return params

    def _learn(self) -> None:
        trials = self._search.trials
        self._unseen += [trials[number] for number in range(self._known, len(trials))]
        self._known, unseen, self._unseen, new = len(trials), self._unseen, [], list[Trial]()
        for trial in unseen:
            if not trial.runs:
                self._unseen.append(trial)
            elif trial.started.code == self._search.prepared.code:
                new.append(trial)
        self._window += new
        if len(self._window) > _BEST + _LATEST + _SLACK or any(trial.halted for trial in self._window):
            kept = [trial for trial in self._window if not trial.halted]
            self._window = [*sorted(kept[:-_LATEST], key=self._loss)[:_BEST], *kept[-_LATEST:]]
            self._study, new = self._new_study(), self._window
        for trial in new:
            params: dict[str, Any] = trial.started.params
            self._study.add_trial(
                optuna.create_trial(params=params, distributions=self._space, value=self._loss(trial))
            )

    def _loss(self, trial: Trial) -> float:
        """What Optuna minimises. A failed trial counts as the worst, so that the search keeps away from it."""
        return math.inf if trial.reported is None else -self._search.setup.gain(trial.reported, 0)

    def _new_study(self) -> optuna.Study:
        return optuna.create_study(sampler=optuna.samplers.TPESampler())


def _distribution(values: Dimension) -> distributions.BaseDistribution:
    if values.choices is not None:
        return distributions.CategoricalDistribution(values.choices)
    assert values.low is not None and values.high is not None
    if values.whole:
        return distributions.IntDistribution(int(values.low), int(values.high), values.log, int(values.step or 1))
    return distributions.FloatDistribution(values.low, values.high, values.log, values.step)
