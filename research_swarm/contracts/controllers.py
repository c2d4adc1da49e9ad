"""The controllers' names. Each is a package in `research_swarm/controllers/`."""

from typing import Literal, get_args

ControllerName = Literal["claude", "codex", "openclaw"]
CONTROLLERS: tuple[ControllerName, ...] = get_args(ControllerName)
DEFAULT_CONTROLLER = CONTROLLERS[0]
