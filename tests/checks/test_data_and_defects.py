"""What `prepare_command` leaves in the data, and what counts as proof of a defect."""

import pytest

from research_swarm.engine.verify import verify
from research_swarm.lab.data import prepare
from research_swarm.store import files
from tests.checks.checked_run import refusals, unchecked
from tests.checks.corpus.project import experiments

# As the Hugging Face cache is laid out, and some links that are not.
FETCH = """cd "$DATA_DIR"; mkdir -p blobs snapshots/main; echo weights > blobs/1f
ln -s ../../blobs/1f snapshots/main/model; ln -s "$DATA_DIR/snapshots/main" latest; ln -s mine.txt also.txt
ln -s /etc/passwd outside; ln -s ../goal.md above; ln -s missing nowhere"""


def test_links_that_stay_inside_the_data_are_kept_and_verified(project):
    bench = project(experiments("error", prepare_command=FETCH), mutation_budget_s=0)
    (bench.run.data / "mine.txt").write_text("mine")
    bench.approve("read", "plan", "code")
    assert "left out: above, nowhere, outside" in unchecked(bench.check("experiment"))[0]
    kept = {"snapshots/main/model": "../../blobs/1f", "latest": "snapshots/main", "also.txt": "mine.txt"}
    assert files.links(bench.run.data) == kept
    assert bench.lab.execute('cat "$DATA_DIR/latest/model"', cwd=bench.run.data).stdout == "weights\n"
    bench.approve("experiment")
    assert refusals(verify(bench.run, rerun=False, sandbox=None)) == []
    (bench.run.data / "also.txt").unlink()
    assert "The data is not" in refusals(verify(bench.run, rerun=False, sandbox=None))[0]


def test_a_changed_or_removed_command_leaves_none_of_its_files(project):
    bench = project()
    (bench.run.data / "mine.txt").write_text("mine")
    for command, left in [(FETCH, None), ('touch "$DATA_DIR/new"', ["mine.txt", "new"]), (None, ["mine.txt"])]:
        prepare(bench.lab, command)
        assert not left or sorted(path.name for path in bench.run.data.iterdir()) == left


def shown_by(project, script, command="python experiments/bug.py", **options):
    defect = {"text": "It is wrong.", "command": command}
    bench = project({"experiments/bug.py": script}, experiments("error", defect=defect), mutation_budget_s=0)
    outcomes = bench.check("experiment", **options)
    return bench, next(outcome for outcome in outcomes if outcome.subject == "defect")


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("import average\naverage.mean([])", "python"),
        ("import average\nassert average.mean([1]) == 2", "python"),
        ("import average\nif average.mean([1]) != 2:\n    raise ValueError('not 2')", "python"),
        ("import average, sys\nsys.exit(average.mean([1]) != 2)", "python"),
        ("import average\ndef test_it():\n    assert average.mean([1]) == 2", "pytest"),
        ("import average\ndef test_it():\n    average.mean([])", "pytest"),
    ],
)
def test_a_failure_in_the_code_or_a_failed_expectation_shows_a_defect(project, script, command):
    assert shown_by(project, script, f"{command} experiments/bug.py", quick=True)[1].status == "passed"


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("import average\nassert avrage.mean([1]) == 2", "python"),
        ("import avrage", "python"),
        ("from average import maen", "python"),
        ("import average\naverage.mean([1], 2)", "python"),
        ("import json, average\njson.loads('{')", "python"),
        ("assert (", "python"),
        ("import average\ndef test_it():\n    assert avrage.mean([1]) == 2", "pytest"),
        ("import average", "pytest"),
        ("import average", "python ("),
    ],
)
def test_a_mistake_in_the_experimenters_own_script_shows_none(project, script, command):
    assert shown_by(project, script, f"{command} experiments/bug.py", quick=True)[1].status == "failed"
