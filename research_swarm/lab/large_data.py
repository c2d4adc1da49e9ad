"""Data that is too large to copy. It stays where it is, is shown read-only, and is hashed once."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.store import files
from research_swarm.store.run import Run

COPIED_BYTES = 256 * 10**6
LISTING = "data.sha256"
"""In the run's folder: the hash of each file, as `sha256sum` writes and checks it."""
NOT_DATA = (".env", ".git")
_MOST_MOUNTS = 200
_TICK_NS = 20_000_000
"""Two changes within one tick of the file system's clock have the same time."""


class Survey:
    """The files that a copy of a file or folder would hold. Links are followed."""

    def __init__(self, source: Path, name: str = "") -> None:
        """`name` is what a single file is called in `$DATA_DIR`, if not as it is called here."""
        self.source, self.name = source.resolve(), "" if source.is_dir() else name or source.name
        self._links, self._hidden, self.unreadable = list[Path](), list[Path](), list[str]()
        try:
            found = [(self.name, self.source.stat())] if self.name else self._visit(str(self.source), "", ())
            self.files = dict(sorted(found))
        except OSError as error:
            raise UserError(f"The data {error.filename} cannot be read: {error.strerror}.") from None
        self.size = sum(status.st_size for status in self.files.values())

    def _visit(self, folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, os.stat_result]]:
        if (real := os.path.realpath(folder)) in above:
            return
        for entry in list(os.scandir(folder)):
            if entry.name in NOT_DATA:
                self._hidden.append(Path(entry.path).resolve())
            elif not (entry.is_dir() or entry.is_file()):
                self.unreadable.append(f"{prefix}{entry.name}")
            elif not files.is_litter(entry.name):
                self._links += [Path(real, entry.name)] if entry.is_symlink() else []
                if entry.is_dir():
                    yield from self._visit(entry.path, f"{prefix}{entry.name}/", (*above, real))
                else:
                    yield f"{prefix}{entry.name}", entry.stat()

    def event(self) -> ev.DataLinked:
        """Raises `UserError` if showing the data would show the user's home folder."""
        targets = {Path(os.path.normpath(link.parent / link.readlink())) for link in self._links}
        targets |= {link.resolve() for link in self._links}
        shown = _outermost({self.source, *targets})
        while len(shown) > _MOST_MOUNTS:  # a sandbox takes only so many
            deepest = max(len(path.parts) for path in shown if path != self.source)
            shown = _outermost({p.parent if len(p.parts) == deepest and p != self.source else p for p in shown})
        if wide := next((path for path in shown if Path.home().resolve().is_relative_to(path.resolve())), None):
            raise UserError(f"The data needs {wide}, which holds your home folder. Give it a folder of its own.")
        paths = {"shown": [*map(str, shown)], "hidden": sorted(map(str, self._hidden))}
        about = {"source": str(self.source), "name": self.name, "files": len(self.files), "size": self.size}
        return ev.DataLinked.model_validate(about | paths)

    def hashes(self, notify: Callable[[str], None] = lambda text: None) -> dict[str, str]:
        """By name. A file is read only if its size or its times are not those under which any run last read it."""
        cache, known = files.user_cache() / f"hashes/{files.digest(str(self.source))}.json", {}
        with suppress(OSError, ValueError):
            known = json.loads(cache.read_bytes())
        # The time of the last change also tells of an edit after which the file's date was set back.
        stamps = {name: [s.st_size, s.st_mtime_ns, s.st_ctime_ns] for name, s in self.files.items()}
        known = {name: entry for name, entry in known.items() if entry[:3] == stamps.get(name)}
        if new := [name for name in stamps if name not in known]:
            if (size := sum(stamps[name][0] for name in new)) > COPIED_BYTES:
                notify(f"Hashing {size / 1e9:.1f} GB of data. This is done once.")
            pool, settled = ThreadPool(4), time.time_ns() - _TICK_NS
            try:
                for name, sha in zip(new, pool.imap(self._hash, new), strict=True):
                    known[name] = [*stamps[name], sha]
            finally:  # what an interrupted look has read need not be read again
                pool.terminate()
                with suppress(OSError):
                    files.write(cache, json.dumps({n: entry for n, entry in known.items() if entry[2] < settled}))
        return {name: known[name][3] for name in stamps}

    def _hash(self, name: str) -> str:
        try:
            with (self.source if self.name else self.source / name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise UserError(f"The data {error.filename or name} cannot be read: {error.strerror}.") from None


def survey(linked: ev.DataLinked, moved_to: Path | None = None) -> Survey:
    """The run's data as it is now, where it was or where the user says that it lies."""
    source = moved_to or on_disk(linked.source)
    source = source / linked.name if linked.name and source.is_dir() else source
    if not (source.is_file() if linked.name else source.is_dir()):
        raise UserError(f"The run's data is not at {source}. If it was moved, give its new place with --data.")
    return Survey(source, linked.name)


def relocate(run: Run, place: Path) -> Survey:
    """What `--data` finds for a run that exists."""
    if not run.state.data_linked:
        raise UserError(f"{run.root.name} holds its own copy of any data. --data is for data that stayed in place.")
    return survey(run.state.data_linked, place)


def record(run: Run, found: Survey) -> dict[str, str]:
    """Makes the journal and the listing tell of the data as it is now. Returns the hashes."""
    event, before, hashes = found.event(), run.state.data_linked, found.hashes(run.notice)
    if not before or event != before.model_copy(update={"seq": event.seq, "at": event.at}):
        run.journal.append(event)
    write_listing(run.root, hashes)
    run.record([LISTING])
    return hashes


def write_listing(root: Path, hashes: Mapping[str, str]) -> None:
    escaped = ((sha, name, name.replace("\\", "\\\\").replace("\n", "\\n")) for name, sha in hashes.items())
    lines = ("\\" * (name != written) + f"{sha}  {written}\n" for sha, name, written in escaped)
    files.write(root / LISTING, os.fsencode("".join(lines)))


def listed(run: Run) -> dict[str, str]:
    """The hashes that the run recorded, by name."""
    lines = re.findall(r"(?m)^\\?(\w{64})  (.*)$", os.fsdecode((run.root / LISTING).read_bytes()))
    return {re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], name): sha for sha, name in lines}


