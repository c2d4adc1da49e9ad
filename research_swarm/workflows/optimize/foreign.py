"""Experiments that have no `workflow.json`: a plain script that flags describe, and OpenEvolve's folder."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from research_swarm.contracts.errors import UserError
from research_swarm.papers import read_text
from research_swarm.workflows.optimize.board import typed_value

OPENEVOLVE_RUNNER = Path(__file__).with_name("openevolve_runner.py")
_FORMS = "Write NAME=LOW:HIGH or NAME=A,B,C. A range may add :log or :linear, and either form @BASELINE."


def search_space(params: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The `search_space` that `--param` flags stand for."""
    space: dict[str, dict[str, Any]] = {}
    for param in params:
        if not (found := re.fullmatch(r"\s*([\w.-]+)\s*=([^@]+)(?:@(.+))?", param)):
            raise UserError(f"--param {param!r} cannot be read. {_FORMS}")
        name, values, default = found.groups()
        if name in space:
            raise UserError(f"--param {name} is given twice.")
        space[name] = _values(values, param) | ({"default": _typed(default)} if default else {})
    return space


def _typed(word: str) -> Any:
    """A number, or else the word as the script will get it."""
    return value if type(value := typed_value(word.strip())) in (int, float) else word.strip()


def _values(text: str, param: str) -> dict[str, Any]:
    if not re.match(r"[-+\d\s.,eE]*:", text):
        if not all(choices := [word.strip() for word in text.split(",")]) or len(choices) < 2:
            raise UserError(f"--param {param!r} needs a range, or two choices or more. {_FORMS}")
        return {"choices": [*map(_typed, choices)]}
    low, high, *scale = map(_typed, text.split(":"))
    if scale not in ([], ["log"], ["linear"]) or not all(
        type(n) in (int, float) and math.isfinite(n) for n in (low, high)
    ):
        raise UserError(f"--param {param!r} is no range of two numbers, written with a decimal point. {_FORMS}")
    # A learning rate from 0.001 to 1 is meant by its order of magnitude.
    wide = isinstance(low, float) and 0 < low <= high / 100
    return {"low": low, "high": high, "log": scale == ["log"] if scale else wide}


def openevolve(root: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
    """What a `workflow.json` would say of such a folder, with the fields that flags give. None if it is not one."""
    programs = sorted(root.glob("initial_program.*"), key=lambda path: path.suffix != ".py")
    if not (programs and (root / "evaluator.py").is_file()):
        return None
    program, metric, config = programs[0].name, given.get("primary_metric", "combined_score"), root / "config.yaml"

    def runner(evaluator: str) -> dict[str, Any]:
        if not (root / evaluator).is_file():
            raise UserError(f"There is no evaluator {evaluator} in {root}.")
        paths = [f"{{experiment_root}}/{name}" for name in (evaluator, program)]
        return {"command": str(OPENEVOLVE_RUNNER), "args": [*paths, metric]}

    try:
        settings = (config.is_file() and yaml.safe_load(read_text(config))) or {}
        task = (settings.get("prompt") or {}).get("system_message") or ""
        timeout = (settings.get("evaluator") or {}).get("timeout") or 300
    except (yaml.YAMLError, AttributeError) as error:
        raise UserError(f"{config} is not an OpenEvolve configuration: {error}") from None
    marked = "EVOLVE-BLOCK-START" in read_text(programs[0])
    return {
        "description": f"{task} {'Change only what lies between the EVOLVE-BLOCK marks.' * marked}".strip(),
        **{"direction": "maximize", "primary_metric": metric, "timeout_s": timeout, "editable": [program]},
        **given,
        "runner": runner("evaluator.py"),
        "held_out": runner(given["held_out"]) if "held_out" in given else None,
    }
