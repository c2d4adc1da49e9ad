"""The tools by which a search's agents use its board."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, Field

from research_swarm.contracts import search as se
from research_swarm.contracts.errors import Refusal, UserError
from research_swarm.contracts.search import Params
from research_swarm.contracts.workflow import Tool
from research_swarm.engine.context import Context
from research_swarm.workflows.optimize import board, briefs
from research_swarm.workflows.optimize.state import SearchState


class IdeaArguments(BaseModel):
    text: str = Field(min_length=1, description="A one-line title, then what to change and why it should help")
    parent: int | None = Field(default=None, description="The trial to build on; 0 to start anew; by default the best")
    params: dict[str, bool | int | float | str | None] = Field(
        default_factory=dict,
        description="Changes to the parent's parameters, run with no file edited. If code changes too, use the text",
    )


class ParamsArguments(BaseModel):
    params: dict[str, bool | int | float | str | None] = Field(description="Changes to the parent's parameters")


class NoteArguments(BaseModel):
    text: str = Field(min_length=1, max_length=board.MAX_CHARACTERS)


class TrialArguments(BaseModel):
    trial: int


@contextmanager
def _as_refusal() -> Iterator[None]:
    """Turns the board's `UserError` into a `Refusal`, so that a model's mistake goes back to the model."""
    try:
        yield
    except UserError as error:
        raise Refusal(str(error)) from None


def params_tool(search: SearchState, chosen: Params) -> Tool:
    """Fills `chosen` with the parameters that an implementor wants its trial to run with."""

    def set_params(_: Context, given: ParamsArguments) -> str:
        with _as_refusal():
            board.check_params(search.setup, dict(given.params))
        chosen.update(given.params)
        return f"Your trial will run with {json.dumps(chosen)}."

    return Tool("set_params", "Sets parameters for the trial of your change.", ParamsArguments, set_params)


def board_tools(search: SearchState, author: str) -> list[Tool]:
    def post_idea(_: Context, given: IdeaArguments) -> str:
        if not given.params and not search.setup.editable:
            raise Refusal("No file is editable in this experiment, so an idea needs params.")
        with _as_refusal():
            idea = board.post_idea(search, author, given.text, dict(given.params), given.parent)
        return "It is on the board." if idea.repeats is None else "That repeats an earlier idea, and is merged into it."

    def post_note(context: Context, given: NoteArguments) -> str:
        context.run.journal.append(se.NotePosted(author=author, text=given.text))
        return "It is on the board."

    def read_trial(_: Context, given: TrialArguments) -> str:
        with _as_refusal():
            return briefs.describe(search, search.trial(given.trial))

    return [
        Tool("post_idea", "Puts one idea on the board, to be tried.", IdeaArguments, post_idea),
        Tool("post_note", "Tells the rest of the team something that they should know.", NoteArguments, post_note),
        Tool("read_trial", "Shows a trial's score, its change and the end of its output.", TrialArguments, read_trial),
    ]
