"""What the user lets commands read beside the run: folders, programs, and their Hugging Face cache."""

import os
import shutil
from pathlib import Path

from research_swarm.contracts.errors import UserError
from research_swarm.contracts.settings import Settings


def mounts(settings: Settings) -> tuple[list[Path], dict[str, str]]:
    """The paths to show, and the variables that lead to them. Raises `UserError` for one that cannot be shown."""
    paths, env = [path for given in settings.mounts for path in _mounted(given)], {}
    if settings.hf_cache:
        # Only the hub's folder: the token lies beside it.
        home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
        hub = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser().absolute()
        if not hub.is_dir():
            raise UserError(f"There is no Hugging Face cache at {hub}. Download a model first, or set HF_HOME.")
        paths.append(hub)
        env = {"HF_HUB_CACHE": str(hub), "HF_HUB_OFFLINE": "1"}
    if wide := next((path for path in paths if Path.home().resolve().is_relative_to(path.resolve())), None):
        raise UserError(f"{wide} holds your home folder, which commands may not see. Give --mount a folder within it.")
    return paths, env


def cached_models(settings: Settings) -> list[str]:
    """The models and data sets in the Hugging Face cache, if it is shared."""
    hub = mounts(settings)[1].get("HF_HUB_CACHE")
    return sorted(path.name.partition("--")[2].replace("--", "/") for path in Path(hub).glob("*--*")) if hub else []


def key_files(folders: list[Path]) -> list[Path]:
    """The files at the top of these folders in which keys are usually kept."""
    names = (".env", "token", "stored_tokens")
    return [path.resolve() for folder in folders for name in names if (path := folder / name).is_file()]


def _mounted(given: str) -> list[Path]:
    """A path itself; a program with the installation around its `bin/`, unless that holds all else of the user's."""
    if "/" in given:
        if not Path(given).exists():
            raise UserError(f"{given} does not exist. Check the path after --mount.")
        return [Path(given)]
    if not (found := shutil.which(given)):
        raise UserError(f"There is no program {given} on your PATH. For a folder here, write --mount ./{given}.")
    program, home = Path(found).absolute(), Path.home().resolve()
    top = (folder := program.resolve().parent).parent
    # Such folders as ~/.local and ~/.cargo hold keys too.
    private = home.is_relative_to(top) or (top.parent == home and top.name.startswith("."))
    return [program, top] if folder.name == "bin" and not private else [program]
