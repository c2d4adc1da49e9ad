import csv
import random

import pytest
from PIL import Image

from research_swarm.papers import describe

PAGE = '#set page(paper: "a4", numbering: "1")\n#set text(10pt)\n#set par(justify: true)\n#let rule = table.hline\n'
BOOK = "stroke: none"
RULED = f"{BOOK}, rule(), "


@pytest.fixture
def cells(read, tmp_path):
    """The rows of each table's CSV, by anchor; for a table in doubt, the reason."""

    def run(name, content):
        run.paper = paper = read({name: content})
        folder = tmp_path / "papers" / paper.id
        return {
            a.id: a.doubt or ["|".join(row) for row in csv.reader((folder / a.cells).read_text().splitlines())]
            for a in paper.anchors
            if a.cells
        }

    return run


def figure(table, above=False):
    return f"#figure(table({table}), caption: figure.caption(position: {'top' if above else 'bottom'})[Results.])\n"


def paper(*parts):
    return f"{PAGE}#lorem(60)\n" + "#lorem(50)\n".join(parts) + "#lorem(60)"


def random_table(rng):
    """Typst's source for a table in some style, and its right rows."""
    groups, each = rng.choice([(0, 2), (0, 5), (2, 2), (2, 3), (3, 2)])
    names = ["Loss", "Top-1 error", "F1", "Time (s)", "AUC"][:each]
    spans = ["Digits", "Street signs", "CIFAR-10"][:groups]
    width, strokes = len(names) * max(1, groups), rng.choice(["rules", "grid", "none", "shaded"])
    spread = width < 5 and rng.random() < 0.4
    rows = [
        [name]
        + [
            "" if r and rng.random() < 0.1 else f"{rng.uniform(0, 10 ** rng.randint(0, 2)):.2f}" + " ± 0.3" * spread
            for _ in range(width)
        ]
        for r, name in enumerate(
            rng.sample(["SGD", "Adam", "Our method", "k-NN (k = 5)", "ResNet-50", "Lasso"], rng.randint(3, 6))
        )
    ]
    rows = [row for row in rows if any(row[1:])]
    rule = "rule(), " * (strokes == "rules")
    head = (
        rng.choice(["table.cell(rowspan: 2, align: horizon)[Method], {}", "[], {}[Method], "])
        if spans
        else "[Method], "
    )
    head = head.format("".join(f"table.cell(colspan: {each}, align: center)[{span}], " for span in spans))
    head += "".join(f"[{name}], " for name in names * max(1, groups))
    style = {"grid": "stroke: 0.5pt", "shaded": f"{BOOK}, fill: (_, y) => if calc.odd(y) {{ luma(225) }}"}.get(
        strokes, BOOK
    )
    align = f"(x, _) => if x == 0 {{ left }} else {{ {rng.choice(['left', 'center', 'right'])} }}"
    body = "".join(f'"{cell}", ' for row in rows for cell in row)
    inset = f"inset: (x: {rng.choice([4, 6, 8])}pt, y: {rng.choice([2.5, 4, 6])}pt)"
    source = f"columns: {width + 1}, {style}, {inset}, align: {align}, {rule}{head}{rule}{body}{rule}"
    labels = [f"{span} / {name}" for span in spans for name in names] or names
    return source, ["|".join(row) for row in [["Method", *labels], *rows]]


@pytest.mark.parametrize("seed", range(3))
def test_tables_in_many_styles(cells, typeset, seed):
    rng = random.Random(seed)
    tables = [random_table(rng) for _ in range(8)]
    found = cells("p.pdf", typeset(paper(*(figure(source, above=seed % 2) for source, _ in tables))))
    assert found == {f"table-{n}": rows for n, (_, rows) in enumerate(tables, 1)}


def test_wrapped_cells_groups_of_rows_and_powers(cells, typeset):
    wrapped = f"""columns: (80pt, auto, auto), align: left, {RULED}[Method], [Test \\ error], [Steps], rule(),
        [A method with a name that wraps], [0.7#super[1]], [$2^5$], [Short], [−0.5 \\ (0.1)],
        [$3 times 10^(-4)$], rule()"""
    grouped = f"""columns: 3, {RULED}[Data], [Method], [Error], rule(),
        table.cell(rowspan: 2, align: horizon)[Digits], [SGD], [0.1], [Adam], [0.2],
        table.cell(rowspan: 3, align: horizon)[Faces], [SGD], [0.3], [Adam], [0.4], [Lion], [0.5], rule()"""
    headed = f"""columns: 3, align: left, {RULED}[], table.cell(colspan: 2, align: center)[$k$], [$m$], [1], [2],
        rule(),
        table.cell(colspan: 3)[_Small_], [64], [0.11], [0.12], table.cell(colspan: 3)[_Large_],
        [256], [0.13], [0.14], rule()"""
    assert cells("p.pdf", typeset(paper(*map(figure, (wrapped, grouped, headed))))) == {
        "table-1": ["Method|Test error|Steps", "A method with a name that wraps|0.7¹|2⁵", "Short|−0.5 (0.1)|3 × 10⁻⁴"],
        "table-2": [
            "Data|Method|Error",
            "Digits|SGD|0.1",
            "Digits|Adam|0.2",
            "Faces|SGD|0.3",
            "Faces|Adam|0.4",
            "Faces|Lion|0.5",
        ],
        "table-3": ["𝑚|𝑘 / 1|𝑘 / 2", "Small||", "64|0.11|0.12", "Large||", "256|0.13|0.14"],
    }
    assert "papers/p/cells/table-2.csv" in describe(cells.paper)


