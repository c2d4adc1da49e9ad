"""Finds a table's row or column by its label, as a reader would write it."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from research_swarm.checks.values import in_decimals
from research_swarm.papers.superscripts import SUPERSCRIPT
from research_swarm.papers.tables import LEVELS, Table, is_numeric

_ASIDE = re.compile(r"\s*(?:\([^()]*\)|\[[^][]*\])")
_TOKEN = re.compile(r"(?:(?<![\w)])-)?(?:\d+(?:\.\d+)?|(?<!\w)\.\d+)|[^\W\d_]|[+*†‡%#✓✗<>≤≥']")
_SYMBOLS = str.maketrans("−–∗′’✔✘", "--*''✓✗")
_MOST_NAMING_CELLS = 6
_Key = tuple[str, ...]


@lru_cache(maxsize=20_000)
def _key(label: str) -> _Key:
    """A label's letters, numbers and telling signs, without its case, spacing, punctuation and markup."""
    if "\\" in label:
        from research_swarm.papers.latex.plain import as_plain

        label = as_plain(re.sub(r"(?<!\\)([%#&])", r"\\\1", label))
    label = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|[${}]|\*\*", "", in_decimals(label) if _is_power(label) else label)
    label = re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])", " ", label)
    label = unicodedata.normalize("NFKC", label).casefold().translate(_SYMBOLS)
    label = re.sub("[α-ω]", lambda match: unicodedata.name(match[0]).split()[-1].lower(), label).replace(
        "lamda", "lambda"
    )
    tokens = tuple(f"{float(token):.12g}" if token[-1].isdecimal() else token for token in _TOKEN.findall(label))
    return tokens or tuple(label.split())


def _is_power(label: str) -> bool:
    return bool(re.search(r"\d[eE][-−+]?\d|(?<![\w.])(?:2|10)(?:[⁰¹²³⁴-⁹⁻]|\^)", label))


@lru_cache(maxsize=20_000)
def _spellings(part: str) -> set[_Key]:
    """A part of a label as printed, and without its marks, its brackets or the name of its variable."""
    bare = re.sub(rf"(?:{SUPERSCRIPT}|[*∗†‡§↑↓ ])+$", "", part)
    forms = (part, bare, _ASIDE.sub("", part), _ASIDE.sub("", bare), part.rpartition("=")[2], part.replace(" ", ""))
    return set(filter(None, map(_key, forms)))


def _made_of(key: _Key, parts: Sequence[set[_Key]]) -> bool:
    """Whether the key is some of the parts, each used once and in any order."""
    return not key or any(
        key[: len(spelling)] == spelling and _made_of(key[len(spelling) :], [*parts[:n], *parts[n + 1 :]])
        for n, spellings in enumerate(parts)
        for spelling in spellings
    )


def find_columns(table: Table, label: str) -> list[int]:
    """The columns that a label fits best: by its whole label, by whole levels of it, or by shortened ones."""
    key, levels = _key(label), [column.split(LEVELS)[-_MOST_NAMING_CELLS:] for column in table.columns]
    fits = [
        [_key(column) == key for column in table.columns],
        [_made_of(key, [{_key(level)} - {()} for level in column]) for column in levels],
        [_made_of(key, list(map(_spellings, column))) for column in levels],
    ]
    return next((found for fit in fits if key and (found := [c for c, yes in enumerate(fit) if yes])), [])


def find_rows(table: Table, label: str, column: int) -> list[int]:
    """The rows that a label fits best: by their first few cells, or by any of the cells that name them."""
    key, names = _key(label), naming_cells(table, column)
    heads = [label.rpartition(LEVELS)[2] for label in table.columns]

    def parts(group: str, cells: list[str], shortened: bool) -> list[set[_Key]]:
        spell = _spellings if shortened else lambda cell: {_key(cell)} - {()}
        named = [spell(cell) | {_key(f"{head} {cell}")} for head, cell in zip(heads, cells, strict=False) if cell]
        return [*named, spell(group)]

    def is_named(group: str, cells: list[str], shortened: bool) -> bool:
        # A bare number from further in the row may be a result, and names nothing.
        results = {_key(cell) for cell in cells[1:] if is_numeric(cell)} - _spellings(cells[0])
        return key not in results and _made_of(key, parts(group, cells, shortened))

    def starts(cells: list[str]) -> bool:
        return any(_key(" | ".join(cells[: n + 1])) == key for n in range(len(cells)))

    if not key:
        return []
    found = [r for r, (group, cells) in enumerate(names) if starts(cells) or is_named(group, cells, False)]
    found = found or [r for r, (group, cells) in enumerate(names) if is_named(group, cells, True)]
    # A label that is all of one row's name is not ambiguous for being a part of another's.
    return [r for r in found if not names[r][0] and _key(" | ".join(_leading(names[r][1]))) == key] or found


def _leading(cells: list[str]) -> list[str]:
    return cells[: next((n for n, cell in enumerate(cells) if n and is_numeric(cell)), len(cells))]


def naming_cells(table: Table, column: int) -> list[tuple[str, list[str]]]:
    """For each row, the heading of its group and its cells left of a column, with opening blanks filled in."""
    found, group, above = [], "", list[str]()
    for row in table.rows:
        cells = row[: max(1, min(column, _MOST_NAMING_CELLS))]
        if row[0] and not any(row[1:]):
            group, cells = row[0], [""] * len(cells)
        blank = next((n for n, cell in enumerate(cells) if cell), 0)
        above = [*above[:blank], *cells[blank:]] if above else cells
        found.append((group if any(row[1:]) else "", above))
    return found


def row_labels(table: Table, column: int) -> list[str]:
    """For each row, a short label that `find_rows` takes for it alone, as far as the table allows."""
    names = naming_cells(table, column)
    for grouped in (False, True):
        for count in range(1, min(column, _MOST_NAMING_CELLS) + 1):
            labels = [" ".join(filter(None, [group * grouped, *cells[:count]])) for group, cells in names]
            if len(set(filter(None, labels))) == sum(any(cells) for _, cells in names):
                return [label if any(cells) else "" for label, (_, cells) in zip(labels, names, strict=True)]
    return [" ".join(filter(None, [group, *cells])) for group, cells in names]
