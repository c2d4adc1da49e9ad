"""The manual says what the product does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from research_swarm.cli.parser import build_parser
from research_swarm.cli.reference import reference
from tests import forked, small
from tests.harness import ROOT, needs_sandbox

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob(".claude/commands/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def commands(page):
    """The arguments of each command in the page's shell blocks, with the exit code that its comment names."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("python main.py "):
            code = re.search(r"# exits with (\d)", line)
            yield shlex.split(line, comments=True)[2:], int(code[1]) if code else 0


def test_the_reference_is_that_of_the_parser():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `make docs`"


def test_every_documented_command_is_understood():
    found = [arguments for page in PAGES for arguments, _ in commands(page)]
    found += [shlex.split(c) for page in PAGES for c in re.findall(r"`python main\.py ([^`]+)`", page.read_text())]
    assert len(found) > 30
    for arguments in found:
        assert build_parser().parse_args(arguments).handler


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for name, _, heading in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@needs_sandbox
@pytest.mark.parametrize("page", ["README.md", "docs/workflows.md", "docs/steering.md"])
def test_the_commands_of_a_page_work_in_order(swarm, page):
    swarm.configure()
    (swarm.folder / "input/week_2").mkdir()
    swarm.paper.rename(swarm.folder / "input/week_2/dice.md")
    for arguments, code in commands(page):
        swarm.cli(*arguments, typed="" if code else "a\n" * 5, code=code)


@needs_sandbox
def test_the_tutorial_goes_from_a_paper_to_a_repository_and_shows_what_the_user_sees(swarm):
    said = "".join(swarm.cli(*given, typed="a\n" * 5, code=0).stdout for given, _ in commands("docs/tutorial.md"))
    for line in "".join(blocks("docs/tutorial.md", "text")).splitlines():
        assert all(cell in " ".join(said.split()) for cell in re.split(r"\s{2,}", line)), line
    (make,) = re.findall(r"^make .*", "".join(blocks("docs/tutorial.md", "sh")), re.M)
    env = swarm.env | {"PATH": f"{Path(sys.executable).parent}:{swarm.env['PATH']}"}
    done = subprocess.run(shlex.split(make), cwd=swarm.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = (swarm.runs / "tour/report.md").read_text()
    for line in re.findall(r"`research-swarm ([^`]+)`", printed):
        done = forked.run(swarm.argv(*line.split()), input="", env=env, cwd=swarm.runs / "tour", timeout=90)
        assert done.returncode == 0, done.stderr
    assert (swarm.runs / "study/Makefile").exists()


@needs_sandbox
@pytest.mark.parametrize("number", range(2))
def test_the_python_examples_run(swarm, number):
    program = blocks("docs/python.md", "python")[number].replace("paper.pdf", "dice.md")
    env = {**swarm.env, "PYTHONPATH": str(ROOT)}

    done = subprocess.run([sys.executable, "-c", program], cwd=swarm.folder, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert (swarm.runs / "latest/report.html").exists()
    assert number or small.HYPOTHESIS["id"] in done.stdout
