import shutil

import pytest

from tests.harness import UNATTENDED, Swarm


@pytest.fixture(scope="session")
def _delivered(tmp_path_factory):
    with Swarm(tmp_path_factory.mktemp("delivered")) as swarm:
        swarm.start(*UNATTENDED, code=0)
    return swarm.root


@pytest.fixture
def earlier(swarm, _delivered):
    """The small study, delivered, as the run `earlier`."""
    return shutil.copytree(_delivered, swarm.runs / "earlier", symlinks=True, ignore=shutil.ignore_patterns("claude"))
