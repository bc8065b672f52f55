"""Runs the git commands that connect to a remote: clone, fetch and push. None of them prompts."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from pathlib import Path

from relay.git.cli import TIME_LIMIT, Git
from relay.git.untrusted import NO_HOOKS
from relay.host import HostError
from relay.masking import HIDDEN
from relay.repo import RemoteLogin

# Credential helpers and SSH keys still work. There is no terminal for SSH to ask on.
NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",  # git's errors are told apart by their wording
}
NEEDS_LOGIN = re.compile(
    r"terminal prompts disabled|Authentication failed|Permission denied \(|Host key verification"
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")


async def run(
    git: Git,
    cwd: str | Path,
    *args: str,
    login: RemoteLogin | None = None,
    seconds: float = TIME_LIMIT,
    env: Mapping[str, str] | None = None,
    settings: Mapping[str, str] | None = None,
) -> str:
    """Run git and return its output. An error names neither the token nor a URL's password."""
    variables = {**NO_PROMPTS, **(env or {})}
    settings = {**(settings or {}), **(_settings_for(login) if login else {})}
    try:
        return await git(cwd, *args, env=variables, seconds=seconds, settings=settings)
    except HostError as error:
        text = without_login(str(error))
        for secret in (_basic(login), login.token) if login else ():
            text = text.replace(secret, HIDDEN)
        raise HostError(text) from None


def without_login(text: str) -> str:
    """The text, with no user name or password in its URLs."""
    return _URL_LOGIN.sub("", text)


def needs_login(error: HostError) -> bool:
    return bool(NEEDS_LOGIN.search(str(error)))


def _settings_for(login: RemoteLogin) -> dict[str, str]:
    """Git sends the header to that address alone. A hook or a redirect would pass it on."""
    return NO_HOOKS | {
        f"http.{login.url}.extraHeader": f"Authorization: Basic {_basic(login)}",
        f"http.{login.url}.followRedirects": "false",
    }


def _basic(login: RemoteLogin) -> str:
    return base64.b64encode(f"x-access-token:{login.token}".encode()).decode()
