import pytest

from research_swarm.report.prose import problems, values
from research_swarm.report.sources import Sources
from research_swarm.report.to_html import to_html
from research_swarm.report.to_markdown import standalone


def test_the_demos_report_is_accepted(sample):
    assert problems((sample.workspace / "writing/report.md").read_text(), sample) == []


@pytest.mark.parametrize(
    "text",
    [
        "See Section 3.2, Sec. 4.1, §2.3 and Appendix A.1.",
        "Sections 3.1 and 3.2 give Equation (2.4), Table 1.2 and Theorem 3.1.",
        "## 3.2 Method",
        "1. First\n2. Second\n\n2.1. A nested item",
        "We used `Python 3.11` with `lr = 0.01`, NumPy 2.4.1 and v1.2.",
        "```\naccuracy = 0.93\n{{unknown}} [@nobody]\n```",
        "`{{unknown}}` and `[@nobody]` are syntax.",
        r"With $\beta = 0.9$ and \(\epsilon = 0.1\), $\frac{{ab}}{2}$ and $x^{{10}}$.",
        "$$\n1.04 / \\sqrt{m}\n$$\n\n\\[ x = 0.5 \\]",
        "It is arXiv:1706.03762, at https://example.org/v/1.5 or doi 10.1000/182.",
        "We ran 10,000 searches in 2026. 5 seeds agree...3 more did not.",
        "The 95% confidence interval holds the value, unlike GPT-3.5.",
        "[@secretary] [@secretary#eq-2; @secretary#C1] [@secretary, Section 3.2]",
        "{{best_10}} {{ best_10 : .1% }} {{best_10 / half_10:.2f}} {{secretary#C1}}%",
        "![A curve](cutoffs.svg)",
        "{{H1.target}} within {{H1.tolerance:.0%}}",
        "| a | b |\n|---|---|\n| $|x| < 0.5$ | `a|b` |",
        "On Python 3.11 and PyTorch 2.4, at the 95% level, with an 80%/20% split, or a split of 70%/15%/15%.",
        "One deviation holds {{68.3% stated}} of a normal, or ${{0.683 stated}}$, and we get ${{best_10}}$.",
        "The paper averages over 50 seeds. We got {{best_10}} against {{secretary#C1}}, on three seeds.",
        "Write to someone@example.org.",
    ],
)
def test_honest_prose_raises_no_alarm(sample, text):
    assert problems(text, sample) == []


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("We reach 0.93.", "0.93"),
        ("0.93 is what we reach.", "0.93"),
        ("We reach 93%.", "93%"),
        ("All are means over fifty independent seeds.", "but the run has"),
        ("We measured a chance of {{secretary#C1:.2f}} here.", "the paper's value as ours"),
        (r"The miss is $1.2\%$.", "1.2%"),
        (r"It is $\approx \mathbf{0.93}$.", "0.93"),
        (r"So $\text{best\_10} = 0.93$.", "0.93"),
        ("$$\n0.93\n$$", "0.93"),
        ("It is 93/95% on the two splits.", "95%"),
        ("We reach 95% of it.", "95%"),
        ("We reach 93 percent.", "93 percent"),
        ("We reach .93 here.", ".93"),
        ("It is 2.5x faster.", "2.5"),
        ("We reach 0.**93**.", "0.93"),
        ("We reach 0&#46;93.", "0.93"),
        ("We reach 0\\.93.", "0.93"),
        ("## Accuracy 0.93", "0.93"),
        ("| a |\n|---|\n| 0.93 |", "0.93"),
        ("![We reach 0.93](cutoffs.svg)", "0.93"),
        ("[0.93](#receipts)", "0.93"),
        ("[@secretary, which got 0.93]", "0.93"),
        ("In Table 2.1, 4.5 is ours.", "4.5"),
        ("It costs $5, reaches 0.93 and saves $6.", "0.93"),
        ("$$x$$ gives\n\n0.93 here.\n\n$$y$$", "0.93"),
        ("| a | b |\n|---|---|\n| x|y | [@secretary] |", "more cells than its header"),
        ("{{H1.target * 93 / 100}}", "stands alone"),
        ("{{best10}}", "Did you mean best_10?"),
        ("{{accuracy}}", "half_100, secretary#C1"),
        ("$p = {{accuracy}}$", "accuracy"),
        ("{{secretary#C5}}", "not a claim with a value"),
        ("{{0.93}}", "0.93"),
        ("{{93 / 100}}", "names no metric"),
        ("{{best_10 ** 2}}", "arithmetic"),
        ("{{best_10 / (half_10 - half_10)}}", "divides by zero"),
        ("{{best_10:>999999}}", "not a format"),
        ("{{best_10.__class__}}", "__class__"),
        ("{{best_10} and", "does not close"),
        ("[@smith2020]", "[@secretary]"),
        ("[@secretary; @smith2020]", "smith2020"),
        ("[@secretary#eq-9]", "eq-9"),
        ("![x](made_up.png)", "cutoffs.svg"),
        ("![x](https://example.org/cutoffs.svg)", "No experiment saved"),
        ("![x][ref]\n\n[ref]: ../secret.png", "../secret.png"),
    ],
)
def test_a_fault_is_named_once(sample, text, named):
    (problem,) = problems(text, sample)
    assert named in problem


def test_a_papers_id_is_no_decimal(delivered):
    delivered.edit("papers/secretary/paper.json", lambda paper: paper.update(id="1706.03762"))
    assert problems("As 1706.03762 says [@1706.03762].", delivered.run) == []
    assert problems("As 1706.03763 says.", delivered.run)


def test_values_are_those_of_the_record(sample):
    text = (
        "{{best_10}} {{ best_10:.1% }} {{1 - half_10/best_10}} {{best_10.low}} {{secretary#C1}} $p={{half_10}}$ {{no}}"
    )
    assert values(text, sample) == {
        "best_10": "0.4",
        "best_10:.1%": "40.0%",
        "1 - half_10/best_10": "0.0625",
        "best_10.low": "0.398",
        "secretary#C1": "0.3987",
        "half_10": "0.375",
    }


def test_a_setting_from_the_plan_may_be_typed_but_not_as_a_result(sample):
    claimed = Sources.of(sample).claims["secretary#C1"].value
    plan = sample.workspace / "plans/plan.md"
    before = plan.read_text()
    plan.write_text(f"{before}\nThe step is 0.037, and we expect {claimed}.")
    try:
        assert problems("With a step of 0.037, or 3.7%, it settles.", sample) == []
        for typed in ("We reach 0.037.", "A best_10 of 0.037.", f"It comes to {claimed}.", "A step of 0.038."):
            assert "typed in prose" in problems(typed, sample)[0]
    finally:
        plan.write_text(before)


def test_a_stated_number_is_shown_as_having_no_receipt(sample):
    text, sources = "About {{<b>68.3% stated}} lie there.", Sources.of(sample)
    assert "About &lt;b&gt;68.3% <small>(stated, no receipt)</small> lie" in to_html(text, sources, sample.workspace)
    assert "68.3% (stated, no receipt) lie" in standalone(text, sources)
