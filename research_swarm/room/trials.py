"""A search's part of a page's stream, and an idea as a person types it."""

import re
from typing import Any

from research_swarm.contracts.search import Params, SearchPrepared
from research_swarm.store.run import Run
from research_swarm.workflows import traits
from research_swarm.workflows.optimize.board import typed_value
from research_swarm.workflows.optimize.view import SearchView

_PAIR = r'([\w.-]+)\s*=\s*("[^"]*"|[^\s,;="]+)'


class TrialFeed:
    """Gives each trial, and the board, once and then only when it changes."""

    def __init__(self, run: Run) -> None:
        self._run, self._seq = run, 0
        self._view: SearchView | None = None
        self._board: list[dict[str, Any]] | None = None

    def updates(self) -> dict[str, Any] | None:
        """What has changed in the search since the last call. None unless the run is a search."""
        if not self._view:
            if not (traits(self._run.state.settings).trials and self._run.journal.find(SearchPrepared)):
                return None
            self._view = SearchView(self._run)
        summary, board = self._view.summary(), self._view.board()
        updates = {"summary": summary, "trials": self._view.trials(self._seq)}
        updates |= {} if board == self._board else {"board": board}
        self._seq, self._board = summary["seq"], board
        return updates


def parameters(typed: str) -> Params:
    """The parameters of an idea that is only `name=value` pairs or a JSON object. An idea in words has none."""
    if isinstance(whole := typed_value(typed), dict):
        return whole
    if not re.fullmatch(rf"\s*(?:{_PAIR}(?:[\s,;]+|$))++", typed):
        return {}
    return {name: typed_value(value) for name, value in re.findall(_PAIR, typed)}
