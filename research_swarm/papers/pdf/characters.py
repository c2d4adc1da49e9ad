"""A page's characters and where they stand. Places are in points from the top left of the page as it is shown."""

import ctypes
import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from research_swarm.papers import superscripts

SOFT_HYPHEN = "\u00ad"
_LIGATURES = str.maketrans(dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True)))
_UNUSUAL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufb00-\ufb06]|  ")
_ATTACHED_DIGIT = re.compile(r"(?<=\S)[0-9](?![0-9])|[0-9](?=[A-Z])")
# Called for each character of many lines, and an address is far quicker to get and compare than a pointer object.
_text_object = ctypes.cast(pdfium.FPDFText_GetTextObject, ctypes.PYFUNCTYPE(ctypes.c_void_p))


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def __or__(self, other: "Box") -> "Box":
        return Box(min(self[0], other[0]), min(self[1], other[1]), max(self[2], other[2]), max(self[3], other[3]))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        """The height of the box's centre."""
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        """The distance of the box's centre from the left."""
        return (self.left + self.right) / 2

    def shares_columns(self, other: "Box") -> bool:
        """Whether one box is somewhere above the other."""
        return self.left < other.right and other.left < self.right

    def holds(self, other: "Box") -> bool:
        """Whether the other box's centre lies in this one."""
        return self.left <= other.centre <= self.right and self.top <= other.middle <= self.bottom


class Setting(NamedTuple):
    """How a character is set."""

    size: float
    """The size of its type. Bitmap fonts state no useful one, and have 0."""
    baseline: float
    turn: float
    """In degrees, anticlockwise from upright."""


