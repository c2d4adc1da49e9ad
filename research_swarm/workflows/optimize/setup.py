"""An experiment's `workflow.json`, and the limits of one launch."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StrictBool, StrictInt, StrictStr, field_validator, model_validator

from research_swarm.contracts.base import Record
from research_swarm.contracts.search import Params

Number = StrictInt | Annotated[float, Field(strict=True)]
SEED_NAMES = ("seed", "random_seed", "random_state", "rng_seed")
"""A parameter of such a name is set by the engine, since to search it is to search for luck."""
_DOMAIN_FLAGS = {"matmul": ("--verify-cases", "4", "--verify-top", "3")}
"""The further flags of a domain's runners, as modalauto passes them, whose format this is."""


class Dimension(Record):
    """One parameter of a search space: `choices`, or a range."""

    model_config = ConfigDict(extra="forbid")

    low: Number | None = None
    high: Number | None = None
    log: bool = False
    type: Literal["int", "integer", "float", "categorical"] | None = None
    """Without a type, a range is of integers when its bounds and its default are written without a point."""
    step: Number | None = None
    choices: list[StrictBool | Number | StrictStr | None] | None = Field(default=None, min_length=1)
    default: StrictBool | Number | StrictStr | None = None
    description: str = ""

    @property
    def whole(self) -> bool:
        if self.type:
            return self.type in ("int", "integer")
        return all(not isinstance(value, float) for value in (self.low, self.high, self.default, self.step))

    def admits(self, value: object) -> bool:
        if self.choices is not None:
            return value in self.choices
        assert self.low is not None and self.high is not None
        if isinstance(value, bool) or not isinstance(value, int | float) or not self.low <= value <= self.high:
            return False
        steps = (value - self.low) / (self.step or 1)
        return not (self.whole or self.step) or abs(steps - round(steps)) < 1e-8

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None:
                raise ValueError("give either choices, or low and high")
            if self.default is None and None not in self.choices:
                self.default = self.choices[0]
        elif self.low is None or self.high is None or self.low > self.high:
            raise ValueError("give choices, or low and high with low not above high")
        elif self.log and (self.low <= 0 or self.step):
            raise ValueError("log needs a low above zero, and no step")
        elif self.step is not None and self.step <= 0:
            raise ValueError("step must be above zero")
        elif self.whole and any(value % 1 for value in (self.low, self.high, self.step or 1)):
            raise ValueError("low, high and step must be whole numbers")
        elif self.default is None:
            middle = math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2
            self.default = self.low if self.step else round(middle) if self.whole else middle
        if not self.admits(self.default):
            raise ValueError(f"the default {self.default!r} is not among its values")
        return self


class Command(Record):
    """A Python script and its arguments."""

    command: str = Field(min_length=1)
    args: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"command": given} if isinstance(given, str) else given

    @field_validator("args", mode="before")
    @classmethod
    def _numbers_as_text(cls, args: Any) -> Any:
        return [str(arg) if type(arg) in (int, float) else arg for arg in args] if isinstance(args, list) else args


class Setup(Record):
    """`workflow.json`. Fields that only other tools use are passed over."""

    name: str = ""
    description: str = ""
    domain: str = "custom"
    direction: Literal["minimize", "maximize"] = "minimize"
    primary_metric: str = "score"
    target: float | None = None
    stochastic: bool = False
    runner: Command | None = None
    command: str | None = Field(default=None, min_length=1)
    """In place of a runner, a shell command that prints `primary_metric`, with `{name}` for each parameter."""
    held_out: str | Command | None = None
    """Another runner, or beside `command` another command, which only the confirmation runs."""
    verifier: Command | None = None
    search_space: dict[str, Dimension] = Field(default_factory=dict)
    editable: list[str] = Field(default_factory=list)
    private: list[str] = Field(default_factory=list)
    include: list[str] = Field(default_factory=list)
    """Files and folders beside `experiments/` that a trial needs."""
    data: str | None = None
    """A file or folder that trials read in `$DATA_DIR`, and that is not copied for each."""
    venv: str | None = None
    requirements: str | None = None
    """A file in the experiment that lists the packages to install."""
    timeout_s: float = Field(default=240.0, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = {name: value for name, value in given.items() if value is not None}
        direction = str(fields.get("direction") or "minimize").strip().lower()
        if direction != "maximize" and not re.fullmatch(r"min\w*|(low|less|small)\w*([ _-]is[ _-]better)?", direction):
            raise ValueError(f'it has the direction {fields["direction"]!r}. Write "maximize" or "minimize".')
        fields["direction"] = "maximize" if direction == "maximize" else "minimize"
        return fields | {n: [fields[n]] for n in ("editable", "private", "include") if isinstance(fields.get(n), str)}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.runner) == bool(self.command):
            raise ValueError('give either "runner", a Python script, or "command", a shell command')
        if self.command:
            if self.verifier or isinstance(self.held_out, Command):
                raise ValueError('a "command" takes no verifier, and its "held_out" is a shell command too')
            if unused := [name for name in self.search_space if f"{{{name}}}" not in self.command]:
                raise ValueError(f"the command has no {{{unused[0]}}}, so that parameter would change nothing")
            words = re.findall(r"(?<=[\s=])\{([\w.-]+)\}(?!\S)", f"{self.command} {self.held_out or ''}")
            if unknown := [word for word in words if word not in (*self.search_space, "seed")]:
                raise ValueError(f"the command has {{{unknown[0]}}}, which is no parameter (--param)")
        return self

    @property
    def has_choices(self) -> bool:
        """Whether there is anything to search."""
        return bool(self.space or self.editable)

    @property
    def space(self) -> dict[str, Dimension]:
        """The parameters that are searched."""
        return {name: values for name, values in self.search_space.items() if name.lower() not in SEED_NAMES}

    @property
    def defaults(self) -> Params:
        return {name: values.default for name, values in self.space.items()}

    @property
    def domain_flags(self) -> tuple[str, ...]:
        """The further arguments that the format gives to the runners of its `domain`."""
        return _DOMAIN_FLAGS.get(self.domain, ())

    def gain(self, score: float, over: float) -> float:
        """How much better `score` is. Negative if it is worse."""
        return score - over if self.direction == "maximize" else over - score


class Launch(Record):
    """What one launch was asked for: the `options` of a search's settings."""

    proposer: Literal["optuna", "agents"] = "optuna"
    max_trials: int | None = Field(default=None, ge=0)
    """Trials over all launches."""
    max_steps: int | None = Field(default=None, ge=0)
    """Trials in this launch."""
    max_seconds: float | None = Field(default=None, ge=0)
    """Seconds over all launches."""
    plateau_steps: int | None = Field(default=None, ge=1)
    stop_on_target: bool = False
    keep_worktrees: bool = False
    one_of_each: bool = False
    """At most one agent of each role, whatever the backlog."""
