"""People's names among the lines under a title, told from the institutions and places beside them."""

import re
import unicodedata
from collections.abc import Container, Iterable

from research_swarm.papers.superscripts import SUPERSCRIPT

_MARKS = rf"{SUPERSCRIPT}|[*∗†‡§¶‖⋆★✉♠♣♢♦♡#\ufffd\ue000-\uf8ff]|\([^()]*\)|\S*@\S+|(?<=[^\W\d])\d[\d,]*|(?<!\S)\d[\d,]*"
_SEPARATOR = re.compile(rf"(?:{_MARKS}|[,;·•|&，、；]|\b(?:and|AND)\b)")
_TITLES = re.compile(r"(?i)^(?:(?:by|authors?:|sir|dr\.?|prof\.?|professor)\s+)+")
_DEGREE = re.compile(
    r"(?:(?:Senior|Student|Graduate Student|Life|Associate) )?(?:Member|Fellow)|IEEE|ACM|ASCE|Jr\.?|Sr\.?|II|III|IV"
    r"|Ph\.? ?D\.?|M\.?D\.?|[MB]\.?Sc?\.?|MPH|MBBS|RN|DPhil|et al\.?"
)
_INSTITUTION = re.compile(
    r"(?i)\b(?:univ|institu|depart|dept|college|school|facult|laborat|academ|hospital|corporat|politec|polytec|technolog)"
    r"|\b(?:labs?|research|cent(?:er|re)|inc|ltd|llc|gmbh|group|team|division|foundation|sciences?|engineering|of|for|the"
    r"|google|microsoft|deepmind|openai|anthropic|meta|facebook|nvidia|amazon|ibm|inria|cnrs|mit|eth|epfl|uc|usa|uk"
    r"|china|state|street|email|anonymous|authors?|abstract|introduction|keywords|editor|received|submitted|draft"
    r"|january|february|march|september|october|november|december)\b|(?-i:\bAI\b)|大学|学院|研究|公司|实验室|摘要"
)
_PARTICLE = re.compile("al|bin|d[aeiou]|de[lnr]|della|dos|el|l[ae]|te[nr]|v[ao]n|y")
_ACCENTS = dict(
    zip("´`¨ˆ˜ˇ˘˚˝˙¯¸", "\u0301\u0300\u0308\u0302\u0303\u030c\u0306\u030a\u030b\u0307\u0304\u0327", strict=True)
)


def common_words(text: str) -> frozenset[str]:
    """The words that a paper prints in lower case, outside addresses. Few of them are names."""
    return frozenset(re.findall(r"(?<!\S)[a-z]{3,}(?=[\s,.]\s|\s)", text[:60_000]))


def pieces(line: str) -> list[str]:
    """What a line holds between its commas, footnote marks and addresses, without degrees."""
    found = (_TITLES.sub("", " ".join(piece.split())).strip(" :") for piece in _SEPARATOR.split(with_accents(line)))
    return [piece for piece in found if re.search(r"\w", piece) and not _DEGREE.fullmatch(piece)]


def is_name(piece: str, common: Container[str] = ()) -> bool:
    """Whether a piece reads as one person's name."""
    if _INSTITUTION.search(piece):
        return False
    if re.fullmatch(r"[\u3400-\u9fff] ?[\u3400-\u9fff]{1,3}|[\uac00-\ud7af]{2,4}", piece):
        return True
    words = [word for word in re.split(r"[ .]+", piece) if word and not _PARTICLE.fullmatch(word)]
    proper = all(
        re.fullmatch(r"(?:[a-z]{1,2}['’-])?[^\W\d_]+(?:['’-]+[^\W\d_]+)*|-\w", w) and not w.islower() for w in words
    )
    long = [word.lower() for word in words if len(word) > 1]
    ordinary = sum(word in common for word in long)
    return proper and 2 <= len(words) <= 5 and bool(long) and (ordinary < 2 or 2 * ordinary < len(long))


def is_institution(piece: str) -> bool:
    """Whether a piece names an employer, a place or a heading."""
    return bool(_INSTITUTION.search(piece))


def leading_names(line: str, common: Container[str] = ()) -> list[str]:
    """The names with which a line starts; none if something else stands among them."""
    found = pieces(line)
    count = next((n for n, piece in enumerate(found) if not is_name(piece, common)), len(found))
    ends_well = count == len(found) or any(map(is_institution, found[count : count + 2])) or count == 1
    return found[:count] if ends_well else []


def tidy(names: Iterable[str]) -> list[str]:
    """The names without repeats, and with those in capitals spelled as usual."""
    spelled = (name.title() if name.isupper() and " " in name else name for name in names)
    return list(dict.fromkeys(re.sub(r"(?<=[\u3400-\u9fff]) |(?<=[a-z]{3})\.$", "", name) for name in spelled))


def letters(text: str) -> str:
    """A text's letters and digits, without case and accents."""
    return re.sub(r"[\W_ˆˇ]", "", unicodedata.normalize("NFKD", text).casefold())


def with_accents(text: str) -> str:
    """The text with each accent on its letter. Many PDFs draw it apart, before the letter or after it."""

    def join(match: re.Match[str]) -> str:
        before, accent, after = match[1], _ACCENTS[match[2]], match[3].replace("ı", "i")
        if len(joined := unicodedata.normalize("NFC", after + accent)) == 1 and after:
            return before + joined
        return unicodedata.normalize("NFC", before + accent) + match[3]

    return re.sub(rf"(\w?)([{''.join(_ACCENTS)}])(\w?)", join, text)
