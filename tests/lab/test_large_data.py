"""Data that stays where it is."""

import json
import os
import subprocess
import time

import pytest

from research_swarm.contracts.errors import UserError
from research_swarm.lab import large_data
from research_swarm.lab.data import data_hash, prepare
from research_swarm.lab.large_data import Survey
from research_swarm.store import files
from tests import small
from tests.harness import UNATTENDED, needs_sandbox


@pytest.fixture
def data(tmp_path):
    """With a link to a folder elsewhere, by way of another link, a loop, a dead link and a key."""
    for name in ("corpus/train/a.txt", "corpus/odd\\\nname", "corpus/.env", "store/more/b.txt", "store/private.txt"):
        files.write(tmp_path / name, name[-5])
    (tmp_path / "mount").symlink_to("store")
    (tmp_path / "corpus/more").symlink_to("../mount/more")
    (tmp_path / "corpus/train/up").symlink_to("..")
    (tmp_path / "corpus/dead").symlink_to("nowhere")
    return tmp_path / "corpus"


def test_a_job_reads_it_through_its_links_and_nothing_more(lab, data):
    large_data.record(lab.run, Survey(data))
    command = f"cd $DATA_DIR; cat train/a.txt more/b.txt .env {data.parent}/store/private.txt; touch new more/new"
    done = lab.execute(command, cwd=lab.run.data)
    assert done.stdout == "ab" and done.stderr.count("Read-only") == 2 and not any(lab.run.data.iterdir())
    assert list(large_data.listed(lab.run)) == ["more/b.txt", "odd\\\nname", "train/a.txt"]
    subprocess.run(["sha256sum", "-c", lab.run.root / large_data.LISTING], cwd=data, check=True, capture_output=True)


@pytest.mark.parametrize(("part", "read"), [("", "train/a.txt"), ("train/a.txt", "a.txt")])
def test_what_is_fetched_stands_beside_it(lab, data, part, read):
    large_data.record(lab.run, Survey(data / part))
    assert prepare(lab, f"tr a A < $DATA_DIR/{read} > $DATA_DIR/made.txt").files == ["made.txt"]
    assert lab.execute(f"cd $DATA_DIR; cat {read} made.txt", cwd=lab.run.data).stdout == "aA"
    assert not (data / "made.txt").exists()


def test_only_prepare_command_is_told_that_the_model_hub_can_be_reached(lab):
    prepare(lab, "echo $HF_HUB_OFFLINE > $DATA_DIR/then")
    assert lab.execute("cat $DATA_DIR/then; echo $HF_HUB_OFFLINE", cwd=lab.run.data).stdout == "0\n1\n"


def test_a_file_is_hashed_again_only_when_it_has_changed(lab, data, monkeypatch):
    time.sleep(0.05)
    large_data.record(lab.run, Survey(data))
    read, hash_one, path = [], Survey._hash, data / "train/a.txt"
    monkeypatch.setattr(Survey, "_hash", lambda survey, name: (read.append(name), hash_one(survey, name))[1])
    before, was = data_hash(lab.run), path.stat()
    path.write_text("z")
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert data_hash(lab.run) != before and read == ["train/a.txt"]


def test_many_links_are_shown_by_their_folder_and_the_home_folder_never(data, tmp_path, monkeypatch):
    for number in range(300):
        files.write(tmp_path / f"blobs/{number}", "")
        (data / str(number)).symlink_to(tmp_path / f"blobs/{number}")
    assert str(tmp_path / "blobs") in Survey(data).event().shown
    monkeypatch.setenv("HOME", str(tmp_path / "blobs"))
    with pytest.raises(UserError, match="holds your home folder"):
        Survey(data).event()


@needs_sandbox
def test_a_study_on_large_data_is_resumed_and_verified_where_the_data_now_lies(swarm, data):
    with (data / "large.bin").open("wb") as file:
        file.truncate(large_data.COPIED_BYTES)
    reads = small.ROLL + "assert open(os.environ['DATA_DIR'] + '/more/b.txt').read() == 'b'\n"
    swarm.model.script = small.script_with("experiment", {"experiments/roll.py": reads})
    assert f"stays in place at {data}" in swarm.start(*UNATTENDED, "--data", data, "--until", "plan", code=3).stdout
    assert "large.bin (256,000,000 bytes)" in json.dumps([request.body for request in swarm.requests(stage="plan")])
    moved = data.rename(data.with_name("moved"))
    assert "give its new place with --data" in swarm.cli("resume", code=2).stderr
    assert "is not the run's data" in swarm.cli("resume", "--data", moved / "train", code=2).stderr
    swarm.cli("resume", "--data", moved, code=0)
    assert not any((swarm.root / "data").iterdir()) and "stayed in place" in (swarm.root / "report.html").read_text()
    moved.rename(data)
    assert "--data" in swarm.cli("verify", code=1).stdout
    swarm.cli("verify", "--data", data, "--rerun", code=0)
    (data / "more/b.txt").write_text("c")
    assert "data/more/b.txt: It was changed" in swarm.cli("verify", "--data", data, code=1).stdout
