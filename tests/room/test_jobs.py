"""Running jobs, as the room, `status` and `logs` show them."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.sync_api import expect

from research_swarm.contracts import events as ev
from research_swarm.lab.lab import Lab
from research_swarm.lab.progress import JobStatus
from research_swarm.lab.sandbox import find_sandbox
from tests.harness import UNATTENDED, wait_until
from tests.lab.test_receipts import measure
from tests.room.rig import assert_accessible, written_run

STEPS = r"""printf 'loading <b>\033[2J\n'
for epoch in 1 2 3; do
  echo "{\"epoch\": $epoch, \"loss\": 0.$((9 - epoch))}" >> $OUT_DIR/rows.jsonl
  until [ $SEED = 1 -o -e $CHECKPOINT_DIR/$epoch ]; do sleep 0.05; done
  echo "epoch $epoch is over"
done"""


@contextmanager
def training(runs_dir):
    """Seed 1 is done and seed 2 waits. Yields a function that lets it end an epoch."""
    with written_run(runs_dir, "run") as run, run.own(), ThreadPoolExecutor(1) as pool:
        lab = Lab(run, find_sandbox())
        done = pool.submit(measure, lab, STEPS, [1, 2], by=["epoch"], params={"width": 8})
        try:
            wait_until(lambda: len(run.journal.find(ev.JobSubmitted)) == 2)
            (rows,) = wait_until(lambda: list(run.private.glob("jobs/*/*/out/rows.jsonl")))
            yield lambda epoch: (rows.parents[1] / f"checkpoint/{epoch}").touch()
            done.result(90)
        finally:
            lab.stop.set()


def test_the_room_draws_a_curve_as_it_grows(page, address, runs_dir):
    with training(runs_dir) as end:
        page.goto(address)
        page.get_by_role("link", name="experiments: 1 of 2").click()
        row, curves = page.get_by_role("row", name="seed 2"), page.locator("path.curve")
        expect(row).to_contain_text("running")
        expect(row).to_contain_text("epoch=1, loss=0.8")
        expect(page.get_by_text("s left")).to_be_visible()
        end(1)
        expect(row).to_contain_text("epoch=2, loss=0.7")
        assert sorted(curve.get_attribute("d").count("L") for curve in curves.all()) == [1, 2]
        row.get_by_role("link").click()
        expect(page.get_by_role("group", name="stdout")).to_contain_text("loading <b>")
        assert_accessible(page)
        end(2), end(3)
        expect(row).to_contain_text("done")


def test_status_and_logs_follow_a_job(swarm):
    with training(swarm.runs) as end:
        shown = " ".join(swarm.cli("status", "run", code=0).stdout.split())
        assert "epoch=1 loss=0.8" in shown and "Jobs: 1 running, 1 done. About" in shown
        assert [(job["seed"], job["state"], job["row"]["epoch"]) for job in swarm.status()["jobs"]] == [
            (2, "running", 1),
            (1, "done", 3),
        ]
        follower = swarm.spawn("logs", "--follow", stdout=subprocess.PIPE, text=True)
        before = []
        while "seed 2 | [row] epoch=1" not in "".join(before):
            before.append(follower.stdout.readline())
            assert before[-1]
        end(1), end(2), end(3)
    printed = "".join(before) + follower.stdout.read()
    own = [line.partition(" | ")[2] for line in printed.splitlines() if "[width=8] seed 2" in line]
    assert [line for line in own if "[row]" not in line] == [
        "[running]",
        "loading <b>\ufffd[2J",
        *(f"epoch {epoch} is over" for epoch in (1, 2, 3)),
        *["[ended]"] * ("[ended]" in own),
        "[done]",
    ]
    assert follower.wait() == 0


def test_status_gives_the_verdicts_and_logs_the_finished_jobs(swarm):
    swarm.start(*UNATTENDED, code=0)
    assert "H1 supported Mean of the rolls." in " ".join(swarm.cli("status").stdout.split())
    assert swarm.status()["verdicts"] == {"H1": "supported"}
    assert swarm.cli("logs", "--follow", code=0).stdout.count("[row] mean=3.") == 2


def test_a_long_file_of_rows_is_sampled_from_its_first_row_to_its_last(tmp_path):
    rows = "".join(f'{{"step": {step}, "loss": NaN}}\n' for step in range(100_000))
    (tmp_path / "rows.jsonl").write_text(rows + '{"step": 1000')
    job = JobStatus(ev.JobSubmitted(key="", experiment="", seed=0, executor=""), "running", "", 1, 0, [], tmp_path, [])
    steps = [row["step"] for row in job.rows()]
    assert (steps[0], steps[-1]) == (0, 99_999) and 300 < len(steps) < 1000 and steps == sorted(steps)
    assert job.row == {"step": 99_999, "loss": None}