@pytest.mark.parametrize(("header", "columns"), [("table.header", 1), ("", 1), ("table.header", 2)])
def test_a_table_that_goes_on_over_pages_and_columns(cells, typeset, tmp_path, header, columns):
    rows = [f"P{n}|{100 + n}|0.{n:03}" for n in range(1, 101)]
    head = "[Pebble], [Mass], [Error]"
    body = "".join(f"[{cell}], " for row in rows for cell in row.split("|"))
    long = figure(f"columns: 3, {BOOK}, {f'{header}({head})' if header else head}, rule(), {body}", above=True)
    after = figure(f"columns: 3, {BOOK}, [Stone], [Size], [Cost], rule(), [Q], [1], [2]", above=True)
    source = (
        f"#show figure: set block(breakable: true)\n#set page(columns: {columns})\n#lorem(1100)\n{paper(long, after)}"
    )
    assert cells("p.pdf", typeset(source)) == {
        "table-1": ["Pebble|Mass|Error", *rows],
        "table-2": ["Stone|Size|Cost", "Q|1|2"],
    }
    assert "table-1 goes on to page" in cells.paper.notices[0]
    assert Image.open(tmp_path / "papers/p/crops/table-1.png").height > 3000


def test_a_table_at_the_foot_of_a_page_does_not_take_the_next_one(cells, typeset):
    table = f"columns: 2, {RULED}[Name], [Error], rule(), [A], [0.N], [B], [0.2], rule()"
    first, second = figure(table.replace("N]", "1]"), above=True), figure(table.replace("N]", "3]"))
    found = cells("p.pdf", typeset(f"{PAGE}#lorem(90) #v(1fr) {first} #pagebreak() {second} #lorem(90)"))
    assert found == {f"table-{n}": ["Name|Error", f"A|0.{2 * n - 1}", "B|0.2"] for n in (1, 2)}


@pytest.mark.parametrize("angle", [-90, 90])
def test_a_table_that_lies_sideways(cells, typeset, tmp_path, angle):
    table = figure(
        f"columns: (90pt,) * 3, {RULED}[Name], [Error], [Steps], rule(), [A], [0.1], [$10^4$], [B], [0.2], [7], rule()"
    )
    found = cells("p.pdf", typeset(f"{PAGE}#lorem(90) #pagebreak() #rotate({angle}deg, reflow: true)[{table}]"))
    assert found == {"table-1": ["Name|Error|Steps", "A|0.1|10⁴", "B|0.2|7"]}
    width, height = Image.open(tmp_path / "papers/p/crops/table-1.png").size
    assert width > 2 * height


def test_tables_side_by_side_and_one_that_is_called_a_figure(cells, typeset):
    table = f"columns: 3, {RULED}[Name], [Error], [Cost], rule(), [A], [0.N], [5], [B], [0.2], [6], rule()"
    left, right = (figure(table.replace("N]", f"{n}]")) for n in (1, 3))
    called = f"#figure(table({table.replace('N]', '5]')}), kind: image, caption: [Results.])"
    found = cells("p.pdf", typeset(paper(f"#grid(columns: (1fr, 1fr), [{left}], [{right}])", called)))
    assert found == {
        name: ["Name|Error|Cost", f"A|0.{n}|5", "B|0.2|6"] for name, n in [("table-1", 1), ("table-2", 3), ("fig-1", 5)]
    }


def test_cells_that_may_be_misplaced_are_in_doubt(cells, typeset):
    two = f"columns: 3, {RULED}[], [Loss], [Time], rule(), [A], [1], [2], rule(), "
    two += "[], [Size], [Cost], rule(), [B], [3], [4], rule()"
    headless = f"columns: 2, {BOOK}, [North], [0.41], [South], [0.43]"
    found = cells("p.pdf", typeset(paper(figure(two), figure(headless))))
    assert found == {"table-1": "it has a second header among its rows", "table-2": "it has no header"}
    assert "table-2 are in doubt" in cells.paper.notices[1] and cells.paper.find("table-2").image


