"""A printed table's columns, and the label that its header gives each."""

from collections import Counter
from functools import cache
from itertools import pairwise

from research_swarm.papers.pdf.areas import Area, Phrase
from research_swarm.papers.pdf.characters import Box
from research_swarm.papers.tables import LEVELS


def find_columns(body: list[list[Phrase]]) -> list[Box]:
    """How far each column's cells reach. The fullest lines come first, so that a cell across two joins neither."""
    columns: list[Box] = []
    for line in sorted(body, key=lambda line: (-len(line), -sum(phrase.numeric for phrase in line))):
        for phrase in line:
            met = under(phrase, columns)
            if not met and (len(line) > 1 or not columns or phrase.box.right < columns[0].left):
                columns = sorted([*columns, phrase.box])
            elif len(met) == 1 and len(line) > 1:
                columns[met[0]] |= phrase.box
    return columns


def without_loose_words(columns: list[Box], header: list[list[Phrase]], body: list[list[Phrase]]) -> list[Box]:
    """The columns, without those that only the wide spaces of a justified cell made."""
    kept = columns[:1]
    for column in columns[1:]:
        labelled = any(under(phrase, [kept[-1], column]) == [1] for line in header for phrase in line)
        own = [(phrase, line) for line in body for phrase in line if phrase.box.shares_columns(column)]
        # A line that is one phrase from the first column on is a heading, which says nothing about the columns.
        crossed = any(p.box.shares_columns(kept[-1]) and (line[1:] or under(p, columns)[0]) for p, line in own)
        if crossed and not labelled and not any(phrase.numeric for phrase, _ in own):
            kept[-1] |= column
        else:
            kept.append(column)
    return kept


def under(phrase: Phrase, columns: list[Box]) -> list[int]:
    """The columns that a phrase reaches into."""
    return [c for c, column in enumerate(columns) if column.shares_columns(phrase.box)]


def split_tight(line: list[Phrase], columns: list[Box], size: float) -> list[Phrase]:
    """The line, with each phrase that is really the cells of tightly set columns taken apart."""
    found: list[Phrase] = []
    for phrase in line:
        met, words = under(phrase, columns), phrase.words
        gaps = [Box(word.box.right, 0, after.box.left, 0) for word, after in pairwise(words)]
        cuts: list[int] = []
        for c in met[1:]:
            between = Box(columns[c - 1].right - 1, 0, columns[c].left + 1, 0)
            places = [n for n, gap in enumerate(gaps) if gap.shares_columns(between) and n + 1 not in cuts]
            cuts += [1 + max(places, key=lambda n: (round(gaps[n].width, 1), n))] if places else []
        cells = [Phrase.of(words[start:end]) for start, end in pairwise([0, *sorted(cuts), len(words)])]
        aligned = all(_offset(cell.box, columns[nearest(cell, columns)]) < 0.25 * size for cell in cells)
        apart = all(gaps[cut - 1].width > 0.45 * size for cut in cuts)
        found += cells if cuts and (aligned or apart) else [phrase]
    return found


def nearest(phrase: Phrase, columns: list[Box]) -> int:
    """The column that a phrase overlaps most, or else lies closest to."""
    return min(range(len(columns)), key=lambda c: _distance(phrase.box, columns[c]))


def _distance(one: Box, other: Box) -> float:
    return max(one.left, other.left) - min(one.right, other.right)


def _offset(one: Box, other: Box) -> float:
    """How far two boxes are from being set flush left, centred or flush right."""
    return min(abs(one.left - other.left), abs(one.centre - other.centre), abs(one.right - other.right))


