"""`recall`, and the agents' tool of that name."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.settings import Settings
from research_swarm.demo.server import Call
from research_swarm.recall.index import index_of, search
from research_swarm.store.run import start
from tests import small
from tests.harness import UNATTENDED


def hits(swarm, *words):
    return json.loads(swarm.cli("recall", *words, "--json", code=0).stdout)["hits"]


def runs_about(folder, **objectives):
    for name, objective in objectives.items():
        start(folder / name, objective, Settings()).journal.close()


def test_papers_verdicts_and_prose_are_found_with_their_run(swarm, earlier):
    mean = json.loads((earlier / "workspace/results/report_values.json").read_text())["mean"]

    found = hits(swarm, "What do we know of the means?")

    assert {hit["run"] for hit in found} == {"earlier"}
    by_title = {hit["title"]: hit["excerpt"] for hit in found}
    assert "in the long run" in by_title["The mean of a die (dice)"]
    assert f"Measured: {mean}" in by_title["H1 supported (weak test)"]
    assert f"The mean is {mean}, and 3.5" in by_title["writing/report.md"]
    assert "earlier" in swarm.cli("recall", "rolls", code=0).stdout
    assert "No run" in swarm.cli("recall", "the zebra", code=0).stdout


def test_the_index_follows_the_runs_and_is_rebuilt(tmp_path):
    def found(text):
        return sorted(hit.run for hit in search(tmp_path, text, 10)[0])

    runs_about(tmp_path, one="Count with Bloom ﬁlters", two="实体消歧的方法")
    assert (found("filter"), found("消歧"), found("歧消")) == (["one"], ["two"], [])
    runs_about(tmp_path, three="Cuckoo filter")
    assert (found("filter"), found("cuckoo filter"), found("cuckoo nest")) == (["one", "three"], ["three"], ["three"])
    shutil.rmtree(tmp_path / "one")
    assert found("filter") == ["three"]
    index_of(tmp_path).write_text("not a database" * 100)
    (tmp_path / "two/.state/journal.db").write_text("nor is this" * 100)
    assert found("filter") == ["three"]


def test_no_text_is_taken_for_the_query_language(tmp_path):
    runs_about(tmp_path, one="needle")

    @settings(derandomize=True, max_examples=60, deadline=None, database=None)
    @given(st.lists(st.sampled_from([*'"*^:(){}-+,\0', "NEAR", "NOT", "title:"]) | st.text(max_size=3), max_size=6))
    def check(pieces):
        assert [hit.run for hit in search(tmp_path, f"{''.join(pieces)} needle", 5)[0]] == ["one"]

    check()
    with pytest.raises(UserError, match="nothing to search for"):
        search(tmp_path, ' "*" ', 5)


def test_a_paper_read_before_is_pointed_out_and_the_planner_can_recall(swarm, earlier):
    swarm.model.script = small.script_with("plan", before=[Call("mcp__swarm__recall", {"text": "rolls"})])

    done = swarm.start(*UNATTENDED, "--until", "plan", code=3)

    assert "dice was read before, in earlier." in done.stdout
    request = swarm.requests("planner")[-1]
    ok, answer = request.results[0]
    assert "read before" in request.brief
    assert ok and "Run earlier" in answer and "H1 supported" in answer and "Run run" not in answer
    assert "No number here is a result of this run" in answer
