import json
import threading
from functools import partial

import pytest

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import Interrupted, Refusal
from research_swarm.contracts.settings import Settings
from research_swarm.lab import receipts
from research_swarm.lab.batch import Batch
from research_swarm.lab.copies import SOURCES
from research_swarm.lab.jobs import Job
from research_swarm.lab.lab import Lab
from research_swarm.lab.outputs import read_metrics
from research_swarm.lab.queue import recorded_queue
from research_swarm.lab.results import compute, record_results, write_results
from research_swarm.lab.seeds import TRIAL_SEED, draw_seeds
from research_swarm.lab.values import Values
from research_swarm.store import files
from research_swarm.store.run import start
from tests.harness import wait_until

WRITE = 'echo "{\\"x\\": $SEED}" > "$OUT_DIR/metrics.json"'


def measure(lab, command=WRITE, seeds=(1, 2, 3), **fields):
    seen = files.walk(lab.run.workspace, SOURCES)
    with recorded_queue(lab, "measure") as queue:
        batch = Batch(queue, lab.run.workspace, total=len(seeds))
        batch.run([Job("../An experiment", command, seed, seen, **fields) for seed in seeds])
    return sorted((result.receipt for result in batch.results.values()), key=lambda receipt: receipt.seed)


def results_of(lab, done):
    return compute([], {}, Values([receipts.JobResult(receipt, lab.run.workspace) for receipt in done], [1, 2, 3]))


def test_seeds_are_drawn_once_and_extended(lab):
    first = draw_seeds(lab.run, 3)
    more = draw_seeds(lab.run, 5)
    assert more[:3] == first == draw_seeds(lab.run, 3)
    assert len({*more, TRIAL_SEED}) == 6 and len(lab.run.journal.find(ev.SeedsDrawn)) == 2


def test_a_receipt_records_the_execution_and_the_code_that_ran(lab, tmp_path):
    files.write(lab.run.workspace / "code/model.py", "ANSWER = 42")
    command = f"python -c 'import model; print(model.ANSWER)'; echo spoilt > code/model.py; {WRITE}"
    first, second = measure(lab, command, [7, 8])
    assert (first.seed, first.metrics, first.exit_code) == (7, {"x": 7}, 0) and "numpy" in first.packages
    assert (lab.run.workspace / max(second.logs)).read_text() == "42\n"
    assert list(first.outputs) == [f"results/receipts/{first.id}/out/metrics.json"]
    lab.run.snapshots.extract(first.snapshot, tmp_path / "then")
    assert files.digest(files.hashes(tmp_path / "then")) == first.code_hash


@pytest.mark.parametrize("changed", ["workspace/code/a.py", "workspace/experiments/b.py", "data/c.csv"])
def test_a_receipt_is_reused_until_an_input_changes(lab, changed):
    first = measure(lab)
    files.write(lab.run.workspace / "plans/plan.md", "No input.")
    assert measure(lab) == first
    files.write(lab.run.root / changed, "1")
    assert not {receipt.id for receipt in first} & {receipt.id for receipt in measure(lab)}
    assert all(receipts.intact(lab.run, event) for event in lab.run.journal.find(ev.Executed))


def test_a_damaged_receipt_is_not_reused(lab):
    first = measure(lab)
    (lab.run.workspace / next(iter(first[1].outputs))).write_text('{"x": 99}')
    assert [a.id == b.id for a, b in zip(first, measure(lab), strict=True)] == [True, False, True]


def test_after_a_crash_nothing_finished_is_repeated_and_no_half_receipt_is_left(lab):
    lab.run.journal.listeners.append(lambda event: isinstance(event, ev.Executed) and lab.stop.set())
    with pytest.raises(Interrupted):
        measure(lab)
    lab.run.journal.listeners.clear()
    lab.stop.clear()
    folder = lab.run.workspace / receipts.FOLDER
    files.write(folder / "half/stdout.txt", "")
    files.write(folder / "half.json", "{")
    receipts.sweep(lab.run)
    done = measure(lab)
    assert [event.receipt for event in lab.run.journal.find(ev.Executed)] == [receipt.id for receipt in done]
    assert {path.stem for path in folder.iterdir()} == {receipt.id for receipt in done}


def test_a_failed_seed_stays_on_record_and_cannot_be_left_out(lab):
    done = measure(lab, f'[ "$SEED" != 2 ] || exit 5; {WRITE}')
    results = results_of(lab, done)
    assert [receipt.error for receipt in done] == [None, "exit code 5"]
    assert (results.experiments_executed, results.exit_code, len(results.failures)) == (False, 5, 1)


