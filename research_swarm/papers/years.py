"""The year of a paper, from what its first page says of its publication."""

import re
from collections.abc import Iterable

_YEAR = r"(?<![\d./-])(19[3-9]\d|20[0-4]\d)(?![\d/]|[–-]\d{3})"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_OTHER_EVENTS = re.compile(
    rf"(?i)\b(?:received|revised|accepted|downloaded|accessed|retrieved|updated|收稿日期|修回日期)\b.{{0,60}}?{_YEAR}"
)
_SIGNS = [
    re.compile(pattern)
    for pattern in (
        rf"\d+ ?\({_YEAR}\),? ?\d+|\d+[–-]\d+ \({_YEAR}\)|\({_YEAR}\),? ?\d+[:(,]|{_YEAR}[,;] ?\d+ ?[(:]\d",
        rf"(?i)\b(?:published|proceedings|proc\.|conference|symposium|workshop|vol\.|volume|journal)(?!\w).{{0,130}}?{_YEAR}"
        rf"|{_YEAR}.{{0,60}}\b(?:conference|symposium|vol\.)",
        rf"(?i)(?:©|\(c\)|copyright|c ?[○\ufffd⃝])\W{{0,4}}(?:the author\S* )?{_YEAR}",
        r"arXiv: ?(?:[a-z.A-Z-]+/)?(\d\d)(?:0[1-9]|1[0-2])\.?\d{3,5}v\d",
        rf"(?i)\b(?:posted|preprint|dated?|draft|version)\b.{{0,40}}?{_YEAR}|10\.1101/(20\d\d)\.\d\d\.",
        rf"(?im)^\W*(?:\d\d?(?:th|st|nd|rd)? )?{_MONTH} (?:\d\d?(?:th|st|nd|rd)?,? )?{_YEAR}\W*$",
    )
]
"""From the surest: a journal's volume and pages, a venue, a copyright, arXiv's stamp, a preprint's date, a date."""


def find_year(passages: Iterable[str]) -> int | None:
    """The year that the surest sign in a paper's heads, feet and title lines gives; None without a sign."""
    texts = [_OTHER_EVENTS.sub("", passage) for passage in passages]
    for match in (match for sign in _SIGNS for text in texts if (match := sign.search(text))):
        year = int(match[match.lastindex or 0])
        return year if year > 100 else year + (1900 if year > 90 else 2000)
    return None


def year_of_date(date: str) -> int | None:
    """The year in a date that a paper's source states."""
    match = re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", date)
    return int(match[0]) if match else None
