"""Where the user gets packages: their settings of uv and of pip, as uv needs them in the sandbox."""

import configparser
import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from research_swarm.contracts.errors import UserError

_OF_UV = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX|INDEX_\w+|EXTRA_INDEX_URL|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_TIMEOUT)"
)
_OF_PIP = {
    "index-url": ("UV_INDEX_URL", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
}
"""Each setting's variable for uv, and what divides its values there."""


def index_settings(prefix: Path) -> tuple[list[str], dict[str, str], list[Path]]:
    """uv's options, its variables, and the paths that it must be able to read. A variable of uv's beats pip's setting.

    Addresses go in variables, since they may hold a password and the command is shown. `prefix` is the base Python's.
    """
    pip, env = _pip_settings(prefix), {name: value for name, value in os.environ.items() if _OF_UV.fullmatch(name)}
    readable: list[Path] = []
    for setting, (variable, divider) in _OF_PIP.items():
        places = env.pop(variable).split(divider) if variable in env else pip.get(setting, "").split()
        local = {place: _local(place) for place in places if setting != "trusted-host" and _is_local(place)}
        readable += [path for path in local.values() if path.exists()]
        if usable := [str(local.get(place, place)) for place in places if place not in local or local[place].exists()]:
            env[variable] = divider.join(usable)
    readable += [_local(env[name]) for name in ("UV_DEFAULT_INDEX", "UV_INDEX") if _is_local(env.get(name, "://"))]
    if "extra-index-url" in pip:  # as pip does, the best version is taken from whichever index has it
        env.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    if "cert" in pip:
        readable.append(certificate := _local(pip["cert"]))
        env["SSL_CERT_DIR" if certificate.is_dir() else "SSL_CERT_FILE"] = str(certificate)
    options = ["--no-index"] if pip.get("no-index", "").lower() in ("1", "y", "yes", "t", "true", "on") else []
    candidates = [Path(os.environ.get("UV_CONFIG_FILE", "")), _config_home() / "uv/uv.toml", Path("/etc/uv/uv.toml")]
    if config := next((path.absolute() for path in candidates if path.is_file()), None):
        return [*options, "--config-file", str(config)], env, [*readable, config]
    return [*options, "--no-config"], env, readable


def _pip_settings(prefix: Path) -> dict[str, str]:
    """From pip's files in pip's order, and then from its variables."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    shared = [Path(folder, "pip/pip.conf") for folder in os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")]
    own = [Path.home() / ".pip/pip.conf", _config_home() / "pip/pip.conf"]
    own += [Path.home() / "Library/Application Support/pip/pip.conf"] if sys.platform == "darwin" else []
    paths = [*shared, Path("/etc/pip.conf"), *([] if Path(named).is_file() else own), prefix / "pip.conf", Path(named)]
    parser = configparser.RawConfigParser()
    try:
        parser.read([] if named == os.devnull else paths, encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise UserError(f"A pip.conf cannot be read: {error}") from None
    found = [item for section in ("global", "install") if parser.has_section(section) for item in parser.items(section)]
    found += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in found if value}


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _is_local(place: str) -> bool:
    return place.startswith("file:") or (bool(place) and "://" not in place)


def _local(place: str) -> Path:
    path = unquote(urlsplit(place).path) if place.startswith("file:") else os.path.expanduser(place)  # noqa: PTH111
    return Path(path).absolute()
