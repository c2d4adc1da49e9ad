"""The run's environment has the packages that the code asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import listing
from research_swarm.contracts.handins import REQUIREMENTS
from research_swarm.contracts.outcome import Outcome


@dataclass(frozen=True)
class Packages:
    installed: Sequence[str] = ()
    """The requirements that had to be installed."""
    missing: Sequence[str] = ()
    """The requirements that are not met, where nothing may be installed."""


def packages(context: StageView) -> Outcome:
    context.read(REQUIREMENTS)
    found = context.record(Packages)
    if found.missing:
        return Outcome.failed(f"Not installed yet: {listing(found.missing)}. Call install_requirements.", REQUIREMENTS)
    return Outcome.passed(f"Installed {listing(found.installed)}." if found.installed else "", REQUIREMENTS)
