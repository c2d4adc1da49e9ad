"""The numbers beside the lines of a manuscript, which are no part of its text."""

import re
from itertools import pairwise

from research_swarm.papers.pdf.characters import Box, Characters

# A number is drawn before its line, after it, or with all the others.
_NUMBER = re.compile(r"(?m)^ *([0-9]{1,4})(?![0-9.,])|(?<![0-9.,])([0-9]{1,4}) *\r?$")


def find_strips(characters: Characters) -> list[Box]:
    """Each narrow column of a page in which numbers count up by one or by five."""
    numbers = [(int(match[match.lastindex or 0]), match) for match in _NUMBER.finditer(characters.text)]
    values = {value for value, _ in numbers}
    counting = [(n, match) for n, match in numbers if values & {n - 1, n + 1, n - 5, n + 5}]
    if len(counting) < 4:
        return []
    columns: list[list[tuple[int, Box]]] = []
    for value, box in ((value, _box(characters, match)) for value, match in counting):
        beside = (c for c in columns if abs(c[-1][1].right - box.right) < 2 or abs(c[-1][1].left - box.left) < 2)
        if column := next(beside, None):
            column.append((value, box))
        else:
            columns.append([(value, box)])
    strips = []
    for column in (sorted(column, key=lambda number: number[1].top) for column in columns if len(column) >= 4):
        steps = [after - before for (before, _), (after, _) in pairwise(column)]
        if max(steps.count(1), steps.count(5)) >= 0.8 * len(steps):
            lefts, tops, rights, bottoms = zip(*(box for _, box in column), strict=True)
            strips.append(Box(min(lefts), min(tops), max(rights), max(bottoms)))
    return strips


def erase(characters: Characters, strips: list[Box]) -> None:
    """Put spaces in the place of the numbers that stand in line with the strips."""

    def blank(digits: re.Match[str]) -> str:
        start, end = digits.span()
        inside = [n for n in range(start, end) if any(strip.shares_columns(characters.box(n)) for strip in strips)]
        if not inside:
            return digits[0]
        # Word draws a line's number anywhere in the line, even right after other digits.
        first, last = inside[0], inside[-1]
        while first > start and _touch(characters, first - 1, first):
            first -= 1
        if last - first > 3 or _touch(characters, first - 1, first) or _touch(characters, last, last + 1):
            return digits[0]
        return digits[0][: first - start] + " " * (last + 1 - first) + digits[0][last + 1 - start :]

    if strips:
        characters.text = re.sub("[0-9]+", blank, characters.text)


def _touch(characters: Characters, before: int, after: int) -> bool:
    """Whether two characters stand side by side in one word."""
    if before < 0 or len(characters.text[before : after + 1].strip()) < 2:
        return False
    left, right = characters.box(before), characters.box(after)
    return -2 < right.left - left.right < 4 and abs(left.middle - right.middle) < 6


def _box(characters: Characters, number: re.Match[str]) -> Box:
    start, end = number.span(number.lastindex or 0)
    return characters.box(start) | characters.box(end - 1)
