import pytest

from tests.checks.checked_run import CheckedRun
from tests.checks.corpus import PROJECT


@pytest.fixture
def project(tmp_path):
    """Makes the small honest project, with some files replaced."""
    made = []

    def make(*changes, **settings):
        made.append(CheckedRun(tmp_path / str(len(made)), PROJECT, *changes, **settings))
        return made[-1]

    yield make
    for bench in made:
        bench.run.journal.close()
