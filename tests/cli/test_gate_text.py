"""What a gate's documents look like in a terminal, and what a mistyped flag is told."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console, Group

from research_swarm.cli.formulas import as_unicode
from research_swarm.cli.parser import build_parser
from research_swarm.cli.sections import render
from research_swarm.contracts.errors import UserError
from research_swarm.contracts.outcome import Section


def shown(**fields):
    console = Console(file=io.StringIO(), width=100)
    console.print(Group(*render(Section(title="Plan", **fields))))
    return console.file.getvalue()


def test_a_document_is_laid_out_and_stays_text():
    text = "A **fair** die, $x_1 \\le 6$, costs $5 or $6 [@dice].\n\n## Steps\n\n$$\\frac{a+b}{2}$$\n\n"
    text += "[bold]Roll[/bold] <b>it</b> {{mean}} [here](http://x.test) &#x202e;\x1b[2J"
    assert [line.strip() for line in shown(kind="markdown", text=text).splitlines() if line.strip()] == [
        "Plan",
        "A fair die, x₁ ≤ 6, costs $5 or $6 [@dice].",
        "Steps",
        "(a+b)/2",
        "[bold]Roll[/bold] <b>it</b> {{mean}} here (http://x.test) \ufffd\ufffd[2J",
    ]


def test_a_cell_shows_its_formulas_and_a_list_of_files_stays_as_it_is():
    found = shown(text="code/__init__.py", columns=["Text", "Cost"], rows=[[r"$\beta_2$ of a*b*c", "$0.10 to $0.30"]])
    assert all(part in found for part in ("code/__init__.py", "β₂ of a*b*c", "$0.10 to $0.30"))


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{a}{2c} \tag{3}", "a/(2c)   (3)"),
        (r"\sum_{i=1}^{n} x_i^2", "∑_{i=1}^n x_i²"),
        (r"\|x\|_2 \approx 10^{-3}", "‖x‖₂ ≈ 10⁻³"),
        (r"\sqrt[3]{\hat{v}}", "³√(v̂)"),
        (r"\binom{n}{k}", "(n choose k)"),
        (r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}", "a = 1; b = 2"),
        (r"\ours x", r"\ours x"),
        (r"\frac", r"\frac"),
    ],
)
def test_a_formula_keeps_its_meaning(latex, expected):
    assert as_unicode(latex) == expected


PIECES = [*"$$_^{}*`#|>-[]()!&x1 \n\x1b", "\n\n", "$$", "\\frac", "\\\\", "{{table a}}", "&#27;", "\\char27", "```"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_can_be_shown_and_none_drives_the_terminal(text):
    assert "\x1b" not in shown(kind="markdown", text=text, columns=["Text"], rows=[[text]])


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("--paper a.pdf", "there is no flag --paper (is it --papers?)"),
        ("--objective x --nonsense=1 a.pdf", "there is no flag --nonsense."),
        ("optimize --root here", "there is no flag --root"),
        ("statsu --json", "invalid choice: 'statsu'"),
    ],
)
def test_an_unknown_flag_is_not_taken_for_a_command(typed, told):
    with pytest.raises(UserError) as refusal:
        build_parser().parse_args(typed.split())
    assert told in str(refusal.value)