def test_jobs_run_side_by_side(lab):
    lab.run.journal.append(ev.RunResumed(settings=Settings(jobs=2)))
    # Each ends only once the other has begun.
    meet = 'touch "$DATA_DIR/$SEED"; until [ -e "$DATA_DIR/1" -a -e "$DATA_DIR/2" ]; do sleep 0.02; done'
    lab.sandbox = type(lab.sandbox)("none")
    assert [receipt.metrics for receipt in measure(lab, f"{meet}; {WRITE}", [1, 2])] == [{"x": 1}, {"x": 2}]
    assert [event.done for event in lab.run.journal.find(ev.Progress)] == [0, 1, 2]


def test_results_json_follows_the_journal(lab):
    lab.run.journal.append(ev.StagesDeclared(after={"measure": []}))
    results, file = results_of(lab, measure(lab)), lab.run.workspace / "results/results.json"
    for _ in range(2):
        record_results(lab.run, "measure", results)
    assert json.loads(file.read_text())["metrics"]["x"]["values"] == [1, 2, 3]
    assert len(lab.run.journal.find(ev.Measured)) == 1
    lab.run.journal.append(ev.StageReopened(stage="measure", cause="revise", feedback=[]))
    write_results(lab.run)
    assert not file.exists()


@pytest.mark.parametrize(
    "text",
    [
        '{"a": "1"}',
        '{"a": true}',
        '{"a": {"b": 1}}',
        '{"a": 1, "a": 1}',
        "[]",
        "",
        '{"": 1}',
    ],
)
def test_metrics_are_names_to_numbers(tmp_path, text):
    (tmp_path / "metrics.json").write_text(text)
    with pytest.raises(Refusal, match=r"metrics\.json"):
        read_metrics(tmp_path, {})


def test_a_link_among_the_outputs_is_not_followed(lab, tmp_path):
    (tmp_path / "outside.json").write_text('{"x": 1}')
    (receipt,) = measure(lab, f'ln -s {tmp_path}/outside.json "$OUT_DIR/metrics.json"', [1])
    assert "is a link" in receipt.error and receipt.outputs == {}


def test_a_value_that_is_not_finite_is_kept_as_diverged(tmp_path):
    (tmp_path / "metrics.json").write_text('{"a": NaN, "b": -Infinity, "c": null, "d": 1e999, "e": 2, "m": "0.10"}')
    assert read_metrics(tmp_path, {"m": 0.1}) == {"a": None, "b": None, "c": None, "d": None, "e": 2}


def test_a_job_is_journalled_when_it_is_submitted_and_has_a_live_log(lab):
    def stop_once_it_has_spoken():
        wait_until(lambda: any(log.read_text() == "begun\n" for log in lab.run.private.glob("jobs/*/*/stdout.txt")))
        lab.stop.set()

    threading.Thread(target=stop_once_it_has_spoken).start()
    with pytest.raises(Interrupted):
        measure(lab, "echo begun; sleep 600", [7], params={"m": 2})
    (submitted,) = lab.run.journal.find(ev.JobSubmitted)
    assert (submitted.seed, submitted.params, submitted.executor) == (7, {"m": 2}, "local")
    assert lab.run.journal.find(ev.Executed) == [] and not list(lab.run.private.glob("jobs/*/*/outcome.json"))


def test_an_interrupted_job_finds_its_checkpoint_and_its_rows(lab):
    command = """row() { echo "{\\"step\\": $1, \\"x\\": $2}" >> $OUT_DIR/rows.jsonl; }
    if [ -e $CHECKPOINT_DIR/at ]; then row 2 20; row 3 30
    else row 1 1; row 2 2; printf '{"st' >> $OUT_DIR/rows.jsonl; touch $CHECKPOINT_DIR/at; sleep 600; fi"""
    saved = partial(lab.run.private.glob, "jobs/*/*/checkpoint/at")
    threading.Thread(target=lambda: (wait_until(lambda: list(saved())), lab.stop.set())).start()
    with pytest.raises(Interrupted):
        measure(lab, command, [1], by=["step"])
    lab.stop.clear()
    (receipt,) = measure(lab, command, [1], by=["step"])
    values = Values([receipts.JobResult(receipt, lab.run.workspace)], [1])
    assert receipt.resumed and values.select("x", ["step"]).numbers.tolist() == [[1], [20], [30]]
    assert not list(saved())


def test_a_job_that_ended_before_the_engine_died_is_collected_and_not_run_again(lab, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(receipts, "write", lambda *_, **__: 1 / 0)
        measure(lab, seeds=[1])
    assert measure(lab, seeds=[1])[0].metrics == {"x": 1}
    assert len(lab.run.journal.find(ev.JobSubmitted)) == 1


def test_no_path_that_a_job_is_given_needs_quoting(tmp_path, sandbox):
    with start(tmp_path / "my runs/run one", "Measure.", Settings()) as run:
        files.write(run.workspace / "code/model.py", "")
        (receipt,) = measure(Lab(run, sandbox), "python3 -c 'import model' && echo {} > $OUT_DIR/metrics.json", [1])
    assert receipt.error is None