def test_latex_tables(cells):
    source = r"""\documentclass{article}\begin{document}
    \begin{table}\begin{tabular}{llcc}\toprule
    \multirow{2}{*}{Data} & & \multicolumn{2}{c}{Error $|x|$ (\%)} \\ \cmidrule(lr){3-4}
     & Method & $k=1$ & \begin{tabular}{c}$\beta_1$\\large\end{tabular} \\ \midrule
    \multirow{2}{*}{Digits} & R\&D & $\mathbf{6.5} \pm 0.3$ & $2 \times 10^{-3}$ \\
     & Adam & 0.7\textsuperscript{1} & \\ \bottomrule
    \end{tabular}\caption{First}\end{table}
    \begin{table}\caption{Second}\begin{tabular}{lc} a & b \\ \hline c & 1 \end{tabular}
    \caption{Third}\begin{tabular}{lc} d & e \\ f & 2 \end{tabular}
    \begin{tabular}{lc} d & e \\ f & 3 \end{tabular}\end{table}
    \begin{longtable}{lc}\caption{Long}\\ g & h \\ \hline
    \endfirsthead g & h \\ \hline \endhead i & 4 \\ \end{longtable}
    \end{document}"""
    assert cells("p.tex", source) == {
        "table-1": [
            "Data|Method|Error |x| (%) / k=1|Error |x| (%) / β₁ large",
            "Digits|R&D|6.5 ± 0.3|2 × 10⁻³",
            "Digits|Adam|0.7¹|",
        ],
        "table-2": ["a|b", "c|1"],
        "table-3": "it has several parts",
        "table-4": ["g|h", "i|4"],
    }


def test_markdown_tables(cells):
    text = """# A paper

| m | **k = 1** | a \\| b |
|---|---:|---|
| 64 | $6.5 \\pm 0.3$ | 10<sup>-3</sup> |
| 256 | | $5 |

Table 1: First

| a | b |
|---|---|
| c | 1 |
Table 2: Second

Some text.

**Table 3.** Third

<table><tr><th rowspan="2">m</th><th colspan="2">Error</th></tr>
<tr><th>train</th><th>test</th></tr><tr><td>8</td><td>0.1</td><td>0.2</td></tr></table>
"""
    assert cells("p.md", text) == {
        "table-1": ["m|k = 1|a | b", "64|6.5 ± 0.3|10⁻³", "256||$5"],
        "table-2": ["a|b", "c|1"],
        "table-3": ["m|Error / train|Error / test", "8|0.1|0.2"],
    }


def test_a_heading_in_the_middle_and_tightly_set_cells(cells, typeset):
    table = f"""columns: 4, inset: (x: 2pt, y: 3pt), {RULED}[Method], [Loss], [Time], [Size], rule(),
        table.cell(colspan: 4)[Small], [Net (Stone, 2019)], [36.6], [27.5], [4.1], [SGD], [1.2], [3.4], [5.6], rule()"""
    rows = ["Method|Loss|Time|Size", "Small|||", "Net (Stone, 2019)|36.6|27.5|4.1", "SGD|1.2|3.4|5.6"]
    assert cells("p.pdf", typeset(paper(figure(table)))) == {"table-1": rows}


def test_a_table_that_begins_on_the_page_before_its_caption_is_in_doubt(cells, typeset):
    body = "".join(f"[P{n}], [0.{n}], " for n in range(50))
    table = figure(f"columns: 2, {BOOK}, table.header([Pebble], [Error]), rule(), {body}")
    found = cells("p.pdf", typeset(f"#show figure: set block(breakable: true)\n{paper(table)}"))
    assert found == {"table-1": "it may begin on the page before"}


def test_two_formulas_side_by_side_open_no_display(cells):
    table = r"\begin{tabular}{lc} a & b \\ c & 1$^\dagger$$\pm$2 \\ d & 3$^\dagger$$\pm$4 \end{tabular}"
    source = r"\documentclass{article}\begin{document}\begin{table}" + table + r"\caption{T}\end{table}\end{document}"
    assert cells("p.tex", source) == {"table-1": ["a|b", "c|1†±2", "d|3†±4"]}


def test_the_wide_spaces_of_a_justified_cell_make_no_column(cells, typeset):
    note = "Converges #h(1em) quickly #h(1em) here \\ but needs a small step size"
    table = f"columns: 3, align: left, {RULED}[Method], [Error], [Note], rule(), [SGD], [0.1], [{note}], "
    assert cells("p.pdf", typeset(paper(figure(table + "[Adam], [0.2], [Works with most step sizes], rule()")))) == {
        "table-1": [
            "Method|Error|Note",
            "SGD|0.1|Converges quickly here but needs a small step size",
            "Adam|0.2|Works with most step sizes",
        ]
    }
