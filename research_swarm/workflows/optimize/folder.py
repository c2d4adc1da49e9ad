"""Reads an experiment's folder: its `workflow.json`, and every file that a trial needs."""

import ast
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from glob import glob
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from research_swarm.contracts.errors import UserError
from research_swarm.papers import read_text
from research_swarm.store import files
from research_swarm.store.handins import explain
from research_swarm.workflows.optimize.foreign import OPENEVOLVE_RUNNER, openevolve
from research_swarm.workflows.optimize.places import current_search
from research_swarm.workflows.optimize.setup import Command, Setup
from research_swarm.workflows.optimize.state import SearchState

WORKFLOW = "workflow.json"
MAX_FILES, MAX_BYTES = 5000, 200 * 2**20
_OURS = ("journal", "worktrees", "report.html", "openevolve_output")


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


def load(root: Path, flags: Mapping[str, Any] = {}) -> ExperimentFolder:
    """`flags` are fields of `workflow.json` that the command line gives."""
    root = root.resolve()
    setup, layout = read_setup(root, flags), _Layout(root)
    runner, held_out = setup.runner and layout.command(setup.runner, "runner"), setup.held_out
    if runner and held_out:
        held_out = layout.command(Command.model_validate(held_out), "held_out")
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
    paths["held_out"] = held_out
    found = layout.gather([root, *(layout.find(name, '"include"') for name in setup.include)], data)
    return ExperimentFolder(
        root, setup.model_copy(update={"name": setup.name or root.name, **paths}), layout.folder, found, data
    )


def read_setup(root: Path, flags: Mapping[str, Any] = {}) -> Setup:
    path = root / WORKFLOW
    what = f"{path}{', with these flags,' * bool(flags)}" if path.is_file() else "The experiment"
    try:
        given = json.loads(read_text(path)) if path.is_file() else _without_workflow(root, flags)
        if path.is_file() and isinstance(given, dict):
            given |= {**flags, **({"runner": None} if "command" in flags else {})}
        setup = Setup.model_validate(given)
    except ValidationError as error:
        raise UserError(f"{what} is not valid: {explain(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None
    for key in given.keys() - Setup.model_fields.keys():  # other tools' fields pass, but a slip could expose a file
        for meant in get_close_matches(key.lower(), Setup.model_fields.keys() - given.keys(), n=1, cutoff=0.82):
            raise UserError(f'{path} has the unknown field {key!r}. If you mean "{meant}", write that.')
    return setup


def _without_workflow(root: Path, flags: Mapping[str, Any]) -> dict[str, Any]:
    if not root.is_dir():
        raise UserError(f"{root} is not an experiment: there is no such folder.")
    if "command" in flags:
        if not {"primary_metric", "direction"} <= flags.keys():
            raise UserError("--command needs --metric, the name that it prints, and --direction.")
        return {"timeout_s": 3600, **flags}
    if run := current_search(root):
        with run:
            if (earlier := SearchState(run).setup).command:  # a later launch need not repeat the flags
                return {**earlier.model_dump(), **flags}
    if found := openevolve(root, flags):
        return found
    raise UserError(
        f"{root} is not an experiment: it has no {WORKFLOW}, nor OpenEvolve's initial_program.py and evaluator.py. "
        "For a plain script, give --command, --metric, --direction and --param. docs/optimize.md shows each."
    )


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
            for path in _walk(top, data, top == self._root):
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
                if path.suffix == ".py" and path != OPENEVOLVE_RUNNER:
                    waiting += {module for module in self._imported(path) if module not in seen}
        return dict(sorted(found.items()))

    def _imported(self, script: Path) -> Iterator[Path]:
        bases = [base for base in (script.parent, self._above) if base and not base.is_relative_to(self._root)]
        for level, parts in _imports(script) if bases else ():
            for base in script.parents[level - 1 : level] if level else bases:
                yield from self._modules(base, parts)

    def _modules(self, path: Path, parts: list[str]) -> Iterator[Path]:
        """What a dotted name needs of a folder: its first module or package, whole."""
        for place, part in enumerate(parts, 1):
            if (path := path / part).is_relative_to(self._root):
                return
            if path.with_suffix(".py").is_file():
                yield path.with_suffix(".py")
            start = path / "__init__.py"
            if path in self._root.parents:  # `experiments` is a package too, but not all of it is needed
                yield from [start] * start.is_file()
            elif any(path.glob("*.py")):
                yield path
                if self._above and start.is_file() and b"__path__" in start.read_bytes():
                    yield from self._modules(self._above, parts[place:])  # another name for the repository's root
                return

    def _place(self, path: Path) -> str:
        if path.is_relative_to(self._root):
            return f"{self.folder}/{path.relative_to(self._root).as_posix()}"
        if path == OPENEVOLVE_RUNNER:
            return path.name
        if self._above and path.is_relative_to(self._above):
            return path.relative_to(self._above).as_posix()
        return f"outside{path.as_posix()}"


def _imports(script: Path) -> Iterator[tuple[int, list[str]]]:
    """Each dotted name that a script imports, after the number of dots before it."""
    with suppress(SyntaxError, ValueError, RecursionError):  # a trial will say what is wrong with it
        for node in ast.walk(ast.parse(script.read_bytes())):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                dotted = f"{getattr(node, 'module', None) or ''}.{alias.name}"
                yield getattr(node, "level", 0), re.findall(r"\w+", dotted)


def _walk(path: Path, data: Path | None, is_root: bool = False) -> Iterator[Path]:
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
            if not (child.name in _OURS and (is_root or (path / WORKFLOW).exists())):
                yield from _walk(child, data)
