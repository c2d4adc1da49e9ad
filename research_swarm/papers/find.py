"""Which papers a command line or a week folder means. Nothing here parses a paper or uses the network."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Literal

from research_swarm.contracts.errors import UserError
from research_swarm.papers import arxiv_ids
from research_swarm.papers.files import MAX_PAPERS, check_size, is_passed_over, read_text, slug
from research_swarm.papers.latex.project import is_main

Kind = Literal["arxiv", "pdf", "text", "word", "latex", "archive"]
Notify = Callable[[str], None]

_KINDS: dict[str, Kind] = {
    ".pdf": "pdf",
    **dict.fromkeys((".md", ".markdown", ".txt"), "text"),
    ".docx": "word",
    ".tex": "latex",
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"), "archive"),
}
_LATEX_COMPANIONS = {".bib", ".bbl", ".bst", ".sty", ".cls"}
_ID_LIST = re.compile(r"(?i)(?:(?:papers?|arxiv)[\W_]*)?ids?(?:\W.*)?\.(?:json|txt|csv|ya?ml)")
_WEEK = re.compile(r"(?i)(?:week|wk|w)[\W_]*(\d+)(?!\d).*")
_TAKEN = "Papers are .pdf, .docx, .md, .txt or .tex files, LaTeX folders or archives, or arXiv ids in paper_ids.json."


@dataclass(frozen=True)
class Source:
    """A paper that was found and is not read yet."""

    id: str
    source: str
    """A path or an arXiv id."""
    kind: Kind


def silent(message: str) -> None:
    """The `notify` of a caller that shows nothing."""


def find_papers(
    given: Sequence[str], input_dir: Path, week: int | None = None, notify: Notify = silent
) -> list[Source]:
    """The papers in `given` (ids, arXiv links, files, folders), or else in the newest or chosen week.

    `notify` hears of each file that is passed over and is not litter.
    """
    if given and week is not None:
        raise UserError("Both papers and --week were given. Give one or the other.")
    try:
        if given:
            found = (source for word in given for source in _from_word(word, notify))
        else:
            found = (source for source in _from_week(input_dir, week, notify))
        return _distinct(found)
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from error


def from_arxiv(arxiv_id: str) -> Source:
    """The source for an id that `parse_id` returned."""
    return Source(slug(arxiv_id), arxiv_id, "arxiv")


def _distinct(found: Iterator[Source]) -> list[Source]:
    sources: dict[str | Path, Source] = {}
    for source in found:
        sources.setdefault(source.source if source.kind == "arxiv" else Path(source.source).resolve(), source)
        if len(sources) > 2 * MAX_PAPERS:  # twice, since a bare id may yet give way to its version
            break
    wanted = arxiv_ids.without_repeats(key for key in sources if isinstance(key, str))
    kept = [source for source in sources.values() if source.kind != "arxiv" or source.source in wanted]
    if len(kept) > MAX_PAPERS:
        raise UserError(f"There are more than {MAX_PAPERS} papers, the limit for one run. Choose fewer.")
    natural = {source.id for source in kept}
    named: dict[str, Source] = {}
    for source in kept:
        others = (f"{source.id}-{n}" for n in count(2))
        name = source.id if source.id not in named else next(n for n in others if n not in natural | named.keys())
        named[name] = replace(source, id=name)
    return list(named.values())


def _weeks(folder: Path) -> dict[int, list[Path]]:
    weeks: dict[int, list[Path]] = {}
    for entry in _entries(folder):
        if entry.is_dir() and (match := _WEEK.fullmatch(entry.name.strip())):
            weeks.setdefault(int(match[1]), []).append(entry)
    return weeks


def _from_week(input_dir: Path, week: int | None, notify: Notify) -> list[Source]:
    weeks = _weeks(input_dir) if input_dir.is_dir() else {}
    if not weeks:
        raise UserError(
            f"There is no week folder in {input_dir}. Put papers in {input_dir / 'week_1'}, or name them with --papers."
        )
    number = max(weeks) if week is None else week
    if number not in weeks:
        raise UserError(f"There is no week {week} in {input_dir}. It has weeks {', '.join(map(str, sorted(weeks)))}.")
    folder, *twins = weeks[number]
    if twins:
        raise UserError(f"{folder} and {twins[0]} are both week {number}. Merge them, or name one with --papers.")
    found = list(islice(_from_collection(folder, notify), 100 * MAX_PAPERS))
    if not found:
        raise UserError(f"{folder} holds no papers. Add some, or choose another week with --week. {_TAKEN}")
    return found


def _from_word(word: str, notify: Notify) -> Iterator[Source]:
    path = Path(word.strip() if not _exists(Path(word)) else word)
    path = path.expanduser() if word.startswith("~/") else path
    if not word.strip() or not _exists(path):
        suffix = path.suffix.lower()
        names_a_file = "://" not in word and not arxiv_ids.parse_id(word) and (suffix in _KINDS or suffix == ".json")
        ids = [] if names_a_file else arxiv_ids.read_ids(word, "Papers")
        if not ids:
            raise UserError(f"'{word}' is neither a file, a folder nor an arXiv id. Check the spelling.")
        yield from map(from_arxiv, ids)
        return
    if not path.is_dir():
        found = _from_file(path)
    elif _weeks(path):
        found = iter(_from_week(path, None, notify))
    elif not _WEEK.fullmatch(path.name) and _is_latex_project(path):
        found = iter([_latex_folder(path)])
    else:
        found = _from_collection(path, notify)
    if (first := next(found, None)) is None:
        raise UserError(f"{path} holds no papers. {_TAKEN}")
    yield first
    yield from found


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a long list of ids is too long for a file name
        return False


def _entries(folder: Path) -> list[Path]:
    return sorted((entry for entry in folder.iterdir() if not is_passed_over(entry.name)), key=lambda e: e.name.lower())


def _from_collection(folder: Path, notify: Notify) -> Iterator[Source]:
    entries = _entries(folder)
    used = _used_by_latex(entries)
    for entry in entries:
        suffix, name = entry.suffix.lower(), Path(folder.resolve().name, entry.name)
        if entry in used or entry.stem.lower() in ("readme", "license"):
            notify(f"Passed over {name}: it is not a paper of its own.")
        elif entry.is_dir():
            if _has_main(_entries(entry)):
                yield _latex_folder(entry)
            elif not (entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve())):
                yield from _from_collection(entry, notify)
        elif suffix in _KINDS or _ID_LIST.fullmatch(entry.name) or (suffix == ".json" and _is_id_list(entry)):
            yield from _from_file(entry)
        else:
            notify(f"Passed over {name}: not a kind of file that can be read. Save it as a PDF if it is a paper.")


def _from_file(path: Path) -> Iterator[Source]:
    suffix = path.suffix.lower()
    if suffix == ".json" or _ID_LIST.fullmatch(path.name) or (suffix in (".txt", ".csv") and _is_id_list(path)):
        yield from map(from_arxiv, arxiv_ids.read_ids(read_text(path), str(path)))
    elif suffix not in _KINDS:
        raise UserError(f"{path} is not a kind of file that can be read. {_TAKEN}")
    elif check_size(path) == 0:
        raise UserError(f"{path} is empty. Download or save it again.")
    else:
        yield Source(slug(re.sub(r"(?i)\.tar$", "", path.stem)), str(path), _KINDS[suffix])


def _is_id_list(path: Path) -> bool:
    """Whether a file of any name is mostly ids. A paper that cites some is not."""
    words = arxiv_ids.words_of(read_text(path)) if 0 < check_size(path) < 100_000 else []
    return 3 * sum(1 for word in words if arxiv_ids.parse_id(word)) >= len(words) > 0


def _latex_folder(folder: Path) -> Source:
    return Source(slug(folder.resolve().name), str(folder), "latex")


def _tex_files(entries: list[Path]) -> dict[Path, str]:
    return {entry: read_text(entry) for entry in entries if entry.suffix.lower() == ".tex" and entry.is_file()}


def _has_main(entries: list[Path]) -> bool:
    return any(map(is_main, _tex_files(entries).values()))


def _used_by_latex(entries: list[Path]) -> set[Path]:
    """The sections and figures of the LaTeX documents among `entries`."""
    texts = _tex_files(entries)
    command = (
        r"\\(?:input|include|subfile|import|subimport|includegraphics|graphicspath)\*?(?:\[[^]]*\])?[\s{]+([^}\s]+)"
    )
    names = {name.removeprefix("./").split("/")[0] for text in texts.values() for name in re.findall(command, text)}
    return {entry for entry in entries if {entry.name, entry.stem} & names and not is_main(texts.get(entry, ""))}


def _is_latex_project(folder: Path) -> bool:
    """Whether a folder is one LaTeX paper, and not several papers of which one is in LaTeX."""
    entries = _entries(folder)
    mains = [path for path, text in _tex_files(entries).items() if is_main(text)]
    if not mains or any(_ID_LIST.fullmatch(entry.name) for entry in entries):
        return False
    if any(entry.suffix.lower() in _LATEX_COMPANIONS for entry in entries):
        return True
    used = _used_by_latex(entries)
    own = ("readme", "license", mains[0].stem.lower())
    papers = (e for e in entries if e.suffix.lower() in _KINDS and e not in used and e.stem.lower() not in own)
    return not any(paper.suffix.lower() != ".tex" or paper in mains for paper in papers)
