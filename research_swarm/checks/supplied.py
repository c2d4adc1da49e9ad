"""The user's own results: each file that the plan names can be read, and gives the values that it is said to."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from statistics import fmean, median

from research_swarm.checks.handed_in import repeated
from research_swarm.checks.view import StageView
from research_swarm.contracts.errors import Refusal, listing
from research_swarm.contracts.handins import PLAN, Plan, Supplied
from research_swarm.contracts.outcome import Outcome
from research_swarm.contracts.points import describe, label
from research_swarm.lab.data import PREPARED, Prepared
from research_swarm.papers.spreadsheet import Spreadsheet, column_name, read_spreadsheet
from research_swarm.store import files, handins
from research_swarm.store.run import Run

MAX_REPEATS = 1000
_MOST_FILES, _SMALL = 20, 2**20


def supplied(context: StageView) -> Iterator[Outcome]:
    entries = context.load(PLAN, Plan).supplied
    yield from repeated((entry.name for entry in entries), PLAN)
    for entry in entries:
        try:
            yield Outcome.passed(rows_in(context.run, entry)[1], entry.name)
        except Refusal as refusal:
            yield Outcome.failed(str(refusal), entry.name)


def rows_in(run: Run, entry: Supplied) -> tuple[list[dict[str, object]], str]:
    """The file's values as a job would write them, with `seed` for the repeat's number, and what was read."""
    if entry.file not in (own := user_files(run)):
        raise Refusal(f"{entry.file} is none of the files that the user gave with --data: {listing(own)}.")
    try:
        sheet = read_spreadsheet(run.data / files.on_disk(run.data, entry.file))
        rows = list(_rows(sheet, entry))
    except Refusal as refusal:
        raise Refusal(f"{entry.file}: {refusal}") from None
    left = f" Lines passed over, as titles, notes or totals: {listing(map(str, sheet.passed_over), 12)}."
    return rows, f"Read {len(rows):,} rows of {entry.file}.{left * bool(sheet.passed_over)}"


def _rows(sheet: Spreadsheet, entry: Supplied) -> Iterator[dict[str, object]]:
    def labels(column: str) -> Mapping[int, str]:
        found = sheet.numbers(column, entry.decimal) if sheet.is_numeric(column) else sheet.cells(column)
        if lacking := [line for line, _ in sheet.lines if found.get(line, "") == ""]:
            raise Refusal(f"Line {lacking[0]} has nothing for {column}, which says what the row is of.")
        return {line: label(value) for line, value in found.items()}

    if twice := {*map(column_name, entry.metrics)} & {*map(column_name, entry.by)}:
        raise Refusal(f"{min(twice)} cannot be both a metric and a coordinate.")
    metrics = {column_name(column): sheet.numbers(column, entry.decimal) for column in entry.metrics}
    if empty := [name for name, found in metrics.items() if not found]:
        raise Refusal(f"Its column {empty[0]} has no number.")
    by, repeats = {column_name(column): labels(column) for column in entry.by}, entry.repeat and labels(entry.repeat)
    counts, numbers, seen = Counter[str](), dict[str, int](), set[tuple[str, int]]()
    for line, _ in sheet.lines:
        at = {name: found[line] for name, found in by.items()}
        counts[point := describe(at)] += 1
        number = numbers.setdefault(repeats[line], len(numbers) + 1) if repeats else counts[point]
        if (point, number) in seen or number > MAX_REPEATS:
            what = f"is past {MAX_REPEATS} repeats" if number > MAX_REPEATS else f"has an earlier one's {entry.repeat}"
            raise Refusal(f"Line {line} {what}. Add the column that tells them apart to `by`.")
        seen.add((point, number))
        values = {name: found[line] for name, found in metrics.items() if line in found}
        yield {**at, "seed": number, **{name: None if math.isnan(one) else one for name, one in values.items()}}


def user_files(run: Run) -> list[str]:
    """Under `data/`, without what was fetched."""
    fetched = (handins.load_if_valid(run.workspace, PREPARED, Prepared) or Prepared()).files
    return sorted({*map(files.as_text, files.walk(run.data))} - {*fetched})


def small_tables(run: Run) -> dict[str, Spreadsheet | Refusal]:
    """The user's files that may hold results, each as it reads or with why it does not."""
    found: dict[str, Spreadsheet | Refusal] = {}
    for name in [name for name in user_files(run) if name.lower().endswith((".csv", ".tsv"))][:_MOST_FILES]:
        if (path := run.data / files.on_disk(run.data, name)).stat().st_size <= _SMALL:
            try:
                found[name] = read_spreadsheet(path)
            except Refusal as refusal:
                found[name] = refusal
    return found


def averages(run: Run) -> dict[str, str]:
    """The means and medians of those files' columns, whole and by each column of words, as labels, with their file.

    A job that gives one of them has only restated the file. A round number could be the same by chance.
    """
    found: dict[str, str] = {}
    for name, sheet in small_tables(run).items():
        with suppress(Refusal, OverflowError):
            for values in _groups(sheet) if isinstance(sheet, Spreadsheet) else ():
                found |= {label(one): name for one in (fmean(values), median(values)) if one % 1 and one != 0.5}
    return found


def _groups(sheet: Spreadsheet) -> Iterator[list[float]]:
    columns = {column: sheet.is_numeric(column) for column in sheet.columns[:50]}
    groupings = [{}, *(sheet.cells(column) for column, numeric in columns.items() if not numeric)][:5]
    for numbers in (sheet.numbers(column) for column, numeric in columns.items() if numeric):
        for grouping in groupings:
            groups = defaultdict[str, list[float]](list)
            for line, number in numbers.items():
                groups[grouping.get(line, "")].append(number)
            yield from groups.values() if len(groups) <= 20 else ()
