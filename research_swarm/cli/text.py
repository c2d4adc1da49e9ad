"""Text from papers, models and programs, made safe for a terminal."""

import re
import shlex
import sys
from pathlib import Path

from research_swarm.store.files import as_text

# Control characters but tab and newline, and those that reorder what is shown.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _UNSAFE.sub("\ufffd", as_text(text).replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    line = plain(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60} h {minutes % 60} min"
        if minutes >= 60
        else f"{minutes} min {rest} s"
        if minutes
        else f"{rest} s"
    )


def program() -> str:
    """How the user calls us, for hints."""
    return f"python {shlex.quote(sys.argv[0])}" if Path(sys.argv[0]).name == "main.py" else "research-swarm"


def short(path: Path) -> str:
    """Relative to the current folder, if it lies there."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
