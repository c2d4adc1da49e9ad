"""A patch from Git, laid out for a person: the list of its files first, and then what changed in the text files."""

import re
from dataclasses import dataclass

_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class _FileChange:
    header: str
    """Git's lines before the first hunk."""
    lines: list[str]
    """The lines of its hunks. A binary file has none."""

    def field(self, name: str) -> str:
        """The rest of the header's line that starts with `name`, or nothing."""
        found = re.search(rf"^{name} (.*)", self.header, re.MULTILINE)
        return found[1] if found else ""

    @property
    def name(self) -> str:
        both = self.field("diff --git")  # "a/NAME b/NAME", unless it is renamed
        return self.field("rename to") or both[len(both) // 2 + 1 :].replace("b/", "", 1)

    @property
    def mixes_line_ends(self) -> bool:
        """Whether some of its lines end in CRLF and others in LF, so that two which look alike may differ."""
        pairs = zip(self.lines, [*self.lines[1:], ""], strict=False)
        ended = [line for line, after in pairs if line.startswith(("+", "-", " ")) and not after.startswith("\\")]
        return len({line.endswith("\r") for line in ended}) > 1

    def summary(self) -> str:
        added, removed = (sum(line.startswith(sign) for line in self.lines) for sign in "+-")
        facts = {
            "added": self.field("new file mode"),
            "deleted": self.field("deleted file mode"),
            f"renamed from {self.field('rename from')}": self.field("rename from"),
            f"mode {self.field('old mode')} to {self.field('new mode')}": self.field("old mode"),
            "binary": self.field("Binary files") or self.field("GIT binary"),
            f"+{added} -{removed}": self.lines,
            "line ends differ (␍ marks CRLF)": self.mixes_line_ends,
        }
        return f"  {self.name}: {', '.join(fact for fact, holds in facts.items() if holds)}"

    def text(self) -> str:
        lines = self.lines if self.mixes_line_ends else [line.removesuffix("\r") for line in self.lines]
        return self.header + "\n".join(_cut(line, _LONGEST_LINE) for line in lines).replace("\r", "␍")


def file_list(patch: bytes) -> str:
    """The files that a patch changes, a line each under a count, and then an empty line."""
    return _list(_parse(patch))


def readable(patch: bytes, limit: int = 200_000) -> str:
    """The list of a patch's files, and then about `limit` characters of their hunks.

    The longest files are cut first, so that a generated one cannot crowd out the source.
    """
    changes = _parse(patch)
    texts = [change.text() for change in changes if change.lines]
    for done, place in enumerate(sorted(range(len(texts)), key=lambda place: len(texts[place]))):
        share = limit // (len(texts) - done)
        limit -= min(share, len(texts[place]))
        texts[place] = _cut(texts[place], share)
    return _list(changes) + "".join(f"{text}\n" for text in texts)


def _parse(patch: bytes) -> list[_FileChange]:
    changes = []
    for text in _FILE_START.split(patch.decode(errors="backslashreplace"))[1:]:
        header, found, hunks = text.removesuffix("\n").partition("\n@@")
        changes.append(_FileChange(f"{header}\n", f"@@{hunks}".split("\n") if found else []))
    return changes


def _list(changes: list[_FileChange]) -> str:
    count = {0: "No file is changed.", 1: "1 file is changed:"}.get(len(changes), f"{len(changes)} files are changed:")
    return "\n".join([count, *(change.summary() for change in changes), "", ""])


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]} [{len(text) - length:,} more characters are not shown]"
