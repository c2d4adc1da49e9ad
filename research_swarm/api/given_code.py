"""`--code`: an existing repository becomes the start of `code/`. The original is only read."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError, listing
from research_swarm.store import files
from research_swarm.store.run import JOURNAL, snapshots_in
from research_swarm.store.scratch import scratch
from research_swarm.workflows.ask.repository import GitError, Repository

MAX_FILES, MAX_MB = 10_000, 200
"""Each check works on a fresh copy of the code, which is slow beyond these."""
_URL = re.compile(r"(https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")
_NOT_CODE = (".env", "node_modules", ".tox")


def bring_in(given: str, folder: Path, notify: Callable[[str], None]) -> ev.CodeGiven:
    """Fills `workspace/code` of the new run in `folder`, and keeps a snapshot of it."""
    with _checkout(given) as (root, source):
        commit, uncommitted, found = _git_state(root) or ("", False, _walk(root, root))
        names = list(islice((name for name in found if _is_code(root, name, folder.parent)), MAX_FILES + 1))
        kept = [name for name in names if (root / name).is_file() and (root / name).resolve().is_relative_to(root)]
        _require_room(source, root, kept, len(names))
        for name in kept:
            (target := folder / "workspace/code" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / name, target)
            target.chmod(0o755 if (root / name).stat().st_mode & 0o100 else 0o644)
    if left_out := sorted(set(names) - set(kept)):
        notify(f"Left out of the code, as submodules, or links to no file of the repository: {listing(left_out, 8)}.")
    snapshot = snapshots_in(folder).take(["code"], "As it was given")
    return ev.CodeGiven(
        source=source, commit=commit, uncommitted=uncommitted, snapshot=snapshot, left_out=left_out[:50]
    )


@contextmanager
def _checkout(given: str) -> Iterator[tuple[Path, str]]:
    """The folder with the files, and the name by which a report may call it."""
    path = files.user_path(given).resolve()
    bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    if given and path.is_dir() and not bare:
        yield path, path.name
        return
    if not (bare or _URL.fullmatch(given)):
        raise UserError(f"--code {given} is neither a folder nor a Git URL. Unpack an archive first.")
    source = path.name if bare else re.sub(r"(?<=://)[^/]*@", "", given)  # without a password or token
    with scratch() as folder:
        try:
            command = ("clone", "--quiet", "--depth=1", "--", str(path) if bare else given, "code")
            ssh = {name: value for name, value in os.environ.items() if name.startswith(("GIT_SSH", "GIT_SSL"))}
            Repository(folder).output(*command, GIT_TERMINAL_PROMPT="0", **ssh)
        except GitError as error:
            said = str(error).replace(given, source)
            raise UserError(f"{source} cannot be cloned ({said}). Clone it yourself, and give its folder.") from None
        yield folder / "code", source


def _git_state(root: Path) -> tuple[str, bool, Iterator[str]] | None:
    """The commit, whether the files differ from it, and the files that Git does not ignore. None outside Git."""
    git = Repository(root).git
    with suppress(GitError):
        if tracked := git("ls-files", "-z").split("\0")[:-1]:
            new = git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
            listed = (name for entry in dict.fromkeys([*tracked, *new]) for name in _walk(root, root / entry))
            changed = git("status", "--porcelain", "--untracked-files=no", ".") or any(_is_code(root, n) for n in new)
            return git("rev-parse", "HEAD"), bool(changed), listed
    return None


def _walk(root: Path, path: Path) -> Iterator[str]:
    """A link is listed and not entered, and so is the empty folder of a submodule that was not fetched."""
    if path.is_symlink() or path.is_file():
        yield path.relative_to(root).as_posix()
    elif path.is_dir() and (path == root or _is_code(root, path.relative_to(root).as_posix())):
        if not (children := sorted(path.iterdir())) and (root / ".gitmodules").exists():
            yield path.relative_to(root).as_posix()
        for child in children:
            yield from _walk(root, child)


def _is_code(root: Path, name: str, runs_dir: Path | None = None) -> bool:
    """False for secrets, caches, Python environments and our own runs."""
    parts = Path(name).parts
    folders = [root.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1)]
    return not (
        any(part in _NOT_CODE or files.is_litter(part) for part in parts)
        or any((folder / mark).exists() for folder in folders for mark in ("pyvenv.cfg", "conda-meta", JOURNAL))
        or (runs_dir and runs_dir.resolve() in folders)
    )


def _require_room(source: str, root: Path, names: list[str], count: int) -> None:
    fix = "Give the folder that holds only the code, and any data with --data."
    if not names:
        raise UserError(f"{source} has no files. Check what follows --code.")
    if count > MAX_FILES:
        raise UserError(f"{source} has more than {MAX_FILES:,} files. {fix}")
    sizes = {name: (root / name).stat().st_size for name in names}
    if sum(sizes.values()) > MAX_MB * 2**20:
        raise UserError(f"{source} is over {MAX_MB} MB; its largest file is {max(names, key=sizes.__getitem__)}. {fix}")
