"""The sandbox on Linux."""

import fnmatch
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from research_swarm.lab.access import Access, links_to, python_folders
from research_swarm.lab.hardware import gpus, wake_gpus

# Only these are mounted, so home folders, other projects and the sockets in /run and /var are not there at all.
_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/sys", "/home/linuxbrew/.linuxbrew",
    "/nix/store", "/run/current-system/sw", "/run/opengl-driver",
)  # fmt: skip
_ETC = (
    "alternatives", "ld.so.*", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/ca-trust",
    "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "crypto-policies", "static/ssl", "profiles",
    "resolv.conf", "hosts", "nsswitch.conf", "passwd", "group", "localtime", "fonts", "mime.types", "os-release",
    "OpenCL", "python3*", "java*", "R", "flexiblasrc*", "matplotlibrc",
)  # fmt: skip
_GPU_DEVICES = ("nvidia*", "dri", "kfd", "dxg")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _matching(folder: str, patterns: Sequence[str]) -> Iterator[str]:
    """The paths that the patterns name, for one listing of the folder. One in a subfolder need not exist."""
    names = sorted(entry.name for entry in os.scandir(folder))
    for pattern in patterns:
        yield from (f"{folder}/{name}" for name in ([pattern] if "/" in pattern else fnmatch.filter(names, pattern)))


def advice(root: Path = Path("/")) -> str:
    """What lets bubblewrap make its namespaces on the machine whose files lie under `root`."""
    if any((root / name).exists() for name in (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")):
        return (
            "This is a container, and it must allow user namespaces: with Docker, start it with --security-opt "
            "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined."
        )
    restriction = root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    if os.access(restriction, os.R_OK) and restriction.read_text().strip() == "1":
        return "AppArmor restricts user namespaces here. Add an AppArmor profile that allows them to bwrap."
    return "Allow user namespaces, by the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone."


def options(access: Access) -> list[str]:
    """For `bwrap`."""
    # With only one of --die-with-parent and --unshare-pid, detached children outlive a killed parent.
    flags = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    flags += ["--share-net"] if access.network else []
    for path in (*_SYSTEM, *_matching("/etc", _ETC)):
        flags += ["--ro-bind-try", path, path]
    flags += ["--proc", "/proc", "--dev", "/dev"]
    if gpus():  # asking for them makes the other device files
        wake_gpus()
    for device in _matching("/dev", _GPU_DEVICES):
        flags += ["--dev-bind", device, device]
    flags += ["--bind", str(access.home / "tmp"), "/tmp"]
    folders = [path.resolve() for path in access.hidden if path.is_dir()]
    readable = [*python_folders(), *access.readable]
    mounts = [(path, ["--tmpfs", str(path)]) for path in folders]
    mounts += [(path, ["--ro-bind-try", str(path), str(path)]) for path in map(_real, readable)]
    mounts += [(path, ["--bind", str(path), str(path)]) for path in (access.home, *access.writable)]
    shown = dict.fromkeys(map(Path, (*_SYSTEM, "/etc")), True) | {path: "--tmpfs" not in how for path, how in mounts}
    # A path may be reached by way of a link that lies elsewhere, such as ~/.local/bin/python3.
    for link in dict.fromkeys(link for path in (Path(sys.executable), *readable) for link in links_to(path)):
        left_in_tmp = link.is_relative_to("/tmp") and (access.home / link.relative_to("/")).is_symlink()
        if not (left_in_tmp or next((shown[place] for place in (link, *link.parents) if place in shown), False)):
            mounts.append((link, ["--symlink", str(link.readlink()), str(link)]))
    mounts += [(_real(path), ["--ro-bind", os.devnull, str(_real(path))]) for path in access.hidden if path.is_file()]
    for _, mount in sorted(mounts, key=lambda pair: len(pair[0].parts)):
        flags += mount
    # Otherwise a write there would seem to succeed, and vanish.
    for folder in (*(path for path in folders if path not in access.writable), Path("/")):
        flags += ["--remount-ro", str(folder)]
    return [*flags, "--chdir", str(access.cwd)]
