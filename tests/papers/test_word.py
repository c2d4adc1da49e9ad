import io
import zipfile

import pypandoc
import pytest

from research_swarm.contracts.errors import UserError
from research_swarm.evidence import SourceStore
from research_swarm.papers import page_texts
from research_swarm.papers.word import reader

PAPER = r"""---
title: Weighing Pebbles
author: [Ada Stone, Ben Flint]
date: May 2024
---

# 1 Method

We take 2^5^ steps at a rate of $10^{-3}$, with an error of 0.7[^1] grams.

$$y = \frac{x_i^2}{n}$$

\(1\)

Table 1: Errors

+-------+---------------+
| Beach | Error         |
|       +-------+-------+
|       | dry   | wet   |
+=======+=======+=======+
| North | 0.41  | 10^4^ |
+-------+-------+-------+
| South |       | 0.5   |
+-------+-------+-------+

[^1]: On a dry day.
"""
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


@pytest.fixture(scope="module")
def docx(tmp_path_factory):
    path = tmp_path_factory.mktemp("word") / "paper.docx"
    pypandoc.convert_text(PAPER, "docx", "markdown", outputfile=path)
    return path


def package(**parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {W}>{content}</w:{name}>")
    return buffer.getvalue()


def test_a_word_file_as_a_paper(read, docx, tmp_path):
    paper = read({"p.docx": docx.read_bytes()})
    (text,) = page_texts(tmp_path / "papers/p")
    assert (paper.title, paper.authors, paper.year) == ("Weighing Pebbles", ["Ada Stone", "Ben Flint"], 2024)
    assert "2⁵ steps at a rate of $10^{−3}$, with an error of 0.7^{[1]} grams" in text and "[1] On a dry day." in text
    assert [anchor.id for anchor in paper.anchors] == ["sec-1", "eq-1", "table-1"]
    assert paper.find("eq-1").latex == r"y=\frac{x_{i}^{2}}{n}"
    cells = (tmp_path / "papers/p" / paper.find("table-1").cells).read_text()
    assert cells == "Beach,Error / dry,Error / wet\nNorth,0.41,10⁴\nSouth,,0.5\n"


def test_a_word_file_as_a_source(docx, tmp_path):
    store = SourceStore(tmp_path / "sources")
    (source,) = store.add([docx])
    assert (source.title, source.year) == ("Weighing Pebbles", 2024) and "We take 2⁵ steps" in store.text("S1")


def test_automatic_numbers_fields_and_tracked_changes():
    def paragraph(style, words):
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{words}</w:t></w:r></w:p>'

    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:numFmt w:val="{form}"/><w:lvlText w:val="%{n + 1}."/></w:lvl>'
        for n, form in enumerate(("upperRoman", "upperLetter"))
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="h{n}"><w:name w:val="heading {n + 1}"/>'
        f'<w:pPr><w:numPr><w:ilvl w:val="{n}"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        for n in (0, 1)
    )
    body = "".join(paragraph(f"h{level}", "Stones") for level in (0, 1, 0, 1, 1))
    body += """<w:p><w:r><w:t xml:space="preserve">Figure </w:t></w:r><w:fldSimple><w:r><w:t>1</w:t></w:r></w:fldSimple>
    <w:del><w:r><w:delText>: Old</w:delText></w:r></w:del><w:ins><w:r><w:t>: New</w:t></w:r></w:ins></w:p>"""
    reading = reader.read(package(document=f"<w:body>{body}</w:body>", numbering=numbering, styles=styles), "p.docx")
    assert [anchor.id for anchor in reading.anchors] == ["sec-1", "sec-1.A", "sec-2", "sec-2.A", "sec-2.B", "fig-1"]
    assert reading.anchors[-1].text == "Figure 1: New"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\xd0\xcf\x11\xe0 and so on", "is encrypted or in Word's old format"),
        (b"Plain text.", "is damaged"),
        (package(document="<w:body><w:p>"), "is damaged"),
        (package(styles=""), "is damaged"),
        (package(document="<w:body/>"), "holds no text"),
        (package(document=" " * 2000), "unpacks to more than"),
    ],
    ids=range(6),
)
def test_a_bad_word_file_is_refused_with_its_cause(read, monkeypatch, data, cause):
    monkeypatch.setattr(reader, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match=rf"p\.docx {cause}"):
        read({"p.docx": data})