def label_columns(header: list[list[Phrase]], columns: list[Box], area: Area) -> list[str] | None:
    """Each column's label, with its levels from the top down; None if the header does not fit the columns."""
    labels, columns, below = [""] * len(columns), list(columns), None
    for line in reversed(header):
        if len(set(filter(None, labels))) == len(list(filter(None, labels))):  # or else labels must span them
            line = split_tight(line, columns, area.size)
        spans = _spans(line, columns, labels, area)
        if spans is None:
            return None
        wrapped = len(line) > 1 and all(len(span) == 1 for span in spans)
        for phrase, span in zip(line, spans, strict=True):
            ruled = below is not None and area.rules_between(phrase.baseline, below, phrase.box.centre)
            for c in span:
                goes_on = len(span) == 1 and not ruled and (wrapped or not labels[c][:1].isupper())
                joint = "" if goes_on and phrase.text.endswith("-") else " " if goes_on else LEVELS
                labels[c] = phrase.text + joint + labels[c] if labels[c] else phrase.text
            if len(span) == 1 and set(under(phrase, columns)) <= set(span):
                columns[span[0]] |= phrase.box
        below = line[0].baseline
    return labels


def _spans(line: list[Phrase], columns: list[Box], labels: list[str], area: Area) -> list[range] | None:
    """The columns under each phrase of a header's line: the choice that fits best, and tells like labels apart."""
    repeated = {label for label, count in Counter(labels).items() if label and count > 1}
    ruled = [_ruled_span(phrase, line, columns, area) for phrase in line]
    ruled = [span if span and len({bool(labels[c]) for c in span}) == 1 else None for span in ruled]

    def cost(p: int, span: range) -> float:
        box, reach = line[p].box, columns[span[0]] | columns[span[-1]]
        if ruled[p]:
            return 0 if span == ruled[p] else 50
        left_out = sum(c not in span and _distance(box, columns[c]) < -0.4 * area.size for c in range(len(columns)))
        if len(span) == 1:
            astray = _offset(box, reach) if labels[span[0]] else max(0.0, _distance(box, reach)) / 4
            return 3 * left_out + astray / area.size
        inner = [labels[c] for c in span]
        if any(labels) and not all(labels[c] for c in under(line[p], columns)):  # the only label of its column
            return 40
        if not any(inner) and len(under(line[p], columns)) == 1:
            return 40
        off = min(abs(box.centre - reach.centre), abs(box.left - reach.left) + area.size / 2) / area.size
        twice = sum(label in repeated for label in inner) - len(repeated.intersection(inner))
        unlabelled = inner.count("") * (1.5 if span[0] == 0 else 0.3 if any(inner) else -0.4)
        return 3 * left_out + off + 30 * (off > 3) + 0.25 * len(span) + 2 * twice + unlabelled

    @cache
    def best(p: int, c: int) -> tuple[float, tuple[range, ...]]:
        """The cheapest way to put the phrases from `p` over the columns from `c`."""
        if len(line) - p > len(columns) - c:
            return float("inf"), ()
        if c == len(columns):
            return 0, ()
        total, spans = best(p, c + 1)
        options = [(total + 2.5 * (labels[c] in repeated), spans)]
        for end in range(c + 1, len(columns) + 1) if p < len(line) else ():
            total, spans = best(p + 1, end)
            options += [(total + cost(p, range(c, end)), (range(c, end), *spans))] if total < float("inf") else []
        return min(options, key=lambda option: option[0])

    return list(best(0, 0)[1]) or None


def _ruled_span(phrase: Phrase, line: list[Phrase], columns: list[Box], area: Area) -> range | None:
    """The columns that rules give to this phrase alone: a short one under it, or else one on each side."""
    box = phrase.box
    bars = [bar.left for bar in area.bars if bar.top < box.middle < bar.bottom]
    reaches = [
        rule
        for rule in area.rules_between(phrase.baseline, phrase.baseline + area.size, box.centre)
        if rule.left > columns[0].centre or rule.right < columns[-1].centre
    ]
    if bars:
        left = max((bar for bar in bars if bar < box.centre), default=0)
        reaches.append(Box(left, 0, min((bar for bar in bars if bar > box.centre), default=float("inf")), 0))
    for reach in reaches:
        inside = [c for c, column in enumerate(columns) if reach.left < column.centre < reach.right]
        alone = not any(other is not phrase and reach.left < other.box.centre < reach.right for other in line)
        if not inside or not alone or (inside[0] == 0 and len(inside) > 1):
            continue
        if _offset(box, columns[inside[0]] | columns[inside[-1]]) < 3 * area.size:
            return range(inside[0], inside[-1] + 1)
    return None
