"""Bad input and set-up, and the commands that need no model."""

import io
import json
import os
import re
from pathlib import Path

import pytest
from rich.console import Console

from research_swarm.cli import main
from research_swarm.cli.view import View
from research_swarm.contracts import events as ev
from research_swarm.contracts.settings import Settings
from research_swarm.demo.server import Call
from research_swarm.project import Project
from research_swarm.store.run import new_folder, start
from tests import small
from tests.harness import ROOT, UNATTENDED, needs_sandbox, wait_until
from tests.terminal import Terminal


@pytest.fixture
def cli(swarm, monkeypatch, capsys):
    """In this process, for speed."""
    monkeypatch.chdir(swarm.folder)

    def call(*arguments):
        code = main([str(word) for word in arguments])
        said = capsys.readouterr()
        return code, said.out + said.err

    return call


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--objective", " "], "objective is empty"),
        (["--papers", "missing.pdf"], "missing.pdf"),
        (["--papers", "broken.pdf"], "broken.pdf"),
        (["--data", "missing"], "does not exist"),
        (["--until", "plna"], "no stage 'plna'"),
        (["--controller", "cod=codex"], "no stage 'cod'"),
        (["--budget", "-1"], "budget"),
        (["--budget", "nan"], "budget"),
        (["--jobs", "0"], "jobs"),
        (["--run-id", "../up"], "cannot name a folder"),
        (["--runs-dir", "dice.md/runs"], "Cannot make a run"),
        (["--data", "~nobody-here/data"], "does not exist"),
        (["--data", "x" * 300], "too long"),
        (["--require", "../outside.txt"], "under the workspace"),
        (["--require", "results/table.csv"], "no agent of this workflow can fill"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(swarm, cli, flags, cause):
    (swarm.folder / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")

    code, said = cli(*swarm.new(*flags))

    assert code == 2 and cause in said
    assert not list(swarm.runs.glob("*"))


def test_a_missing_key_is_said_with_its_fix_even_when_quiet(swarm, cli, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    code, said = cli(*swarm.new("--quiet"))
    assert (code, json.loads(said)["success"]) == (2, False)
    assert "ANTHROPIC_API_KEY" in json.loads(said)["errors"][0]


def test_a_mistyped_flag_is_said_in_the_closing_object(swarm, cli):
    code, said = cli(*swarm.new("--quiet", "--jobs", "many"))
    assert code == 2 and "--jobs" in json.loads(said)["errors"][0]


@pytest.mark.parametrize(
    ("name", "value"), [("ANTHROPIC_API_KEY", "“sk-ant-made-up”"), ("ANTHROPIC_BASE_URL", "127.0.0.1:1")]
)
def test_a_key_or_an_address_that_cannot_work_is_named_before_the_run(swarm, cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    code, said = cli(*swarm.new())
    assert code == 2 and name in said and "made-up" not in said
    assert not swarm.root.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_key_is_read_from_the_current_folders_env_file(swarm, cli, monkeypatch, encoding):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    (swarm.folder / ".env").write_text("ANTHROPIC_API_KEY=sk-ant-file\n", encoding, newline="\r\n")
    Project.at().load_env()
    assert os.environ["ANTHROPIC_API_KEY"] == "sk-ant-file"


def test_runs_are_told_apart_and_a_mistyped_one_is_never_made(swarm, cli):
    assert cli("status") == (0, f"There are no runs in {swarm.runs} yet.\n")
    assert cli(*swarm.new(*UNATTENDED, "--budget", "0"))[0] == 3
    assert "exists already" in cli(*swarm.new())[1]

    for command in (["resume"], ["status"], ["approve"], ["verify"], ["rollback", "--to", "read"], ["--resume-run"]):
        code, said = cli(*command, "rnu")
        assert code == 2 and "The latest are: run" in said
    assert sorted(path.name for path in swarm.runs.iterdir()) == ["latest", "run"]
    assert re.search(r"run +paused +\$0.00 +Reproduce the mean", cli("status")[1])
    assert len({new_folder(swarm.runs, "The same aim") for _ in range(3)}) == 3


@needs_sandbox
def test_doctor_names_each_fix(swarm):
    swarm.cli("doctor", code=0)
    swarm.break_sandbox()
    del swarm.env["ANTHROPIC_API_KEY"]

    lines = swarm.cli("doctor", "--week", "7", code=2).stdout.splitlines()

    assert [line.split()[:2] for line in lines if not line.startswith("ok")] == [
        *(["failed", name] for name in ("credentials", "sandbox", "input")),
        *(["unused", name] for name in ("codex", "openclaw")),
    ]
    assert ".env" in lines[0] and "user namespaces" in lines[1]


@needs_sandbox
def test_doctor_fails_for_another_controller_only_if_it_is_to_be_used(swarm):
    assert "failed  codex        There is no key" in swarm.cli("doctor", "--controller", "code=codex", code=2).stdout
    swarm.env["OPENAI_API_KEY"] = "sk-made-up"
    assert "ok      codex" in swarm.cli("doctor", "--controller", "code=codex", code=0).stdout
    swarm.configure('CONTROLLERS = {"code": "openclaw"}')
    assert "failed  openclaw" in swarm.cli("doctor", code=2).stdout


def test_papers_prints_paths_that_exist(swarm, cli, capsys):
    sample = ROOT / "input/week_1/secretary.pdf"
    assert json.loads(cli("papers", sample, "--dry-run", "--json")[1]) == {
        "papers": [{"id": "secretary", "source": str(sample)}]
    }
    assert not swarm.runs.exists()

    assert main(["papers", str(sample), "--json"]) == 0
    (paper,) = json.loads(capsys.readouterr().out)["papers"]
    anchors = {anchor["id"]: anchor for anchor in paper["anchors"]}
    assert paper["pages"] == 2 and "secretary" in Path(paper["text"]).read_text().lower()
    assert Path(anchors["eq-1"]["image"]).read_bytes().startswith(b"\x89PNG")


def test_a_terminal_shows_a_live_tree_and_model_text_stays_text(swarm):
    hostile = "[bold red]markup[/] \x1b]0;title\x07 \x1b[2J \x9b2J"

    def script(request):
        if request.role == "director" and request.step:
            return hostile
        if request.role == "paper-reader" and not request.step:
            return [Call("Read", {"file_path": "papers/dice/text.txt"}), *small.script(request)]
        if request.role == "paper-reader":
            wait_until(lambda: re.search(r"└── .*paper-reader.*\$.*Write", screen.text))
        return small.script(request)

    swarm.model.script = script
    swarm.env |= {"TERM": "xterm-256color", "COLUMNS": "120"}
    with Terminal() as screen:
        owner = screen.spawn(swarm, *swarm.new("--until", "read"))
        wait_until(lambda: "[a]pprove, [r]evise" in screen.text)
        screen.type("a\n")
        wait_until(lambda: "Paused" in screen.text)
        assert owner.wait(60) == 3

    assert swarm.statuses()["read"] == "approved"
    assert re.search(r"\d\d:\d\d:\d\d\x1b\[0m\x1b\[36m paper-reader", screen.text)
    assert "[bold red]markup[/]" in screen.text
    assert not re.search(r"\x1b\]0;|\x1b\[2J|\x07|\x9b", screen.text)


def test_an_edited_paper_keeps_its_id(swarm, cli, capsys):
    for text in ("# First\n\nOne.", "# Second\n\nTwo."):
        swarm.paper.write_text(text)
        assert main(["papers", "dice.md", "--json"]) == 0
        (paper,) = json.loads(capsys.readouterr().out)["papers"]
    assert (paper["id"], paper["title"]) == ("dice", "Second")


def test_the_live_tree_erases_nothing_of_a_question_that_was_answered(swarm, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    console = Console(file=io.StringIO(), force_terminal=True)
    with start(swarm.root, "Aim", Settings()) as run, View(run, console) as view:
        run.journal.append(ev.Progress(label="seeds", done=1, total=4))
        with view.held():
            view.print("THE QUESTION")
        view.print("NEXT LINE")

    assert "\x1b[1A" not in console.file.getvalue().partition("THE QUESTION")[2].partition("NEXT LINE")[0]


def test_a_piped_log_shows_progress_once_it_has_been_silent(swarm, monkeypatch):
    console = Console(file=io.StringIO())
    with start(swarm.root, "Aim", Settings()) as run, View(run, console):
        run.journal.append(ev.Progress(label="seeds", done=1, total=4))
        monkeypatch.setattr("research_swarm.cli.view._SILENCE_S", -1)
        run.journal.append(ev.Progress(label="seeds", done=2, total=4))

    assert re.findall(r"seeds: (\d) of 4", console.file.getvalue()) == ["2"]


def test_a_controller_given_on_resume_leaves_those_of_other_stages():
    earlier = Settings(controllers={"code": "codex", "review": "codex"})
    settings = Project.at().settings({"controllers": {"review": "claude"}}, of=earlier)
    assert settings.controllers == {"code": "codex", "review": "claude"}
