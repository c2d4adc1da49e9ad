"""What mutation costs: frameworks are imported once, findings are kept, and large files are shared."""

import hashlib

import pytest

from research_swarm.lab.mutation.runs import MutantRunner
from research_swarm.store import files
from tests.checks.checked_run import refusals, unchecked
from tests.checks.corpus.project import MEASURE, experiments, measures, script
from tests.harness import needs_sandbox


@pytest.fixture
def runs(monkeypatch):
    """Each run on a mutant, with its experiment."""
    made, run = [], MutantRunner.run

    def counted(self, job, *arguments, **options):
        made.append((job.experiment, run(self, job, *arguments, **options)))
        return made[-1][1]

    monkeypatch.setattr(MutantRunner, "run", counted)
    return made


def test_all_mutants_share_one_import_of_a_framework(project, runs):
    """The stand-in for the framework draws a number as it is imported."""
    bench = project(measures("import torch\nmean([1])\nmetrics = {'error': rng.random(), 'import': torch.DRAWN}"))
    bench.lab.environment.ensure()
    framework = "import random\ndefault_generator = random.Random()\nDRAWN = random.random()\n"
    (bench.lab.environment.site / "torch.py").write_text(framework)
    assert "no mutation of code/ moves it" in refusals(bench.check("experiment"))[0]
    drawn = [run.values["import", ""] for _, run in runs if run.values]
    assert len(drawn) > 5 and len(set(drawn)) == 1


def test_forks_do_not_share_numpys_unseeded_generator(project, monkeypatch):
    monkeypatch.setattr("research_swarm.workflows.reproduce.movements.FAST_S", -99)
    noise = measures("import numpy.random\nmetrics = {'error': mean([numpy.random.rand()])}")
    bench = project(noise, experiments("error", first={"quick_command": "python experiments/error.py --quick"}))
    assert "does not repeat" in unchecked(bench.check("experiment"))[0]


def test_only_a_changed_experiment_is_probed_again(project, runs):
    bench = project()
    first = bench.check("experiment")
    runs.clear()
    bench.write(script(MEASURE.replace('"error"', '"more"'), "more") | experiments("error", "more"))
    again = bench.check("experiment")
    assert [name for name, _ in runs] == ["more"]
    assert [o for o in again if o.check == "metrics_move"] == [o for o in first if o.check == "metrics_move"]
    bench.write(measures("mean([1])\nmetrics = {'error': rng.random()}"))
    assert "no mutation" in refusals(bench.check("experiment"))[0]


@needs_sandbox
def test_a_large_file_is_hashed_once_and_no_job_can_change_it(project, monkeypatch):
    monkeypatch.setattr(files, "LARGE", 50_000)
    monkeypatch.setattr(files, "_TICK_NS", 0)
    hashed, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, name: hashed.append(file.name) or digest(file, name))
    reads = """
        from average import mean
        metrics = {"error": mean([rng.random()]), "first": open("code/weights.bin", "rb").read(1)[0]}
    """
    bench = project(script(reads), {"code/weights.bin": "a" * 60_000}, jobs=1)
    assert refusals([*bench.check("code"), *bench.check("experiment")]) == []
    assert bench.run.state.results.metrics["first"].values == [ord("a")] * 2
    bench.write(script('os.chmod(name := "code/weights.bin", 0o644)\nopen(name, "r+b", 0).write(b"b")\nmetrics = {}'))
    assert "which all jobs share" in refusals(bench.check("experiment"))[0]
    weights = bench.run.workspace / "code/weights.bin"
    assert hashed.count(str(weights)) == 1 and weights.read_text() == "a" * 60_000
    weights.write_text("c" * 60_000)
    assert files.sha256(weights) == hashlib.sha256(b"c" * 60_000).hexdigest()
    bench.run.snapshots.restore(bench.run.state.stages["code"].snapshot, ["code"])
    assert weights.read_text() == "a" * 60_000
