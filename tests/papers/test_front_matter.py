import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from research_swarm.papers import authors, markdown
from research_swarm.papers.pdf import reader
from research_swarm.papers.years import find_year

TITLE = "Counting Pebbles with Little Memory"
HEAD = f"#set text(10pt)\n#set par(justify: true)\n#set align(center)\n#text(16pt)[{TITLE}]\n\n"
BODY = (
    "\n\n*Abstract*\n\n#set align(left)\nAs in the Conference of 1999, we count pebbles with little memory. #lorem(150)"
)
NAMES = ["Ada Stone", "Ben J. Flint", "Chloé van Slate"]


@pytest.mark.parametrize(
    "byline",
    [
        "Ada Stone, Ben J. Flint and Chloé van Slate \\ Shore University \\ Pebble Beach, Northland",
        "Ada Stone#super[1,\\*] #h(2em) Ben J. Flint#super[2] #h(2em) Chloé van Slate#super[1] \\ #super[1]Cliff Works",
        "#grid(columns: 3, gutter: 30pt, ..([*Ada Stone*], [*Ben J. Flint*], [*Chloé van Slate*])"
        ".map(n => [#n \\ Cliff Works]))",
        "Ada Stone, _Member, IEEE_, Ben J. Flint, PhD, and Chloé \\ van Slate",
        "ADA STONE and BEN J. FLINT, #text(8pt)[Works, Pebble Beach] \\ Chloé van Slate, #text(8pt)[Shore College]",
        "Ada Stone #h(4em) `ada@example.org` \\ Ben J. Flint #h(4em) `ben@example.org` \\ Chloé van Slate",
    ],
)
def test_authors_as_papers_set_them(typeset, byline):
    reading = reader.read(typeset(HEAD + byline + BODY), "p.pdf", None)
    assert (reading.title, reading.authors, reading.year) == (TITLE, NAMES, None)


@pytest.mark.parametrize(
    "byline", ["Anonymous Authors \\ Paper under review", "Department of Stones \\ Shore University"]
)
def test_no_author_is_made_up(typeset, byline):
    source = f'#set document(author: "Office Computer", title: "draft3.docx")\n{HEAD}{byline}{BODY}'
    reading = reader.read(typeset(source), "p.pdf", None)
    assert (reading.title, reading.authors) == (TITLE, [])


def test_a_logo_a_journal_and_an_owner_are_not_taken_for_the_title_and_the_authors(typeset):
    source = f"""#set document(author: "Ada Stone")
    #set page(footer: text(8pt)[Received May 2021. © 2023 The Authors. Downloaded on 4 June 2025.])
    #text(20pt)[Journal of Shores]\n\n{HEAD}{", ".join(NAMES)}\n\n#text(24pt)[Pebble Search]{BODY}"""
    reading = reader.read(typeset(source), "p.pdf", None)
    assert (reading.title, reading.authors, reading.year) == (TITLE, NAMES, 2023)


def test_the_year_of_a_stamp_in_the_margin(typeset):
    stamp = (
        "#place(dx: -60pt, dy: 300pt, rotate(-90deg, origin: left, text(20pt)[arXiv:1412.6980v9 [cs.LG] 30 Jan 2017]))"
    )
    data = typeset(f"{stamp}\n{HEAD}Ada Stone{BODY}")
    reading = reader.read(data, "p.pdf", None)
    assert (reading.title, reading.year) == (TITLE, 2014)


@pytest.mark.parametrize(
    ("passages", "year"),
    [
        (["© 2019 The Press", "Shore Letters 12 (2020) 1–10"], 2020),
        (["arXiv:1412.6980v9 [cs.LG] 30 Jan 2017", "Published as a conference paper at ICLR 2015"], 2015),
        (["arXiv:hep-th/9901001v1"], 1999),
        (["doi: https://doi.org/10.1101/2024.05.14.594155"], 2024),
        (["March 18, 2021"], 2021),
        (["Received June 13, 1984; accepted April 3, 1985", "Room 2010, grant 2019-4471", "ISSN 2041-1723"], None),
    ],
)
def test_years(passages, year):
    assert find_year(passages) == year


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.permutations([*NAMES, "Jean-Luc O'Marl", "李菲"]), st.data())
def test_a_list_of_names_is_read_whatever_parts_them(names, data):
    joints = st.sampled_from([", ", "; ", " and ", "¹, ", "^{a,2} ", "*, ", " · ", " (Shore), ", "1,2, "])
    assert authors.leading_names("".join(name + data.draw(joints) for name in names)) == names


def test_accents_that_are_drawn_apart():
    assert authors.pieces("Paul Erd˝os, Alesˇ Na¨ıve") == ["Paul Erdős", "Aleš Naïve"]


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: T\nauthor:\n  - Ada Stone\n  - Ben Flint\ndate: 2024-05-01\n---\nText.",
        '---\nauthors: ["Ada Stone", "Ben Flint"]\nyear: 2024\n---\nText.',
        "---\nauthor:\n- name: Ada Stone\n  affiliation: Shore\n- name: Ben Flint\ndate: May 2024\n---\nText.",
        "# A Title\n\n**Ada Stone**<sup>1</sup> and Ben Flint\n\nMay 2024\n\n## Abstract\n",
    ],
)
def test_markdown(text):
    assert markdown.byline(text) == (["Ada Stone", "Ben Flint"], 2024)


@pytest.mark.parametrize(
    "command",
    [
        r"\author{Ada Stone\thanks{Paid by Carl Chalk.} \\ Cliff Works \And Chlo\'e Slate \\ Shore University}",
        r"\author[1]{Ada Stone}\author[2]{Chlo\'{e} Slate}",
        r"\author{Ada Stone$^{1}$ \quad Chlo\'e Slate$^{2}$ \\ $^1$Cliff Works}",
        r"\author{\IEEEauthorblockN{Ada Stone}\IEEEauthorblockA{Cliff Works}\and\IEEEauthorblockN{Chlo\'e Slate}}",
    ],
)
def test_latex(read, command):
    paper = read(
        {"p.tex": rf"\documentclass{{article}}{command}\date{{May 2024}}\begin{{document}}Text.\end{{document}}"}
    )
    assert (paper.authors, paper.year) == (["Ada Stone", "Chloé Slate"], 2024)
