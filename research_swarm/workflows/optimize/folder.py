"""Reads an experiment's folder: its `workflow.json`, and every file that a trial needs."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from glob import glob
from pathlib import Path

from pydantic import ValidationError

from research_swarm.contracts.errors import UserError
from research_swarm.papers import read_text
from research_swarm.store import files
from research_swarm.store.handins import explain
from research_swarm.workflows.optimize.setup import Command, Setup

WORKFLOW = "workflow.json"
MAX_FILES, MAX_BYTES = 5000, 200 * 2**20
_OURS = ("journal", "worktrees", "report.html")
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+([A-Za-z_][\w.]*)(?:[ \t]+import[ \t]+(\w+))?", re.M)


@dataclass(frozen=True)
class ExperimentFolder:
    """An experiment as it lies in the user's folder."""

    root: Path
    setup: Setup
    """`workflow.json`, with its paths as `SearchPrepared` holds them."""
    folder: str
    files: dict[str, Path]
    """Each file's place in a trial's copy of the repository, to where it lies now."""
    data: Path | None


def load(root: Path) -> ExperimentFolder:
    root = root.resolve()
    setup, layout = read_setup(root), _Layout(root)
    runner = layout.command(setup.runner, "runner")
    verifier = setup.verifier and layout.command(setup.verifier, "verifier")
    editable, private = layout.listed(setup.editable, "editable"), layout.listed(setup.private, "private")
    judges = [WORKFLOW, *private, *([verifier.command.removeprefix(f"{layout.folder}/")] if verifier else [])]
    for name in judges:
        if files.is_under(name, editable) or any(files.is_under(own, [name]) for own in editable):
            raise UserError(f'"editable" covers {name}, which judges a trial or is private. Take it out of that list.')
    data = layout.find(setup.data, '"data"') if setup.data else None
    if data and any((root / name).is_relative_to(data) or data.is_relative_to(root / name) for name in private):
        raise UserError('Agents can read "data", so it cannot hold a private file. Move that file out of it.')
    venv = next((str(path) for path in layout.places(setup.venv) if path.is_dir()), setup.venv) if setup.venv else None
    paths = {"runner": runner, "verifier": verifier, "editable": editable, "private": private, "venv": venv}
    found = layout.gather([root, *(layout.find(name, '"include"') for name in setup.include)], data)
    return ExperimentFolder(
        root, setup.model_copy(update={"name": setup.name or root.name, **paths}), layout.folder, found, data
    )


