"""Which files a job sees."""

import pytest

from research_swarm.contracts.errors import Refusal
from research_swarm.contracts.handins import Experiment
from research_swarm.lab.grid import jobs_of
from research_swarm.store import files

PROJECT = {
    "code/USAGE.md": "Call train.",
    "code/trace.json": "{}",
    "code/net/__init__.py": "from .layers import Layer",
    "code/net/layers.py": "",
    "code/metrics.py": "",
    "code/tests/test_net.py": "import net",
    "experiments/experiments.json": "{}",
    "experiments/train.py": '"""See plot.py."""\nimport net\ndef evaluate(): ...  # plot\nopen(f"{x}.json")',
    "experiments/evaluate.py": "import metrics",
    "experiments/plot.py": "open('experiments/style.mplstyle')",
    "experiments/style.mplstyle": "",
    "experiments/words.txt": "",
}
TRAIN = ["code/net/__init__.py", "code/net/layers.py", "experiments/train.py", "experiments/words.txt"]


def seen(root, changes=(), build=None, **train):
    for name, text in (PROJECT | dict(changes)).items():
        files.write(root / name, text)
    experiments = [
        Experiment(**{"name": "train", "command": "python experiments/train.py"} | train),
        Experiment(name="evaluate", command="python -m experiments.evaluate", needs=["train"]),
        Experiment(name="plot", command="cd experiments && python plot.py"),
    ]
    return {job.experiment: job.files for job in jobs_of(experiments, [1], root, build)}


def test_a_job_sees_what_its_script_leads_to_and_what_its_needs_saw(tmp_path):
    assert seen(tmp_path) == {
        "train": TRAIN,
        "evaluate": sorted([*TRAIN, "code/metrics.py", "experiments/evaluate.py"]),
        "plot": ["experiments/plot.py", "experiments/style.mplstyle", "experiments/words.txt"],
    }


@pytest.mark.parametrize(
    ("script", "further"),
    [
        ("import importlib; importlib.import_module(name)", "code/metrics.py"),
        ("subprocess.run([sys.executable, '-m', 'metrics'])", "code/metrics.py"),
        ("subprocess.run(['python', here / 'plot.py'])", "experiments/style.mplstyle"),
        ("def f():\n    from experiments import evaluate", "code/metrics.py"),
        ("open(f'{name}.mplstyle')", "experiments/style.mplstyle"),
        ("open('code/USAGE.md')", "code/USAGE.md"),
        ("print 'old'", "code/metrics.py"),
    ],
)
def test_other_ways_to_a_file_are_followed(tmp_path, script, further):
    assert further in seen(tmp_path, {"experiments/train.py": script})["train"]


def test_a_shell_script_a_grid_and_a_build_lead_on(tmp_path):
    script = {"experiments/go.sh": "python experiments/train.py"}
    assert set(TRAIN) < set(seen(tmp_path, script, command="sh experiments/go.sh")["train"])
    assert "code/metrics.py" in seen(tmp_path, grid={"script": ["code/metrics.py"]})["train"]
    assert "code/metrics.py" in seen(tmp_path, build="make")["train"]


def test_inputs_name_the_only_files_beside_the_script(tmp_path):
    assert seen(tmp_path, inputs=["./code/**/l*.py"])["train"] == ["code/net/layers.py", "experiments/train.py"]
    assert seen(tmp_path, inputs=["code/net/"])["train"] == TRAIN[:3]
    with pytest.raises(Refusal, match=r"of train name code/nets\.py, which matches no file"):
        seen(tmp_path, inputs=["code/nets.py"])


@pytest.mark.parametrize("library", ["import importlib; importlib.import_module(name)", "__all__ = ['where']"])
def test_a_new_script_is_not_seen_because_of_a_word_in_the_library(tmp_path, library):
    changes = {"code/net/__init__.py": library, "experiments/where.py": ""}
    assert "experiments/where.py" not in seen(tmp_path, changes)["train"]
