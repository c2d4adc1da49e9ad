"""A run's files, for reading. Agents may be rearranging them meanwhile, so no step of a path may be a link."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response, StreamingResponse

from research_swarm.room.prose import prose
from research_swarm.store.files import as_text, is_litter, on_disk

_IMAGES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif",
           ".webp": "image/webp", ".svg": "image/svg+xml"}  # fmt: skip
_PAGES = dict.fromkeys((".html", ".htm"), "text/html")
_SHOWN_BYTES = 200_000
_LISTED = 2000
_REPORT = re.compile(r"report(\.[\w-]+)?\.html")
# `sandbox` gives the file an origin of its own and no script, in a frame and in a tab of its own alike.
_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"


def describe(root: Path, name: str, skip: int = 0) -> dict[str, Any]:
    """A page of a folder's entries, or a file's kind and the start of its text."""
    descriptor = _open(root, name)
    try:
        found = os.fstat(descriptor)
        if stat.S_ISDIR(found.st_mode):
            return _folder(descriptor, skip)
        head, suffix = os.read(descriptor, _SHOWN_BYTES), PurePosixPath(name).suffix.lower()
    finally:
        os.close(descriptor)
    if suffix in _IMAGES or suffix in _PAGES:
        return {"kind": "image" if suffix in _IMAGES else "page", "size": found.st_size, "version": version(found)}
    if b"\0" in head or suffix == ".pdf":
        return {"kind": "binary", "size": found.st_size}
    text, cut = head.decode("utf-8-sig", errors="replace"), found.st_size > len(head)
    document = prose(text) if suffix == ".md" and not cut else None
    return {"kind": "text", "size": found.st_size, "text": text, "cut": cut, "prose": document}


def version(found: os.stat_result) -> str:
    """Changes whenever the file is written, which tells the page to load it again."""
    return f"{found.st_ino}-{found.st_mtime_ns}"


def send(root: Path, name: str, *, framed: bool = False) -> Response:
    """The file itself. What is neither an image nor a page is a download.

    A report in the page's frame keeps the page's origin, still with no script, so that the page hears its keys.
    """
    descriptor = _open(root, name)
    if stat.S_ISDIR(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise HTTPException(404, f"{name} is a folder.")
    file = os.fdopen(descriptor, "rb")

    def chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(1 << 18):
                yield chunk

    kind = (_IMAGES | _PAGES).get(PurePosixPath(name).suffix.lower(), "application/octet-stream")
    policy = _POLICY.replace("sandbox", "sandbox allow-same-origin") if framed and _REPORT.fullmatch(name) else _POLICY
    return StreamingResponse(chunks(), media_type=kind, headers={"content-security-policy": policy})


def _open(root: Path, name: str) -> int:
    """A descriptor of a folder, or of a regular file that has no other name."""
    missing = HTTPException(404, f"This run has no file {name} that can be shown.")
    parts = [part for part in on_disk(root, name).split("/") if part]
    if any(part == ".." or _hidden(part) for part in parts):
        raise missing
    descriptor = os.open(root, os.O_RDONLY)
    for part in parts:
        outer = descriptor
        try:
            descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=outer)
        except (OSError, ValueError):
            raise missing from None
        finally:
            os.close(outer)
    if not _servable(os.fstat(descriptor)):
        os.close(descriptor)
        raise missing
    return descriptor


def _hidden(name: str) -> bool:
    return name.casefold() in (".state", ".env") or is_litter(name)


def _servable(found: os.stat_result) -> bool:
    return stat.S_ISDIR(found.st_mode) or (stat.S_ISREG(found.st_mode) and found.st_nlink == 1)


def _folder(descriptor: int, skip: int) -> dict[str, Any]:
    """`withheld` says why an entry cannot be opened."""
    listed = []
    with os.scandir(descriptor) as entries:
        for entry in (entry for entry in entries if not _hidden(entry.name)):
            try:
                found = entry.stat(follow_symlinks=False)
                link = entry.is_symlink() and f"a link to {as_text(os.readlink(entry.name, dir_fd=descriptor))}"
            except OSError:  # it has gone since
                continue
            why = link or ("a file with a second hard link" if stat.S_ISREG(found.st_mode) else "not a regular file")
            fields = {"name": as_text(entry.name), "folder": stat.S_ISDIR(found.st_mode), "size": found.st_size}
            listed.append(fields | {"withheld": "" if _servable(found) else why})
    listed.sort(key=lambda entry: (not entry["folder"], entry["name"]))
    return {"kind": "folder", "entries": listed[skip : skip + _LISTED], "more": max(0, len(listed) - skip - _LISTED)}
