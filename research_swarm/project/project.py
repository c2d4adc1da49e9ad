"""Where a project's files lie, and what its `config.py` says."""

import io
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.settings import Settings
from research_swarm.controllers.variables import apply_dotenv
from research_swarm.store.files import user_path
from research_swarm.store.handins import explain
from research_swarm.workflows import BUILT_IN, Traits

_PACKAGE = Path(__file__).resolve().parents[1]
DEFAULT = _PACKAGE / "default" if (_PACKAGE / "default").is_dir() else _PACKAGE.parent
"""The team and the samples: inside the package once installed, and beside it in a checkout."""

_JOBS_ON_SLURM = 100
_importing = threading.RLock()


@dataclass(frozen=True)
class Project:
    home: Path
    """Holds `config.py`, `agents/` and `.claude/`."""
    base: Path
    """Holds `input/`, `output/` and `.env`."""

    @classmethod
    def at(cls, folder: str | Path | None = None) -> "Project":
        """Without a folder: the packaged team, at work in the current folder, of which no code is imported."""
        if folder is None:
            return cls(DEFAULT, Path.cwd())
        folder = user_path(folder).resolve()
        if not (folder / "config.py").is_file():
            raise UserError(f"{folder} has no config.py. Lay a project out with `research-swarm init {folder}`.")
        return cls(folder, folder)

    @cached_property
    def config(self) -> dict[str, Any]:
        with self.importing("config") as module:
            return {name: value for name, value in vars(module).items() if name.isupper()}

    def folder(self, name: str) -> Path:
        """`input`, `output` or `experiments`, wherever `config.py` puts it."""
        given = self.config.get(variable := f"{name.upper()}_DIR", name)
        if not isinstance(given, str | Path):
            raise UserError(f'{variable} in config.py is {given!r}, and must be a path, such as "{name}".')
        return self.base / user_path(given)

    def settings(self, changes: Mapping[str, Any], of: Settings | None = None) -> Settings:
        """The settings of `config.py`, or those given, with the changes that are not None."""
        configured = {name.lower(): value for name, value in self.config.items()}
        values = of.model_dump() if of else {k: v for k, v in configured.items() if k in Settings.model_fields}
        changes = {name: value for name, value in changes.items() if value is not None}
        if changes.get("approval_mode", not of and values.get("approval_mode")) == "validation-only":
            chosen = values.get("bash") if not of or of.bash != "ask" or of.approval_mode != "manual" else None
            values["bash"] = chosen or "sandbox"
        if of and "controllers" in changes:  # the other stages keep theirs
            changes["controllers"] = of.controllers | changes["controllers"]
        values |= changes
        if not of and values.get("executor") == "slurm" and not _is_search(values):
            values.setdefault("jobs", _JOBS_ON_SLURM)  # a search learns from each trial, so it keeps to one
        if isinstance(python := values.get("python"), str | Path) and python:
            values["python"] = str(self.base / user_path(python))
        try:
            return Settings.model_validate(values)
        except ValidationError as error:
            raise UserError(f"A setting is not valid ({explain(error)}). Mend its flag, or config.py.") from None

    def load_env(self) -> None:
        """Reads `.env`. A variable that is exported keeps its value."""
        values: Mapping[str, str | None] = {}
        if (path := self.base / ".env").is_file():
            from dotenv import dotenv_values

            from research_swarm.papers import read_text

            values = dotenv_values(stream=io.StringIO(read_text(path), newline=None))
        apply_dotenv(values)

    @contextmanager
    def importing(self, name: str) -> Iterator[Any]:
        """One of the project's modules, imported afresh and apart from any that the caller has by those names."""

        def take_ours() -> dict[str, Any]:
            return {key: sys.modules.pop(key) for key in list(sys.modules) if key.split(".")[0] in ("config", "agents")}

        with _importing:
            others, caching = take_ours(), sys.dont_write_bytecode
            sys.path.insert(0, str(self.home))
            sys.dont_write_bytecode = True  # a cache can miss an edit made within the same second
            invalidate_caches()
            try:
                yield import_module(name)
            except UserError:
                raise
            except Exception as error:
                raise UserError(self._blame(name, error)) from error
            finally:
                sys.path.remove(str(self.home))
                take_ours()
                sys.modules.update(others)
                sys.dont_write_bytecode = caching

    def _blame(self, module: str, error: Exception) -> str:
        """Names the project's file in which the error arose, which may be one that the module imports."""
        passed = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
        passed += [Path(error.filename)] if isinstance(error, SyntaxError) and error.filename else []
        ours = [path for path in passed if path.is_relative_to(self.home / "agents")]
        where = ours[-1] if ours else self.home / f"{module.replace('.', '/')}.py"
        if isinstance(error, UnicodeDecodeError) and (prompt := where.with_suffix(".md")).is_file():
            return f"{prompt} is not in UTF-8. Save it as UTF-8."
        return f"{where} cannot be loaded: {type(error).__name__}: {error}"


def _is_search(values: dict[str, Any]) -> bool:
    return BUILT_IN.get(values.get("workflow", ""), Traits()).trials
