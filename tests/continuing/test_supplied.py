"""The user's own results, as spreadsheets save them."""

import csv
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.contracts.errors import Refusal
from research_swarm.demo.playback import Part, play
from research_swarm.papers.spreadsheet import read_spreadsheet
from research_swarm.store import files
from tests import small
from tests.harness import UNATTENDED

SAVED = "Results, March;;\r\n;;\r\nDie;Run;Mean (pips)\r\nred;1;3,41\r\nred;2;3,52\r\nred;3;3,57\r\n\r\n"
SAVED += "blue;3;4,6\r\nblue;2;4,5\r\nblue;1;4,45\r\nTotal;;24,05\r\n"
ENTRY = {"name": "lab", "file": "own.csv", "metrics": ["Mean (pips)"], "by": ["die"], "repeat": "run"}
LESS = {
    "id": "H2",
    "text": "Less.",
    "metric": "mean_pips[die=red]",
    "relation": "less",
    "target": "mean_pips[die=blue]",
}
PROSE = "# Dice\n\nRed gives {{mean_pips[die=red]}}, less by {{H2}}.\n\n{{table mean_pips rows=die}}\n\n"
PROSE += "{{plot mean_pips x=die}}\n"


def go(swarm, plan, prose, text=SAVED, **stages):
    (swarm.folder / "own.csv").write_text(text, encoding="utf-8-sig", newline="")
    changed = {"plan": {"plans/plan.json": json.dumps(plan)}, "deliver": {"writing/report.md": prose}, **stages}
    parts = {n: Part(small.ROLES[n], "Do", own | changed.get(n, {}), "Done.") for n, own in small.FILES.items()}
    swarm.model.script = lambda request: play(parts, request)
    swarm.start("--data", "own.csv", *UNATTENDED, code=0)
    with (swarm.workspace / "results/values.csv").open() as file:
        return list(csv.DictReader(file)), (swarm.root / "report.md").read_text()


def test_a_file_is_tested_tabulated_and_plotted_with_no_code(swarm):
    plan = {"requirements": [], "hypotheses": [LESS], "seeds": 2, "supplied": [ENTRY]}

    rows, report = go(swarm, plan, PROSE, experiment={"experiments/experiments.json": '{"experiments": []}'})

    (judged,) = swarm.state.results.hypotheses
    assert (judged.verdict, judged.caveats) == ("supported", ["supplied"])
    assert judged.difference.values == pytest.approx([-1.04, -0.98, -1.03])
    assert {row["kind"] for row in rows} == {"supplied"} and [row["seed"] for row in rows] == list("123321")
    assert "[3.5](#receipts) (supplied)" in report and "[-1.017](#receipts) (supplied)" in report
    assert report.count("These values were supplied by the user") >= 2 and "Means of 3 seeds" in report
    page = (swarm.root / "report.html").read_text()
    assert files.sha256(swarm.folder / "own.csv") in page and "totals: 1, 11" in page and "drew itself" not in page
    assert "6 rows of die, run, mean_pips" in swarm.requests("planner")[0].brief and not swarm.requests("coder")
    swarm.cli("verify", "--rerun", code=0)
    (swarm.root / "data/own.csv").write_text(SAVED.replace("3,41", "3,42"))
    swarm.cli("verify", code=1)


def test_it_is_compared_with_ours_and_an_average_of_it_does_not_pass_for_ours(swarm):
    ours = LESS | {"metric": "mean"}
    plan = small.PLAN | {"hypotheses": [ours], "supplied": [ENTRY]}
    restate = 'lines = open(os.environ["DATA_DIR"] + "/own.csv").read().splitlines()\n'
    restate += 'blue = mean([float(x.split(";")[2].replace(",", ".")) for x in lines if x.startswith("blue")])\nwith'
    script = small.ROLL.replace("with", restate).replace('{"mean"', '{"blue": blue, "mean"')
    prose = "# Dice\n\nOurs is {{mean:.0f}}; blue is {{blue}}; that is {{H2:.0f}}.\n"

    rows, report = go(swarm, plan, prose, experiment={"experiments/roll.py": script})

    assert {row["metric"]: row["kind"] for row in rows} == {
        "blue": "supplied",
        "mean": "planned",
        "mean_pips": "supplied",
    }
    assert "](#receipts); blue is [4.517](#receipts) (supplied); that is [-1](#receipts) (supplied)" in report
    assert "only those that pair up count" in report
    swarm.cli("verify", "--rerun", code=0)
    swarm.cli("export", "run", "out", code=0)
    subprocess.run(["make", "-C", swarm.folder / "out", "reproduce", f"PYTHON={sys.executable}"], check=True)
    assert (swarm.folder / "out/results/values.csv").read_text().count("supplied") == 8


def column(tmp_path, text, decimal=None):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    return [*read_spreadsheet(tmp_path / "a.csv").numbers("x", decimal).values()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("run,x\n1,0.125\n2,1.250\n", [0.125, 1.25]),
        ("sep=;\nrun;x\n1;1.200,5\n2;1.250\n", [1200.5, 1250]),
        ('run,x\n1,"1,200.5"\n2,n/a\n3,−2e-1\n4,6.5%\n', [1200.5, -0.2, 0.065]),
        ("My results\n\nx\n0,5\n1,25\n", [0.5, 1.25]),
        ("Date\t2024\n\nrun\tx\ty\n\ts\tm\n1\t2\t3\n2\t4\t5\nrun\tx\ty\n3\t6\t7\nMean\t4\t5\nBy hand.\n", [2, 4, 6]),
        (",method,x\n0,mean,1\n1,median,2\n2,mode,3\n", [1, 2, 3]),
        ("method,x\nmean,1\nmode,3\n", [1, 3]),
    ],
)
def test_each_way_of_saving_gives_the_same_numbers(tmp_path, text, expected):
    assert column(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run;x\n1;1,234\n", "Say which is decimal"),
        ("run,x\n1,2\n2,about 3\n", "Line 3 has 'about 3'"),
        ("run,x\n1,2\n2,3\n3,0,5\n", "Line 4 has more cells"),
        ("1,2\n3,4\n", "No row names"),
        ("x,x\n1,2\n", "exactly one column"),
        ("", "no row with a number"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(Refusal, match=cause):
        column(tmp_path, text)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=6), st.sampled_from([",.", ";,", "\t,", ";."]), st.booleans()
)
def test_any_numbers_survive_saving(tmp_path_factory, numbers, marks, titled):
    separator, decimal = marks
    rows = [f"a{separator}{str(number).replace('.', decimal)}\n" for number in numbers]
    text = f"Table 1{separator}\n\n" * titled + f"method{separator}x\n" + "".join(rows)
    assert column(tmp_path_factory.mktemp("saved"), text, decimal) == numbers
