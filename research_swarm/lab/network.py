"""What a confined command with the network needs of the user's environment: proxies, mirrors and certificates."""

import os
from pathlib import Path

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
                 "GIT_SSL_CAPATH", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE")  # fmt: skip
_MODEL_HUB = ("HF_ENDPOINT", "HF_HUB_DISABLE_XET", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT")
"""How a site reaches Hugging Face, as through a mirror."""


def network_settings() -> tuple[dict[str, str], list[Path]]:
    """The variables to pass on, and the files and folders that must be readable for them to work."""
    env = {name: os.environ[name] for name in (*_PROXIES, *map(str.lower, _PROXIES), *_MODEL_HUB) if name in os.environ}
    readable: list[Path] = []
    for name in filter(os.environ.get, _CERTIFICATES):
        # A link or a relative path would lead nowhere inside.
        paths = [Path(os.path.realpath(part)) for part in os.environ[name].split(os.pathsep) if part]
        env[name] = os.pathsep.join(map(str, paths))
        for path in paths:
            if not Path.home().resolve().is_relative_to(path):  # which would show all of the user's files
                # A folder of certificates is made of links, often to files elsewhere.
                links = [entry for entry in path.glob("*") if entry.is_symlink() and os.access(entry, os.R_OK)]
                readable += [path, *(link.resolve() for link in links if link.is_file())]
    return env, [
        path for path in dict.fromkeys(readable) if os.access(path, os.R_OK) and not path.is_relative_to("/usr")
    ]
