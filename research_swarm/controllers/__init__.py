"""What drives the models, and the policy that holds them.

A controller is a package here, named in `contracts/controllers.py`, with the two functions of `ControllerPackage`.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from research_swarm.contracts.controllers import ControllerName

if TYPE_CHECKING:
    from research_swarm.controllers.base import Controller


class ControllerPackage(Protocol):
    """A controller's package. It must import on a machine that lacks the controller's program."""

    def check(self, env: Mapping[str, str], *, unconfined: bool) -> str:
        """Says what the controller would use, or raises `UserError` for what it lacks. It calls no service.

        `unconfined` means that there is no sandbox, and that the user has not agreed to go without.
        """

    def create(self, conversation: str) -> "Controller":
        """A controller whose conversation has that name in the journal. Nothing starts before its first turn."""


def controller_package(name: ControllerName) -> ControllerPackage:
    return cast(ControllerPackage, import_module(f"{__name__}.{name}"))
