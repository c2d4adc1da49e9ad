import http.client
import os
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from research_swarm.papers.files import MAX_BYTES, MAX_PAPERS
from tests.room.rig import gate, written_run

APPROVE = {"do": "answer", "question": 5, "choice": "approve"}


@pytest.fixture
def run(runs_dir):
    with written_run(runs_dir, "run", *gate()) as made:
        yield made


def test_it_listens_on_loopback_and_needs_the_token(address, client, run):
    port = urlsplit(address).port
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN" and c.laddr.port == port]
    assert listening == [("127.0.0.1", port)]
    assert client.get(address).status_code == 200
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as stranger:
        for path in ("/", "/?token=", "/?token=é", "/runs", "/x/runs", "//runs", "/x/static/main.js", "/x/stream"):
            assert stranger.get(f"http://127.0.0.1:{port}{path}").status_code == 403, path
        assert stranger.post("/x/runs/run/commands", json=APPROVE).status_code == 403
    assert run.journal.refresh() == []


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(client, run):
    hosts = ("example.test", "127.0.0.1.example.test", "localhost:1@example.test")
    origins = ("http://example.test", "null", "http://127.0.0.1:1")
    for headers in [{"host": host} for host in hosts] + [{"origin": origin} for origin in origins]:
        assert client.get("runs", headers=headers).status_code == 403, headers
        assert client.post("runs/run/commands", json=APPROVE, headers=headers).status_code == 403, headers
    assert run.journal.refresh() == []
    assert client.get("runs", headers={"host": "localhost:9", "origin": "http://localhost:9"}).status_code == 200


def test_only_a_runs_own_files_are_served(client, run, tmp_path):
    secret, workspace = tmp_path / "secret.txt", run.workspace
    for path in (secret, run.private / "note.txt", workspace / ".env"):
        path.write_text("SECRET")
    (workspace / "a #1 é.txt").write_text("ours")
    (workspace / "link.txt").symlink_to(secret)
    (workspace / "out").symlink_to(tmp_path)
    (workspace / "state").symlink_to("../.state")
    (workspace / "hard.txt").hardlink_to(run.private / "note.txt")
    os.mkfifo(workspace / "pipe")
    inside = ("link.txt", "out/secret.txt", "out", "state/note.txt", "hard.txt", "pipe", ".env", "%00", "x" * 5000)
    outside = (".state/note.txt", ".STATE/note.txt", ".state", "%2e%2e/%2e%2e/secret.txt", "..%2f..%2fsecret.txt")
    for name in (*(f"workspace/{n}" for n in inside), *outside, "workspace/%2e%2e/.state/note.txt", secret):
        for route in ("files", "browse"):
            assert client.get(f"runs/run/{route}/{name}").status_code == 404, (route, name)
    assert client.get("runs/%2e%2e/files/secret.txt").status_code == 400
    assert client.get("static/%2e%2e/guard.py").status_code == 404
    assert client.get("runs/run/files/workspace/a %231 é.txt").text == "ours"

    def listed(folder):
        return [
            entry["name"]
            for entry in client.get(f"runs/run/browse/{folder}").json()["entries"]
            if not entry["withheld"]
        ]

    assert (listed(""), listed("workspace")) == (["data", "workspace"], ["a #1 é.txt"])


def test_an_upload_over_the_limit_is_refused_before_it_is_sent(client):
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    connection.request("POST", f"{client.base_url.path}uploads?name=big.pdf", headers={"content-length": MAX_BYTES + 1})
    reply = connection.getresponse()
    assert (reply.status, reply.read()) == (400, b"big.pdf is over the limit of 100 MB. Compress it or split it.")
    connection.close()
    unannounced = client.post("uploads?name=big.pdf", content=(bytes(2**20) for _ in range(101)))
    assert "over the limit" in unannounced.text


def test_a_bad_start_names_the_cause_and_leaves_no_run(client, runs_dir, tmp_path):
    def refusal(**wish):
        reply = client.post("runs", json={"objective": "Reproduce it", **wish})
        assert reply.status_code == 400
        return reply.text

    assert "objective is empty" in refusal(objective=" ")
    assert "not an arXiv id: 2301.0704" in refusal(arxiv="2301.0704")
    assert "no arXiv id" in refusal(arxiv=str(tmp_path))
    assert f"more than {MAX_PAPERS} papers" in refusal(uploads=[str(n) for n in range(MAX_PAPERS + 1)])
    assert "did not arrive" in refusal(uploads=[str(tmp_path)])
    assert "budget" in refusal(budget=-1)
    assert client.post("uploads?name=..", content=b"x").status_code == 400
    upload = client.post("uploads", params={"name": "../../notes.xlsx"}, content=b"x").json()
    assert refusal(uploads=[upload]).startswith("notes.xlsx is not a kind of file that can be read")
    assert not runs_dir.exists()


def test_a_bad_command_is_refused_and_changes_nothing(client, run):
    for command, cause in [
        ({"do": "explode"}, "not valid"),
        ({**APPROVE, "question": 4}, "not open"),
        ({**APPROVE, "choice": "yes"}, "takes one of"),
        ({**APPROVE, "choice": "revise", "text": " "}, "empty"),
        ({"do": "revise", "text": "More"}, "has moved on"),
        ({"do": "follow_up", "text": "More"}, "only a run of ask"),
        ({"do": "idea", "text": "More"}, "not a search"),
        ({"do": "stop"}, "not running"),
        ({"do": "rollback", "stage": "work"}, "not approved"),
    ]:
        reply = client.post("runs/run/commands", json=command)
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
    assert client.post("runs/run/commands", content=b"\xff{").status_code == 400
    assert client.post("runs/run/commands", content=bytes(3 * 2**20)).status_code == 413
    assert client.get("runs/run/history?before=x").status_code == 400
    assert run.journal.refresh() == []
