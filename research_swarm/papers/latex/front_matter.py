"""The authors and the year that a LaTeX source states."""

import re

from research_swarm.papers import authors
from research_swarm.papers.latex import macros
from research_swarm.papers.latex.plain import as_plain
from research_swarm.papers.years import year_of_date

_NOTES = (
    r"thanks|footnote|footnotemark|samethanks|inst|orcid\w*|email|fnref|corref|thanksref|"
    "IEEEauthorrefmark|IEEEauthorblockA|IEEEmembership|textsuperscript|affiliation|hspace"
)


def find_authors(source: str) -> list[str]:
    """The names in each `\\author`, up to the first line of an author's block that holds something else."""
    names: list[str] = []
    for argument in _arguments("author|icmlauthor", source):
        for block in re.split(r"\\(?:and|And|AND)(?![a-zA-Z])", _without_notes(argument)):
            for n, line in enumerate(filter(str.strip, re.split(r"\\\\(?:\[[^]]*\])?", block))):
                text = as_plain(re.sub(r"\\q?quad|\\hfill", ",", line))
                found = authors.leading_names(text)
                if not found and n == 0 and re.fullmatch(r"[A-Z]\w+-?AI", text):
                    found = [text]
                # Under one name stands its address; under several, the list may go on.
                if not found or (n and len(found) < 2 and len(names) < 2) or (n and re.match(r"\W|[⁰¹²³⁴-⁹]", text)):
                    break
                names += found
                if len(found) < 2:
                    break
    return authors.tidy(names)


def find_year(source: str) -> int | None:
    """The year in `\\date`, or in the command in which a journal's class takes it."""
    return next(filter(None, map(year_of_date, _arguments("date|acmYear|copyrightyear|pubyear", source))), None)


def _arguments(names: str, source: str) -> list[str]:
    commands = re.finditer(rf"\\(?:{names})(?![a-zA-Z])\*?", source)
    return [macros.argument(source, macros.option(source, command.end())[1])[0] for command in commands]


def _without_notes(text: str) -> str:
    while note := re.search(rf"\\(?:{_NOTES})(?![a-zA-Z])\*?", text):
        end = macros.option(text, note.end())[1]
        end = macros.argument(text, end)[1] if text[end:].lstrip().startswith("{") else end
        text = f"{text[: note.start()]},{text[end:]}"
    return text
