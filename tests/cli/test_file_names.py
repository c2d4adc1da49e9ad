"""Files whose names are not UTF-8, as an old archive or a Latin-1 machine leaves them."""

import json
import os
import shutil

from research_swarm.demo.server import Call
from research_swarm.store import files
from research_swarm.store.release import pack
from research_swarm.store.run import Run, list_runs
from tests import small
from tests.harness import UNATTENDED
from tests.optimize.kit import BOWL, Experiment, X
from tests.room.rig import client_of, room_of

CAFE, CAFF = os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")
SAVE = 'open(os.fsencode(os.environ["OUT_DIR"]) + b"/caf\\xe9.svg", "w").write("<svg/>")\n'


def test_a_name_is_spelled_out_and_found_again(tmp_path):
    for name in (CAFE, CAFF, r"literal\xe9"):
        (tmp_path / name).write_bytes(os.fsencode(name))
    found = {name: files.regular_file(tmp_path, name).read_bytes() for name in files.hashes(tmp_path)}
    assert found == {r"caf\xe8": b"caf\xe8", r"caf\xe9": b"caf\xe9", r"literal\xe9": rb"literal\xe9"}


def test_a_study_with_such_names_everywhere_is_delivered_shown_and_verified(swarm):
    (data := swarm.folder / "data").mkdir()
    for name in (CAFE, CAFF):
        (data / f"{name}.csv").write_text("a\n1\n")
    (papers := swarm.folder / CAFE).mkdir()
    shutil.move(swarm.paper, papers)
    swarm.paper = papers / "dice.md"
    touch = Call("Bash", {"command": r"echo Notes > experiments/$(printf 'caf\351').txt"})
    fetch = {"prepare_command": r"echo 1 > $DATA_DIR/$(printf 'fetch\351')"}
    written = {
        "experiments/roll.py": small.ROLL + SAVE,
        "experiments/experiments.json": json.dumps(small.EXPERIMENTS | fetch),
    }
    swarm.model.script = small.script_with("experiment", written, after=[touch])

    swarm.start("--data", data, *UNATTENDED, code=0)

    assert r"experiments/caf\xe9.txt" in (swarm.root / "report.html").read_text()
    assert all(request.brief.encode() for request in swarm.requests())  # the service refuses a lone surrogate
    assert r"data/caf\xe8.csv" in [
        a["path"] for a in json.loads((swarm.root / "artifact_index.json").read_text())["artifacts"]
    ]
    swarm.cli("verify", "--rerun", *UNATTENDED[2:], code=0)
    with room_of(swarm) as room, client_of(room.address) as client:
        names = [entry["name"] for entry in client.get("runs/run/browse/data").json()["entries"]]
        assert names == [r"caf\xe8.csv", r"caf\xe9.csv", r"fetch\xe9"]
        assert client.get("runs/run/files/data/caf%5Cxe9.csv").text == "a\n1\n"
    with Run(swarm.root) as run:
        pack(run)
    swarm.cli("verify", swarm.root / "workspace/artifacts/release.tar.gz", code=0)

    (swarm.root / f"data/{CAFF}.csv").write_text("a\n2\n")
    assert r"data/caf\xe8.csv: It was changed" in swarm.cli("verify", code=1).stdout


def test_a_search_with_such_a_name_is_launched_twice_and_verified(swarm):
    mine = Experiment(
        swarm, f'(out / "caf\\udce9.png").write_text("1")\n{BOWL}', {f"{CAFE}.txt": "Notes"}, search_space=X
    )
    for trials in (1, 2):
        mine.launch("--proposer", "optuna", "--max-trials", trials)
    assert mine.status()["trials"] == 2 and len(list_runs(mine.root / "journal")) == 1
    swarm.cli("verify", mine.root, code=0)


def test_a_runs_folder_in_which_no_agent_could_work_is_refused(swarm):
    swarm.runs = swarm.folder / CAFE
    assert r"caf\xe9 is not UTF-8" in swarm.start(code=2).stderr and not swarm.runs.exists()


def test_a_paper_and_a_source_of_such_a_name_are_read(swarm):
    paper = swarm.paper.rename(swarm.folder / f"{CAFE}.md")
    assert json.loads(swarm.cli("papers", paper, "--json", code=0).stdout)
    swarm.cli("ask", f"The mean of a die at the {CAFE}", "--no-model", "--source", paper, "--run-id", "run", code=0)
    assert r"caf\xe9.md" in (swarm.root / "report.html").read_text()
    swarm.cli("verify", code=0)
