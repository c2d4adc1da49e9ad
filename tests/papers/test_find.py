import pytest

from research_swarm.contracts.errors import UserError
from research_swarm.papers import find_papers

MAIN = "\\documentclass{article}\\begin{document}\\input{intro}\\includegraphics{plot}\\end{document}"


def lay_out(root, files):
    for name, content in files.items() if isinstance(files, dict) else ((name, "text") for name in files):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def ids(root, *given, week=None):
    return [source.id for source in find_papers(given, root, week)]


@pytest.mark.parametrize(
    ("older", "newer"),
    [("week_2", "Week_3"), ("week_9", "week 10"), ("week-09", "WEEK011"), ("week1", "Week 2 - nets")],
)
def test_the_newest_week_is_by_number(tmp_path, older, newer):
    lay_out(tmp_path, [f"{older}/old.md", f"{newer}/new.md", "week_notes/x.md", "2031/x.md", "week_99.txt"])
    assert ids(tmp_path) == ["new"]


def test_a_week_can_be_chosen_and_an_empty_one_is_named(tmp_path):
    lay_out(tmp_path, ["week_01/a.md", "week_2/.DS_Store", "week_2/Thumbs.db", "week_2/__MACOSX/._a.pdf"])
    assert ids(tmp_path, week=1) == ["a"]
    with pytest.raises(UserError, match="week_2 holds no papers"):
        ids(tmp_path)
    with pytest.raises(UserError, match=r"no week 7 .* has weeks 1, 2"):
        ids(tmp_path, week=7)


def test_two_folders_for_one_week_are_refused(tmp_path):
    lay_out(tmp_path, ["week_3/a.md", "Week 03/b.md"])
    with pytest.raises(UserError, match="both week 3"):
        ids(tmp_path)


def test_files_folders_and_ids_are_all_taken_under_distinct_ids(tmp_path):
    files = dict.fromkeys(["My  Paper (v2).PDF", "a.md", "a.txt", "a-2.md", "论文.md", "src.tar.gz", "notes.odt"], "x")
    files |= {"paper_ids.json": "['hep-th/9901001']", "proj/main.tex": MAIN, "proj/fig.pdf": "x"}
    files |= {"loose.TEX": MAIN, "intro.tex": "x", "plot.pdf": "x"}
    lay_out(tmp_path / "week_1", files)
    said = []
    found = find_papers([], tmp_path, notify=said.append)
    assert [s.id for s in found] == ["a-2", "a", "a-3", "loose", "my-paper-v2", "hep-th-9901001", "proj", "src", "论文"]
    assert any("notes.odt" in message for message in said)


def test_a_given_folder_is_one_latex_paper_or_a_collection(tmp_path):
    lay_out(tmp_path, {"one/main.tex": MAIN, "one/main.pdf": "x", "one/plot.pdf": "x", "one/intro.tex": "x"})
    lay_out(tmp_path, {"many/a.tex": MAIN, "many/b.pdf": "x"})
    assert ids(tmp_path, str(tmp_path / "one"), str(tmp_path / "many")) == ["one", "a", "b"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("['2301.07041', '1706.03762',]", "2301.07041 1706.03762"),
        ("[2301.07040,1706.03762]", "2301.07040 1706.03762"),
        ('{"week": 3, "added": "2024-01-15", "papers": [{"id": "2301.07041"}]}', "2301.07041"),
        ("\ufeff2301.07041\r\n# 1706.03762 is for later\r\n1412.6980  # Adam\r\n", "2301.07041 1412.6980"),
        ("[“2301.07041”， ‘1706.03762’]", "2301.07041 1706.03762"),
        ("arXiv:2301.07041 [cs.CL]\n1. ARXIV: 1706.03762v5.", "2301.07041 1706.03762v5"),
        (
            "https://arxiv.org/abs/2301.07041?context=cs\narxiv.org/pdf/1706.03762v2.pdf#page=3",
            "2301.07041 1706.03762v2",
        ),
        ("https://doi.org/10.48550/arXiv.2301.07041 doi:10.48550/ARXIV.1706.03762", "2301.07041 1706.03762"),
        ('["hep-th\\/9901001", "math.GT/0309136v2"]', "hep-th/9901001 math/0309136v2"),
        ("2301.07041, arXiv:2301.07041, 1706.03762, 1706.03762v5", "2301.07041 1706.03762v5"),
        ('["2301.07041"]'.encode("utf-16"), "2301.07041"),
    ],
)
def test_id_lists_as_people_type_them(tmp_path, content, expected):
    lay_out(tmp_path, {"week_1/Paper_IDs.json": content})
    assert [source.source for source in find_papers([], tmp_path)] == expected.split()


@pytest.mark.parametrize(
    "word",
    ["2301.0704", "2301.070411", "2313.07041", "23O1.07041", "230107041", "2301,07041", "2301-07041", "301.07041",
     "2301.70", "2301.07041v", "hep-th/990100", "hep-th9901001", "10.1145/3292500", "https://example.org/a.pdf"],
)  # fmt: skip
def test_a_mistyped_id_is_refused_by_name(tmp_path, word):
    lay_out(tmp_path, {"week_1/paper_ids.txt": f"1706.03762\n{word}\n"})
    with pytest.raises(UserError, match="not an arXiv id") as refusal:
        ids(tmp_path)
    assert f": {word}." in str(refusal.value)


def test_a_text_file_is_a_list_only_if_it_is_mostly_ids(tmp_path):
    lay_out(
        tmp_path / "week_1", {"list.txt": "1706.03762\n", "notes.txt": "We build on 1412.6980 and improve it a lot."}
    )
    assert ids(tmp_path) == ["1706.03762", "notes"]


def test_what_is_past_a_limit_or_missing_is_refused(tmp_path):
    lay_out(tmp_path, {"empty.pdf": "", "big.pdf": ""})
    with (tmp_path / "big.pdf").open("wb") as file:
        file.truncate(100 * 2**20 + 1)
    for name, cause in [("empty.pdf", "is empty"), ("big.pdf", "100 MB"), ("gone.pdf", "neither a file")]:
        with pytest.raises(UserError, match=f"{name}.* {cause}"):
            ids(tmp_path, str(tmp_path / name))
    hundred = [f"2301.{number:05}" for number in range(100)]
    assert len(ids(tmp_path, *hundred)) == 100
    with pytest.raises(UserError, match="more than 100 papers"):
        ids(tmp_path, *hundred, "1706.03762")
