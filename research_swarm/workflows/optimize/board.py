"""Steering a search: ideas on its board, from the user and the agents alike, and halted branches."""

import json
import re
from collections.abc import Mapping
from typing import Any

from research_swarm.contracts import search as se
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.search import Params
from research_swarm.store.run import Run
from research_swarm.workflows.optimize.setup import SEED_NAMES, Setup
from research_swarm.workflows.optimize.state import BASELINE, SearchState

MAX_CHARACTERS = 4000
_FILLERS = frozenset(["a", "an", "the", "please", "try", "use", "using", "we", "should", "let", "s"])


def post_idea(search: SearchState, author: str, text: str, params: Params, parent: int | None) -> se.IdeaPosted:
    """Puts an idea on the board. One that repeats an earlier idea is merged into it, and is not tried again."""
    if not text.strip() and not params:
        raise UserError("The idea is empty. Say what to try, or give parameters.")
    if len(text) + len(json.dumps(params)) > MAX_CHARACTERS:
        raise UserError(f"The idea is over {MAX_CHARACTERS} characters. Make it shorter.")
    check_params(search.setup, params)
    idea = se.IdeaPosted(author=author, text=text.strip(), params=params, parent=parent)

    def check(_: object) -> None:
        search.refresh()
        if parent is not None and search.trial(parent).halted:
            raise UserError(f"Trial {parent} is in a halted branch. Build on another.")
        # One that was dropped may be asked for again.
        kept = (i for i in search.ideas.values() if search.idea_outcomes.get(i.seq, "trial").startswith("trial"))
        idea.repeats = next((other.seq for other in kept if _gist(other) == _gist(idea)), None)

    return search.run.journal.append(idea, check=check)


def add_idea(run: Run, text: str = "", *, params: Mapping[str, Any] | None = None, parent: int | None = None) -> str:
    """Puts an idea ahead of all others, now or at the next launch. Returns a sentence that says what happens to it.

    `params` are changes to those of `parent`, which is by default the best trial. Words alone need the agents.
    """
    idea = post_idea(SearchState(run), "user", text, dict(params or {}), parent)
    if idea.repeats is not None:
        return f"That repeats idea {idea.repeats}, and is merged into it."
    if not params and run.state.settings.options.get("proposer") != "agents":
        return f"Idea {idea.seq} waits for a launch with agents, since Optuna can only try parameters."
    return f"Idea {idea.seq} is tried {'next' if run.has_owner else 'at the next launch'}."


def typed_value(typed: str) -> Any:
    """A parameter's value as a person types it: JSON, `.5`, `True`, or else text."""
    try:
        return json.loads(typed.lower() if typed in ("True", "False") else re.sub(r"^(-?)\.(?=\d)", r"\g<1>0.", typed))
    except (ValueError, RecursionError):
        return typed


def halt_branch(run: Run, trial: int) -> str:
    """Ends the work on a trial and on all that descend from it. Their scores stand. Returns a sentence."""
    if trial == BASELINE:
        raise UserError("Trial 0 is the baseline, from which all others descend. Stop the search instead.")
    if not SearchState(run).trial(trial).halted:
        run.journal.append(se.BranchHalted(trial=trial))
    return f"Nothing more is built on trial {trial}."


def check_params(setup: Setup, params: Params) -> None:
    """Raises `UserError` for parameters outside the search space. Without a space, any flat object will do."""
    for name, value in params.items():
        if name.lower() in SEED_NAMES:
            raise UserError(f"The engine sets {name}, since another seed is no improvement. Leave it out.")
        if isinstance(value, list | dict) or (isinstance(value, float) and not abs(value) < float("inf")):
            raise UserError(f"The parameter {name} must be one finite number, text, true or false.")
        if setup.space and name not in setup.space:
            raise UserError(f"There is no parameter {name!r}. There are: {', '.join(setup.space)}.")
        if setup.space and not setup.space[name].admits(value):
            allowed = setup.space[name].model_dump_json(include={"low", "high", "step", "choices"}, exclude_none=True)
            raise UserError(f"{name} cannot be {value!r}. Its values are {allowed}.")


def _gist(idea: se.IdeaPosted) -> object:
    """What two ideas share if they differ only in case, punctuation and filler. The words' order counts."""
    words = [word for word in re.findall(r"\w+(?:\.\d+)?|[-+*/<>=]", idea.text.lower()) if word not in _FILLERS]
    return words, idea.params, idea.parent
