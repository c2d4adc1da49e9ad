"""A run as one archive that `verify` accepts. It leaves out the transcripts and the Python environment."""

import sqlite3
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from research_swarm.contracts import events as ev
from research_swarm.contracts.errors import UserError
from research_swarm.store import files
from research_swarm.store.run import JOURNAL, Run
from research_swarm.store.scratch import held_folder, scratch
from research_swarm.store.views import owning

ARCHIVE = "workspace/artifacts/release.tar.gz"
_PACKED = ("report.html", "report.md", "workspace", "data", "data.sha256", "team", ".state/snapshots.git")


def pack(run: Run) -> None:
    """Writes and records the archive of a run that is being delivered."""
    with held_folder(run.private, "packing-") as temporary:
        root, packed = temporary / "run", temporary / "archive"
        (root / ".state").mkdir(parents=True)
        with closing(sqlite3.connect(run.root / JOURNAL)) as live, closing(sqlite3.connect(root / JOURNAL)) as copy:
            live.backup(copy)
        names = [name for name in files.walk(run.root, _PACKED) if name != ARCHIVE]
        names += [f"data/{name}" for name in files.links(run.data)]
        # The copy's journal ends as this one is about to, and knows no archive, since none can hold itself.
        with Run(root) as released:
            released.journal.append(ev.FilesRecorded(files={}, removed=[ARCHIVE]))
            released.journal.append(ev.RunStopped(status="completed"))
            with owning(released):  # which writes the views
                pass
        (root / "artifact_index.json").unlink()  # of a folder that had no files
        with tarfile.open(packed, "w:gz", compresslevel=6) as archive:
            for folder, name in [*((run.root, name) for name in names), *((root, name) for name in files.walk(root))]:
                archive.add(folder / name, f"{run.state.run_id}/{name}", filter=_anonymous)
        (run.root / ARCHIVE).parent.mkdir(exist_ok=True)
        if (run.root / ARCHIVE).exists() and (kept := run.place_for_earlier(ARCHIVE)):  # it holds the earlier paper
            (run.root / ARCHIVE).replace(kept)
        packed.replace(run.root / ARCHIVE)
    run.record([ARCHIVE])


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def extract(archive: Path, folder: Path) -> None:
    """Unpacks those files and links that lie within the folder. Python has a filter for this only from 3.11.4."""
    with tarfile.open(archive) as opened:
        for member in opened:
            path = (folder / member.name).resolve()
            if (
                (member.isfile() or member.islnk())
                and path.is_relative_to(folder.resolve())
                and (content := opened.extractfile(member))
            ):
                files.write(path, content.read())
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
        files.link_inside(folder, {member.name: member.linkname for member in opened if member.issym()})


@contextmanager
def unpacked(archive: Path) -> Iterator[Run]:
    """The run in an archive, in a folder that is removed afterwards."""
    with scratch() as temporary:
        try:
            extract(archive, temporary)
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise UserError(f"{archive} cannot be unpacked. Give a run, or a whole release.tar.gz.") from error
        if len(journals := list(temporary.glob(f"*/{JOURNAL}"))) != 1:
            raise UserError(f"{archive} does not hold one run. Give a run, or its release.tar.gz.")
        with Run(journals[0].parents[1]) as run:
            yield run
