"""The user's files: the stated limits, bytes, text and names."""

import re
import unicodedata
from pathlib import Path

from research_swarm.contracts.errors import UserError
from research_swarm.store.files import is_litter

MAX_PAPERS = 100
MAX_PAGES = 500
MAX_BYTES = 100 * 2**20
MAX_CHARACTERS = MAX_PAGES * 6000
"""The page limit, for papers that have no pages."""

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# One code page a script: two for Latin letters could not be told apart.
_ENCODINGS = ("ascii", *_UNICODE, "cp1252", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949")


def is_passed_over(name: str) -> bool:
    """Whether this file or folder, among the user's inputs, is hidden or litter."""
    return name.startswith(".") or is_litter(name)


def check_size(path: Path) -> int:
    """The size of a regular file within the limit."""
    if not path.is_file():
        raise UserError(f"{path} is not a file, or is a link to one that is gone. Check the path.")
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Compress it or split it.")
    return size


def read_bytes(path: Path) -> bytes:
    """The content of a regular file within the limit."""
    try:
        check_size(path)
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from error


def decode(data: bytes, name: str) -> str:
    """Bytes as text with plain line ends."""
    from chardet import detect

    encoding = detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise UserError(f"{name} is not a text file. Save it as plain text in UTF-8.")
    return re.sub(r"\r+\n?", "\n", data.decode(encoding, "replace")).lstrip("\ufeff")


def read_text(path: Path) -> str:
    """A user's text file, in Unicode or a common code page."""
    return decode(read_bytes(path), str(path))


def slug(name: str) -> str:
    """Lower case, with each run of characters other than letters, digits and dots as one inner `-`."""
    words = re.sub(r"(?:[^\w.]|_)+", "-", unicodedata.normalize("NFC", name).lower())
    # File systems limit a name in bytes, and files such as `<id>.claims.json` are named after it.
    return words.encode()[:200].decode(errors="ignore").strip("-.") or "paper"