def on_disk(path: str) -> Path:
    return Path(files.on_disk(Path("/"), path))


def entries(linked: ev.DataLinked) -> dict[str, Path]:
    """What stands at the top of `$DATA_DIR`."""
    source = on_disk(linked.source)
    return {linked.name: source} if linked.name else {p.name: p for p in source.glob("*") if p.name not in NOT_DATA}


def data_folder(run: Run, view: Path) -> Path:
    """What `$DATA_DIR` is. For a single large file, or with fetched files beside the large, that is links in `view`."""
    if not (linked := run.state.data_linked):
        return run.data
    if not (own := {path.name: path for path in run.data.glob("*")}) and not linked.name:
        return on_disk(linked.source)
    wanted = entries(linked) | own
    view.mkdir(exist_ok=True)
    for link in view.iterdir():
        if wanted.get(link.name) != link.readlink():
            link.unlink(missing_ok=True)
    for name, target in wanted.items():
        with suppress(FileExistsError):
            (view / name).symlink_to(target)
    return view


def told(linked: ev.DataLinked) -> str:
    amount = f"{linked.size / 1e9:.2f} GB in {linked.files:,} file{'s' * (linked.files != 1)}"
    return f"The data ({amount}) is not copied. It stays in place at {linked.source}, mounted read-only."


def _outermost(paths: Iterable[Path]) -> list[Path]:
    found = set(paths)
    return sorted(path for path in found if found.isdisjoint(path.parents))
