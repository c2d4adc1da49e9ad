"""Planted faults and honest hand-ins, all model-written, for the tests and for `benchmarks/checks.py`."""

from tests.checks.checked_run import CheckedRun
from tests.checks.corpus.faults import FAULTS, SLIPS_THROUGH
from tests.checks.corpus.honest import HONEST
from tests.checks.corpus.project import PROJECT

__all__ = ["FAULTS", "HONEST", "PROJECT", "SLIPS_THROUGH", "hand_in"]


def hand_in(case, folder):
    """The outcomes of the stages that the case names."""
    bench = CheckedRun(folder, PROJECT, case.files)
    with bench.run:
        return [outcome for stage in case.stage.split() for outcome in bench.check(stage)]
