"""Decides whether a git remote's URL names a repository on a given forge."""

from __future__ import annotations

import re
from urllib.parse import SplitResult, urlsplit

_SCP_FORM = re.compile(r"([^/:]+):(?!//)/?(.*)")
_OWNER_AND_NAME = re.compile(r"/(\w[\w.-]*)/(?!\.+/?$)([\w.-]+?)(?:\.git)?/?", re.ASCII)
_SSH_ALIASES = {"ssh.github.com": "github.com"}  # for networks that block port 22
_PORTS = {"http": 80, "https": 443}


def repository_on(forge_url: str, remote_url: str) -> tuple[str, str] | None:
    """The owner and the name. Over HTTP, the scheme, the port and the path must match too."""
    if short := _SCP_FORM.fullmatch(remote_url):
        remote_url = f"ssh://{short[1]}/{short[2]}"
    try:
        forge, remote = urlsplit(forge_url), urlsplit(remote_url)
        if remote.scheme == "ssh":
            host = remote.hostname or ""
            is_there, path = _SSH_ALIASES.get(host, host) == forge.hostname, remote.path
        else:
            is_there = _origin(remote) == _origin(forge) and remote.path.startswith(forge.path)
            path = remote.path.removeprefix(forge.path)
    except ValueError:
        return None
    found = _OWNER_AND_NAME.fullmatch(path)
    return (found[1], found[2]) if is_there and found else None


def _origin(url: SplitResult) -> tuple[str, str | None, int | None]:
    return url.scheme, url.hostname, url.port or _PORTS.get(url.scheme)
