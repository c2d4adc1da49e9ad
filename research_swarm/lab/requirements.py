"""The packages that a run's code asks for."""

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import REQUIREMENTS
from research_swarm.lab.environment import parse_requirements
from research_swarm.store import handins
from research_swarm.store.run import Run


def requirements_of(run: Run, name: str = REQUIREMENTS) -> str:
    """The text of a requirements file, less the options, paths and URLs that came with a given repository."""
    given = run.state.given_code
    theirs = run.snapshots.read(given.snapshot, name).decode("utf-8-sig", "replace").splitlines() if given else []
    lines = handins.read(run.workspace, name).splitlines()
    return "\n".join(line for line in lines if line not in theirs or _is_plain(line))


def _is_plain(line: str) -> bool:
    try:
        parse_requirements(line)
    except Refusal:
        return False
    return True
