"""Whether a number is among those printed in a passage, or may be."""

import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from research_swarm.papers.superscripts import LOWERED, RAISED, from_markup

_DIGITS = r"(?:\d+(?:[.,]\d+)?|\.\d+)"
_TIMES = r"[\s$]*(?:[×x·⋅*∗]|\\times|\\cdot)[\s${]*"
_POWER = rf"[⁺⁻]?[{RAISED[:10]}]{{1,3}}(?![{RAISED}])"
_SPREAD = rf"(?:\s*(?:±|\\pm)\s*{_DIGITS}\)?)?"
_SCIENTIFIC = re.compile(
    rf"(?<![\w.])(?P<digits>{_DIGITS})(?:{_SPREAD}{_TIMES}10\}}?(?P<power>{_POWER}|\s?[-−–]\s?\d{{1,3}}\b)"
    r"|(?:[eE]|\s?\\(?:text|mathrm)\{[eE]\})(?P<short>\{?\s?[-−–+]\}?\s?\d{1,3}|\d{1,3})\b)"
)
_RAISED_NUMBER = re.compile(rf"(?<![\d.])(?P<base>\d{{1,9}}(?:\.\d+)?)(?P<power>{_POWER})")
_SCRIPT = re.compile(rf"[{RAISED}]+|[{LOWERED}]+|[_^]\{{[^{{}}]*\}}|(?<=\w)_\d")
_UNREADABLE = re.compile(
    rf"(?:{_DIGITS}{_TIMES})?10\^\{{[^{{}}]*\d\}}|{_DIGITS}{_TIMES}10 ?\d{{1,2}}\b|\d*\ufffd[\d.]+"
)
"""A power that is flattened or garbled, or a number after a character that may be its sign or its point."""
EXPRESSION = re.compile(
    rf"[-−–\ufffd]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE]\s?[-−–+]\s?\d+|[eE]\d+|{_SPREAD}{_TIMES}10(?:\s?[-−–]\s?\d+|\d+)?)?"
    rf"(?:[{RAISED}]+|(?:\^|\*\*)(?:\{{[^{{}}]*\}}|[-−]?\d+)|<sup>[^<>]*</sup>)?(?:\s?\\?%)?"
)
"""A number with all that changes its value, which a quote must not cut."""
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w%)])[-−–]|−\s?)?(?P<digits>\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?P<unit>[\s$]*(?:\\[,; ])?\s*(?:\\?%|per\s?cent|thousand|million|billion|trillion)|[kKMBT]\b)?"
)
_SCALES = {"%": 0.01, "cent": 0.01, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SCALES |= {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_COUNTS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_WORDS = {word: float(n) for n, word in enumerate(_COUNTS)} | {"twice": 2.0, "half": 0.5, "hundred": 100.0}
_LEVELLED = str.maketrans(RAISED + LOWERED + "−–", "0123456789+-" * 2 + "--", " {}")


def has_value(passage: str, value: float) -> bool:
    """Whether the passage surely prints the value. 6.5% counts as 0.065 and as 6.5, and 2⁵ only as 32."""
    return _among(value, _numbers(in_decimals(passage)))


def may_have_value(passage: str, value: float) -> bool:
    """Whether the value is one reading of something that has several, or that the text has garbled."""
    return _among(abs(value), _other_readings(_with_scripts(passage)))


def in_decimals(passage: str) -> str:
    """The passage with its powers worked out, and without footnote marks and numbers that cannot be read."""

    def scientific(match: re.Match[str]) -> str:
        digits = Decimal(match["digits"].replace(",", "."))
        return f"{digits.scaleb(int((match['power'] or match['short']).translate(_LEVELLED))):f}"

    def raised(match: re.Match[str]) -> str:
        base, power = Decimal(match["base"]), int(match["power"].translate(_LEVELLED))
        is_mark = power == 1 or not base or (power > 0 and "." in match["base"])
        return f"{base if is_mark else base**power:f} "

    passage = _UNREADABLE.sub(" ", _SCIENTIFIC.sub(scientific, _with_scripts(passage)))
    return _SCRIPT.sub(" ", _RAISED_NUMBER.sub(raised, passage))


def _with_scripts(passage: str) -> str:
    return from_markup(re.sub(r"(?<=\d)\s?(?:\^|\*\*)\s?(?:\(([-−]?\d+)\)|(?=[-−{\d]))", _caret, passage))


def _caret(match: re.Match[str]) -> str:
    return f"^{{{match[1]}}}" if match[1] else "^"


def _among(value: float, numbers: Iterable[float]) -> bool:
    return any(math.isclose(number, value, rel_tol=1e-9) for number in numbers)


def _other_readings(passage: str) -> Iterator[float]:
    for match in _RAISED_NUMBER.finditer(passage):
        power = int(match["power"].translate(_LEVELLED))
        if power > 0 and match["base"] not in ("2", "10"):  # a power, or a number with a footnote's mark
            yield from (float(match["base"]), float(Decimal(match["base"]) ** power))
    passage = _RAISED_NUMBER.sub(" ", _SCIENTIFIC.sub(" ", passage))
    for script in _SCRIPT.findall(passage):
        yield from map(abs, _numbers(script.translate(_LEVELLED)))
    for top, bottom in re.findall(rf"([{RAISED[:10]}]{{1,9}})([{LOWERED[1:10]}][{LOWERED[:10]}]{{0,8}})", passage):
        yield int(top.translate(_LEVELLED)) / int(bottom.translate(_LEVELLED))
    flattened = rf"(?:({_DIGITS}){_TIMES})?\b(10|2)(?:\^\{{)?\s?[-−–\ufffd]?\s?(\d{{1,2}})\b"
    for factor, base, power in re.findall(flattened, passage):
        yield from (float(factor.replace(",", ".") or 1) * float(base) ** (sign * int(power)) for sign in (1, -1))
    for garbled in _UNREADABLE.findall(passage):
        yield from map(abs, _numbers(garbled))
    # Some mathematics fonts give a colon, or no letter at all, for the decimal point.
    yield from (float(f"{whole}.{part}") for whole, part in re.findall(r"(\d+)[:\ufffd](\d+)", passage))


def _numbers(passage: str) -> Iterator[float]:
    tidy = re.sub(r"(?<=\d)\s?\.\s?(?=\d)", ".", passage)
    grouped = re.sub(r"(?<=\d)(?:,\s?|\{,\}|\\,|[\u2009\u202f\u00a0])(?=\d{3}(?!\d))", "", tidy)
    # "10,898" is one number, "100, 200" may be one or two, and "0,065" has a decimal comma.
    as_written = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", passage)
    decimal_comma = re.sub(r"(?<![\d,.])(0),(?=\d)|(?<![\d,.])(\d+),(?=\d{1,2}(?![\d,]))", r"\1\2.", passage)
    readings = {grouped, as_written, re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", decimal_comma)}
    for match in (match for reading in readings for match in _NUMBER.finditer(reading)):
        number = float(match["digits"]) * (-1 if match["sign"] else 1)
        unit = re.search(rf"(?:{'|'.join(_SCALES)})$", (match["unit"] or "").lower())
        yield from (number, number * _SCALES[unit[0]]) if unit else (number,)
    for top, bottom in re.findall(r"(?<![\d.])(\d+)\s?/\s?([1-9]\d*)(?!\.?\d)", passage):
        yield float(top) / float(bottom)
    yield from (_WORDS[word] for word in re.findall(r"[a-z]+", passage.lower()) if word in _WORDS)
