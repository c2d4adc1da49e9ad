"""The run's environment has the packages that the code asks for."""

from research_swarm.checks.handed_in import listing
from research_swarm.contracts.handins import REQUIREMENTS
from research_swarm.contracts.outcome import Outcome
from research_swarm.engine.context import Context


def packages(context: Context) -> Outcome:
    text = context.read(REQUIREMENTS)
    if not context.quick:
        installed = context.lab.install(text)
        return Outcome.passed(f"Installed {listing(installed)}." if installed else "", REQUIREMENTS)
    if missing := context.lab.environment.missing(text):
        return Outcome.failed(f"Not installed yet: {listing(missing)}. Call install_requirements.", REQUIREMENTS)
    return Outcome.passed(subject=REQUIREMENTS)
