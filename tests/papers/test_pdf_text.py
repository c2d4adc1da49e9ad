import io

import numpy as np
import pytest
from PIL import Image

from research_swarm.papers import page_texts
from research_swarm.papers.passages import Passages
from research_swarm.papers.pdf import reader

PAGE = '#set page(paper: "a5")\n#set text(9pt)\n#set par(justify: true)\n'


def sections(reading):
    return " ".join(anchor.id[4:] for anchor in reading.anchors if anchor.id.startswith("sec-"))


@pytest.mark.parametrize("own_figures", ["true", "false"])
def test_raised_and_lowered_characters(typeset, own_figures):
    source = f"""{PAGE}#set super(typographic: {own_figures})\n#set sub(typographic: {own_figures})
    #lorem(30)\n\nWe take 2#super[5] or 25 steps of 3 × 10#super[−12] in CO#sub[2], at 0.7#footnote[Dry.] grams.

    Then $10^(-3)$ and $x_(i+1)$ and #smallcaps[Small Caps] and #text(7pt)[small print] follow."""
    text = reader.read(typeset(source), "p.pdf", None).pages[0]
    assert "We take 2⁵ or 25 steps of 3 × 10⁻¹² in CO₂, at 0.7¹ grams." in text
    assert "Then 10⁻³ and 𝑥_{𝑖+1} and Small Caps and small print follow." in text


@pytest.mark.parametrize(
    ("columns", "margin", "every"), [(1, "start", 1), (1, "end", 1), (2, "start", 1), (1, "start", 5)]
)
def test_a_manuscript_reads_as_it_would_without_its_line_numbers(typeset, columns, margin, every):
    source = f"""{PAGE}#set page(width: {columns * 13}cm, columns: {columns})\n#set heading(numbering: "1.1")
    #set math.equation(numbering: "(1)")\n= Start\n#lorem(200) the error was \\ 42 grams. $ y = x $ #lorem(300)
    == Method\n#lorem(200) #figure(table(columns: 2, [a], [b]), caption: [Errors]) #lorem(400)\n= End\n#lorem(20)"""
    numbers = f"#set par.line(numbering: n => if calc.rem(n, {every}) == 0 [#n], number-margin: {margin})\n"
    plain, numbered = (reader.read(typeset(start + source), "p.pdf", None) for start in ("", numbers))
    assert numbered.pages == plain.pages and len(plain.pages) > 1
    assert [anchor.id for anchor in numbered.anchors] == ["sec-1", "eq-1", "sec-1.1", "table-1", "sec-2"]


def test_the_numbers_of_a_table_or_a_list_are_kept(typeset):
    rows = "".join(f"[{n}], [a step that we take in the count], " for n in range(1, 25))
    table = f"#table(columns: 2, stroke: none, inset: (x: 0pt, y: 3pt), column-gutter: 8pt, {rows})"
    for source in (f"#lorem(60) {table}", f"#lorem(900) #pagebreak() {table}"):
        assert "\n7 a step that" in reader.read(typeset(PAGE + source), "p.pdf", None).pages[-1]


def test_a_running_head_of_several_lines_does_not_break_a_quote(typeset):
    words = " ".join(f"counting goes on with step {n}" for n in range(200))
    source = (
        f"#set page(width: 20cm, height: 14cm, header: text(7pt)[A preprint \\ not reviewed \\ free to share])\n{words}"
    )
    assert " ".join(" ".join(reader.read(typeset(source), "p.pdf", None).quotable).split()) == words


@pytest.mark.parametrize(
    ("headings", "found", "notices"),
    [
        ("I. START|_A. One_|II.METHOD|_A.Two_|B. _Three_|III. END", "1 1.A 2 2.A 2.B 3", 0),
        ("I. START|II. ONE|III. TWO|IV. THREE|_A. Sub_|V. FIVE|_A. Sub_|REFERENCES", "1 2 3 4 4.A 5 5.A", 0),
        ("I. START|_A. One_|II. A plain heading|_A. Two_|III. END", "1 1.A 2 2.A 3", 0),
        ("I. START|_A. One_|Missed|_A. Two_|III. END", "1 1.A 2.A 3", 0),
        ("I. START|Missed|_A. Two_|III. END", "1 3", 0),
        ("I. START|II. ONE|VIII. STRAY|III. END", "1 2 3", 1),
        ("*1\\. Start*|*1.1. R to C*|*2\\. End*", "1 1.1 2", 0),
        ("*1\\. Start*|_A. One_|*2\\. End*|*A. Proofs*", "1 1.A 2 A", 0),
    ],
)
def test_roman_sections_and_lettered_subsections(typeset, headings, found, notices):
    source = PAGE + "".join(f"#box[#h(0pt){heading}] \\ #lorem(30) \n\n" for heading in headings.split("|"))
    reading = reader.read(typeset(source), "p.pdf", None)
    assert (sections(reading), len(reading.notices)) == (found, notices)


def test_the_picture_of_a_quote_shows_its_lines_alone(read, typeset, tmp_path):
    quoted = "#text(red)[The rate is $10^(-3)$ at first \\ and #pagebreak() falls after that.]"
    paper = read({"p.pdf": typeset(f"{PAGE}#lorem(60)\n\n#[{quoted}]\n\n#lorem(60)")})
    passages = Passages(paper, tmp_path / "papers/p")
    assert "is 10⁻³ at first" in page_texts(tmp_path / "papers/p")[0]
    pixels = np.asarray(Image.open(io.BytesIO(passages.picture("is 10^-3 at first and falls"))).convert("RGB"))
    inked = pixels[..., 2] < 128
    assert np.count_nonzero(np.diff(inked.any(axis=1).astype(int), prepend=0) == 1) == 3
    assert pixels[inked][:, 0].min() > 200
    assert passages.picture("not in the paper") is None
