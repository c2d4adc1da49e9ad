"""Reading what agents leave. It is data, so no link in it is followed."""

import fnmatch
import functools
import hashlib
import json
import os
import re
import shutil
import stat
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from research_swarm.contracts.errors import Refusal

LITTER = (
    *(".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".ipynb_checkpoints"),
    *(".DS_Store", "._*", "__MACOSX", "Icon\r", "Thumbs.db", "desktop.ini", "$RECYCLE.BIN", "*Zone.Identifier"),
    *("@eaDir", "*~", "~$*", ".*.sw[op]", "#*#"),
)
"""Patterns of the names that tools, systems and editors leave behind."""
_LITTER = re.compile("|".join(map(fnmatch.translate, LITTER)), re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SPELLED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")
LARGE = 16 * 2**20
"""From this many bytes, a file is worth not reading or copying twice."""
_TICK_NS = 20_000_000
_large_hashes: dict[tuple[int, ...], str] = {}
read_only_copies: dict[tuple[int, ...], str] = {}
"""The hashes of the large files that this process has copied for jobs to share, by `identity`."""


def as_text(text: str) -> str:
    """Makes text valid Unicode. A byte of a file's name that is not UTF-8 is spelled out, as in `caf\\xe9.csv`.

    The journal, the views and the briefs all know such a file by this spelling, and `on_disk` finds it again.
    """
    return _SURROGATE.sub(lambda m: f"\\x{ord(m[0]) & 0xFF:x}" if "\udc80" <= m[0] <= "\udcff" else "?", text)


def on_disk(root: Path, name: str) -> str:
    """The system's name for the file under `root` that `as_text` spells `name`."""
    raw = _SPELLED_BYTE.sub(lambda m: chr(0xDC00 + int(m[1], 16)), name)
    return name if raw == name or os.path.lexists(root / name) else raw


def is_litter(name: str) -> bool:
    return bool(_LITTER.match(name))


def user_path(given: str | Path) -> Path:
    """A path as a person types it. `~name` stays as it is where there is no such user."""
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises then)


def walk(root: Path, paths: Iterable[str] = (".",)) -> list[str]:
    """The regular files in the given folders (or files) of `root`, relative to it and sorted."""

    def visit(name: str, mode: int) -> Iterator[str]:
        if stat.S_ISREG(mode):
            yield name
        elif stat.S_ISDIR(mode):
            for child in os.listdir(f"{top}/{name}"):  # noqa: PTH208 (strings are ten times as fast as paths)
                if not is_litter(child):
                    yield from found(child if name == "." else f"{name}/{child}")

    def found(name: str) -> Iterator[str]:
        try:
            mode = os.lstat(f"{top}/{name}").st_mode
        except (FileNotFoundError, NotADirectoryError):
            return iter(())
        return visit(name, mode)

    top = os.path.realpath(root)
    is_real = functools.cache(lambda folder: os.path.realpath(folder) == folder)
    given = (Path(top, path) for path in paths)
    inside = (path for path in given if path.name != ".." and is_real(str(path.parent)) and path.is_relative_to(top))
    return sorted({name for path in inside for name in found(str(path)[len(top.rstrip("/")) + 1 :] or ".")})


def is_under(name: str, paths: Iterable[str]) -> bool:
    """Whether the relative path `name` is one of `paths` or lies in one."""
    return any(name == path or name.startswith(f"{path}/") for path in paths)


def regular_file(root: Path, name: str) -> Path:
    """The file `name` under `root`. Refuses one that is missing, lies outside, or is reached through a link."""
    root = root.resolve()
    path = Path(os.path.normpath(root / on_disk(root, name)))
    try:
        if not path.is_relative_to(root) or path.resolve() != path:
            raise Refusal(f"{name} is a link or lies outside the workspace; write a real file there.")
        if path.is_file():
            return path
    except (OSError, ValueError, RuntimeError):  # too long, a null byte, a loop of links
        pass
    raise Refusal(f"{name} does not exist.")


def sha256(path: Path) -> str:
    """A large file is read once, for as long as it is unchanged."""
    with path.open("rb") as file:
        if (status := os.fstat(file.fileno())).st_size < LARGE:
            return hashlib.sha256(file.read()).hexdigest()
        # No program can set the time of a file's last change, but two changes within one tick of the clock share it.
        if (version := (*identity(status), status.st_ctime_ns)) in _large_hashes:
            return _large_hashes[version]
        if sha := read_only_copies.get(identity(status)):
            return sha
        settled = time.time_ns() - status.st_ctime_ns > _TICK_NS
        sha = hashlib.file_digest(file, "sha256").hexdigest()
        return _large_hashes.setdefault(version, sha) if settled else sha


def identity(status: os.stat_result) -> tuple[int, ...]:
    """What stays the same of a file that gets further names, and is not written to."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def hashes(root: Path, paths: Iterable[str] = (".",)) -> dict[str, str]:
    """The SHA-256 of each file in `paths`, by its name as the journal spells it."""
    return {as_text(name): sha256(root / name) for name in walk(root, paths)}


def digest(value: object) -> str:
    """One hash for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def differences(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """The names that were changed, added or removed between two results of `hashes`."""
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def copy(root: Path, paths: Iterable[str], target: Path) -> None:
    """Copies the regular files in `paths` of `root` to the same places under `target`."""
    for name in walk(root, paths):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / name, target / name)


def share(source: Path, target: Path) -> None:
    """Gives a file a second name, so that its bytes are stored once. Between file systems it has to be copied."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy(source, target)


def links(root: Path) -> dict[str, str]:
    """Each symbolic link under `root`, with its target as written."""
    paths = (Path(parent, name) for parent, folders, names in os.walk(root) for name in (*folders, *names))
    return {path.relative_to(root).as_posix(): str(path.readlink()) for path in paths if path.is_symlink()}


def link_inside(root: Path, targets: Mapping[str, str]) -> list[str]:
    """Makes the symbolic links whose targets exist under `root`. Returns the names of the others."""
    root, made = root.resolve(), dict[str, Path]()
    for name, target in targets.items():
        path = Path(os.path.normpath(root / name))
        if path.is_relative_to(root) and os.path.realpath(path) == str(path) and not os.path.lexists(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(target)
            made[name] = path
    # Judged once all are there, since one may lead through another.
    for name in [name for name, path in made.items() if not (path.exists() and path.resolve().is_relative_to(root))]:
        made.pop(name).unlink()
    return [name for name in targets if name not in made]


def write(path: Path, content: str | bytes) -> None:
    """Replaces a file in one step, so that neither a crash nor a reader meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(as_text(content).encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def user_cache() -> Path:
    """This program's folder in the user's cache."""
    from platformdirs import user_cache_path

    return user_cache_path("research-swarm")