class Characters:
    """The text of a pdfium page. An offset in `text` is pdfium's index of that character."""

    def __init__(self, page: Any, textpage: Any) -> None:
        self._raw, self._frame, self._rotation = textpage.raw, page.get_bbox(), page.get_rotation()
        self._numbers, self._matrix = [ctypes.c_double() for _ in range(4)], pdfium.FS_MATRIX()
        self._name = ctypes.create_string_buffer(128)
        count = pdfium.FPDFText_CountChars(self._raw)
        text = textpage.get_text_range(errors="replace") if count > 0 else ""
        if len(text) != count or re.search("[\ufffd\U00010000-\U0010ffff]", text):
            # The text as a whole leaves out some characters and joins others, which would shift the offsets.
            codes = map(partial(pdfium.FPDFText_GetUnicode, self._raw), range(count))
            text = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
        # Mathematics fonts use the same code as pdfium's mark for a hyphen at the end of a line.
        hyphen = partial(pdfium.FPDFText_IsHyphen, self._raw)
        self.text = re.sub("[\x02\ufffe]", lambda m: SOFT_HYPHEN if hyphen(m.start()) == 1 else "\ufffd", text)

    def box(self, index: int) -> Box:
        """The ink of a character."""
        left, top, right, bottom = self._numbers
        pdfium.FPDFText_GetCharBox(self._raw, index, left, right, bottom, top)
        return self._shown(left.value, bottom.value, right.value, top.value)

    def room(self, index: int) -> Box:
        """The room that a character takes in its line, which tells the spaces between words better than ink."""
        rect = pdfium.FS_RECTF()
        pdfium.FPDFText_GetLooseCharBox(self._raw, index, rect)
        return self._shown(rect.left, rect.bottom, rect.right, rect.top)

    def boxes(self, start: int, end: int) -> list[Box]:
        """The ink of each piece in which a stretch of the text was drawn."""
        left, top, right, bottom = self._numbers
        found = []
        for index in range(pdfium.FPDFText_CountRects(self._raw, start, end - start)):
            pdfium.FPDFText_GetRect(self._raw, index, left, top, right, bottom)
            found.append(self._shown(left.value, bottom.value, right.value, top.value))
        return found or [self.box(start)]

    def font(self, index: int) -> bytes:
        """The name of a character's font."""
        self._name.value = b""
        pdfium.FPDFText_GetFontInfo(self._raw, index, self._name, len(self._name), None)
        return self._name.value.rpartition(b"+")[2]

    def setting(self, index: int) -> Setting:
        """The size, baseline and direction of a character."""
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._raw, index, matrix)
        size = pdfium.FPDFText_GetFontSize(self._raw, index) * math.hypot(matrix.c, matrix.d)
        turn = (math.degrees(math.atan2(matrix.b, matrix.a)) - self._rotation + 180) % 360 - 180
        x, y = matrix.e, matrix.f
        return Setting(size if 3 < size < 100 else 0, self._shown(x, y, x, y).top, turn)

    def levels(self, start: int, end: int, size: float, pieces: int = 2) -> dict[int, int]:
        """1 for each raised character of an upright line and -1 for each lowered one, by index.

        `size` is that of the line's type, and `pieces` the number of its `boxes`.
        """
        found: dict[int, int] = {}
        runs = list(self._runs(start, end)) if pieces > 1 else [(start, end, self.setting(start))]
        # A footnote or an affiliation opens with its mark.
        if len(runs) > 1 and self._level(*runs[0], runs[1][2], size) > 0 and self._near(runs[0][1] - 1, runs[1][0]):
            found |= dict.fromkeys(range(*runs.pop(0)[:2]), 1)
        base, last = runs[0][2], runs[0][0]
        for first, after, setting in runs:
            level = self._level(first, after, setting, base, size)
            if level and (self._near(last, first) or (level > 0 and after < end and not self.text[after].isspace())):
                found |= dict.fromkeys(range(first, after), level)
            else:
                base = setting
                for digit in _ATTACHED_DIGIT.finditer(self.text, first, after):
                    found |= self._small_figures(first, digit.start(), setting.baseline, setting.size or size)
            last = after - 1
        return found

    def written(self, start: int, end: int, levels: dict[int, int]) -> str:
        """A stretch of the text, with its raised and lowered characters written as such."""
        pieces: list[list[int]] = []
        for index in sorted(n for n in levels if start <= n < end and not self.text[n].isspace()):
            if pieces and levels[pieces[-1][0]] == levels[index] and not self.text[pieces[-1][1] : index].strip():
                pieces[-1][1] = index + 1
            else:
                pieces.append([index, index + 1])
        out = ""
        for first, after in pieces:
            write = superscripts.raised if levels[first] > 0 else superscripts.lowered
            script = write(self.text[first:after])
            if len(script) == 2 and script[0] in "^_" and after not in levels and self.text[after:end][:1].isalnum():
                script = f"{script[0]}{{{script[1]}}}"
            before = self.text[start:first].rstrip()
            opens = before and len(before) < first - start and self._space(start + len(before) - 1, first) > 0.24
            out += before + " " * bool(opens) + script
            # pdfium breaks the line after a script, whether or not a space is printed there.
            start = after + len(self.text[after:end]) - len(self.text[after:end].lstrip())
            if after < start < end:
                out += " " * (self._space(after - 1, start) > 0.15)
        return clean(out + self.text[start:end])

    def _space(self, before: int, after: int) -> float:
        """The space between two characters, in sizes of the larger."""
        size = max(self.setting(before).size, self.setting(after).size) or 10
        return (self.room(after).left - self.room(before).right) / size

    def _runs(self, start: int, end: int) -> Iterator[tuple[int, int, Setting]]:
        """The stretches that were each drawn at once, without the spaces around them."""
        for _, run in groupby(map(partial(_text_object, self._raw), range(start, end))):
            text = self.text[start : start + len(list(run))]
            if solid := text.strip():
                first = start + text.index(solid[0])
                yield first, first + len(solid), self.setting(first)
            start += len(text)

    def _level(self, first: int, after: int, setting: Setting, base: Setting, size: float) -> int:
        rise = (base.baseline - setting.baseline) / (base.size or size)
        if -0.03 < rise < 0.15 or after - first > 30:
            return 0
        if base.size and setting.size:
            fits = 0.45 < setting.size / base.size < 0.92 and -0.5 < rise < 0.8
        else:
            fits = -0.4 < rise < -0.1 or 0 < rise < 0.65
        return (1 if rise > 0 else -1) if fits else 0

    def _near(self, before: int, after: int) -> bool:
        return self.box(after).left - self.box(before).right < 0.8 * (self.setting(before).size or 10)

    def _small_figures(self, first: int, last: int, baseline: float, size: float) -> dict[int, int]:
        """A font's own superior and inferior figures have the size and the baseline of the text around them."""
        found = {}
        for index in range(last, first - 1, -1):
            box, character = self.box(index), self.text[index]
            height = box.bottom - box.top
            if character in "0123456789" and 0.2 * size < height < 0.56 * size and box.bottom < baseline - 0.2 * size:
                found[index] = 1
            elif character in "0123456789" and height < 0.5 * size and 0.08 < (box.bottom - baseline) / size < 0.4:
                found[index] = -1
            elif found and character in "-−–+" and box.middle < baseline - 0.42 * size:
                found[index] = 1
            else:
                break
        return found

    def _shown(self, left: float, bottom: float, right: float, top: float) -> Box:
        x0, y0, x1, y1 = self._frame
        match self._rotation:
            case 0:
                return Box(left - x0, y1 - top, right - x0, y1 - bottom)
            case 90:
                return Box(bottom - y0, left - x0, top - y0, right - x0)
            case 180:
                return Box(x1 - right, bottom - y0, x1 - left, top - y0)
        return Box(y1 - top, x1 - right, y1 - bottom, x1 - left)


def clean(text: str) -> str:
    """The text on one line, with ligatures spelled out and U+FFFD for codes that are no characters."""
    if not _UNUSUAL.search(text):
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_LIGATURES)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", re.sub(r"[ \t\r\n]+", " ", text))