def read_setup(root: Path) -> Setup:
    path = root / WORKFLOW
    if not path.is_file():
        raise UserError(f"{root} is not an experiment: it has no {WORKFLOW}. docs/optimize.md shows one.")
    try:
        given = json.loads(read_text(path))
        setup = Setup.model_validate(given)
    except ValidationError as error:
        raise UserError(f"{path} is not valid: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None
    for key in given.keys() - Setup.model_fields.keys():  # other tools' fields pass, but a slip could expose a file
        for meant in get_close_matches(key.lower(), Setup.model_fields.keys() - given.keys(), n=1, cutoff=0.82):
            raise UserError(f'{path} has the unknown field {key!r}. If you mean "{meant}", write that.')
    return setup


class _Layout:
    """Lays out a trial's copy of the repository, which holds only the experiment and what it needs."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._above = next((parent.parent for parent in root.parents if parent.name == "experiments"), None)
        self._needed: list[Path] = []
        self.folder = root.relative_to(self._above).as_posix() if self._above else f"experiments/{root.name}"

    def places(self, name: str) -> list[Path]:
        """Where a name may point: from the experiment's folder, then from the folder above `experiments/`."""
        if "\0" in name:
            return []
        path = files.user_path(name.strip().replace("\\", "/"))
        found = [self._root / path, (self._above or self._root.parent.parent) / path]
        # A folder that was copied or renamed still calls itself by its old path.
        moved = [self._root.joinpath(*path.parts[2:])] if path.parts[:1] == ("experiments",) else []
        return [Path(os.path.normpath(place)) for place in (*found, *moved)]

    def find(self, name: str, what: str) -> Path:
        if found := next(filter(os.path.exists, self.places(name)), None):
            return found
        tried = " nor ".join(dict.fromkeys(map(str, self.places(name))))
        raise UserError(f"The {what} {name!r} in {WORKFLOW} does not exist: there is no {tried}.")

    def command(self, given: Command, what: str) -> Command:
        words = [given.command]
        if " " in given.command.strip() and not any(map(os.path.exists, self.places(given.command))):
            try:
                words = shlex.split(given.command)
            except ValueError as error:
                raise UserError(f"The {what}'s command in {WORKFLOW} cannot be read: {error}.") from None
        words = [*words, *given.args]
        if len(words) > 1 and re.fullmatch(r"python[\d.]*", Path(words[0]).name):
            del words[0]
        script = self.find(words[0].replace("{experiment_root}", str(self._root)), what)
        if not script.is_file():
            raise UserError(f"The {what} {script} is a folder. Name its Python script.")
        self._needed.append(script)
        args = [re.sub(rf"{re.escape(str(self._root))}(?=/|$)", "{experiment_root}", word) for word in words[1:]]
        return Command(command=self._place(script), args=args)

    def listed(self, names: Iterable[str], what: str) -> list[str]:
        """The listed files, relative to the experiment. A missing one is refused: a slip must not expose a file."""
        found: list[Path] = []
        for name in names:
            exact = [path for path in self.places(name) if os.path.exists(path)][:1]  # noqa: PTH110 (never raises)
            matched = exact or [self._root / match for match in glob(name, root_dir=self._root, recursive=True)]  # noqa: PTH207
            if not matched or any(self._root not in Path(os.path.normpath(path)).parents for path in matched):
                raise UserError(f'"{what}" lists {name!r}, which is not a file or folder in {self._root}.')
            found += matched
        relative = {path.relative_to(self._root).as_posix() for path in found}
        return sorted(name for name in relative if not files.is_under(name, _OURS))

    def gather(self, paths: Iterable[Path], data: Path | None) -> dict[str, Path]:
        """The files in `paths`, and the repository's modules that they import."""
        found: dict[str, Path] = {}
        waiting, seen, size = [*paths, *self._needed], set[Path](), 0
        while waiting:
            seen.add(top := waiting.pop())
            for path in _walk(top, data):
                if found.setdefault(self._place(path), path) is not path:
                    continue
                size += path.stat().st_size
                if len(found) > MAX_FILES or size > MAX_BYTES:
                    raise UserError(
                        f"Each trial copies the experiment, which is over {MAX_FILES} files or {MAX_BYTES >> 20} MB "
                        f'at {path}. Name the folder with the large files as "data" in {WORKFLOW}.'
                    )
                if not os.access(path, os.R_OK):
                    raise UserError(f"{path} cannot be read.")
                if path.suffix == ".py":
                    waiting += {module for module in self._imported(path) if module not in seen}
        return dict(sorted(found.items()))

    def _imported(self, script: Path) -> Iterator[Path]:
        bases = [base for base in (script.parent, self._above) if base and not base.is_relative_to(self._root)]
        for module, member in _IMPORT.findall(script.read_bytes()) if bases else ():
            for path in bases:
                for part in filter(None, [*module.decode().split("."), member.decode()]):
                    path /= part
                    if path not in self._root.parents:  # `experiments` is a package too, but not all of it is needed
                        yield from (found for found in (path.with_suffix(".py"), path) if _is_module(found))
                        break

    def _place(self, path: Path) -> str:
        if path.is_relative_to(self._root):
            return f"{self.folder}/{path.relative_to(self._root).as_posix()}"
        if self._above and path.is_relative_to(self._above):
            return path.relative_to(self._above).as_posix()
        return f"outside{path.as_posix()}"


def _is_module(path: Path) -> bool:
    return path.is_file() if path.suffix else any(path.glob("*.py"))


def _walk(path: Path, data: Path | None) -> Iterator[Path]:
    """The user's files under a path, following links. Keys, logs and environments are left out."""
    if path == data or files.is_litter(path.name) or path.name in (".env", "nohup.out") or path.suffix == ".log":
        return
    if path.is_file():
        yield path
    elif (
        path.is_dir()
        and not (path / "pyvenv.cfg").exists()
        and not path.parent.resolve().is_relative_to(path.resolve())
    ):
        for child in sorted(path.iterdir()):
            if not (child.name in _OURS and (path / WORKFLOW).exists()):
                yield from _walk(child, data)
