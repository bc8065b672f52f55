"""Finds a remote's forge among those in the config, and looks up its token."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from bot.config import GITHUB_TOKEN_ENV, Config
from relay.forges import remotes
from relay.forges.base import Forge, ForgeRefusal, ForgeRefusedError
from relay.host import Host
from relay.masking import Mask
from router.api import ForgeSettings

if TYPE_CHECKING:
    from relay.forges.client import ForgeClient
    from relay.forges.gitea import Gitea
    from relay.forges.github import GitHub

# `gh` would print GITHUB_TOKEN, which agents inherit, in place of its own login.
_GH_LOGIN = "unset GITHUB_TOKEN; gh auth token --hostname github.com 2>/dev/null"
_GH_TIMEOUT = 20  # seconds


class Tokens:
    """A forge's token: from its variable, or for github.com from the login of `gh`."""

    def __init__(self, forge: ForgeSettings, host: Host, mask: Mask) -> None:
        self._may_ask_gh = forge.is_github_com and not forge.token_env
        self.variable = forge.token_env or GITHUB_TOKEN_ENV
        self._host, self._mask = host, mask
        self._login = ""

    async def get(self) -> str:
        token = os.environ.get(self.variable, "").strip()
        if not token and self._may_ask_gh:
            token = self._login = self._login or await self._ask_gh()
        if not re.fullmatch(r"[!-~]+", token):
            raise ForgeRefusedError(ForgeRefusal.NO_TOKEN, f"{self.variable} holds no token")
        return token

    def forget(self) -> None:
        self._login = ""

    async def _ask_gh(self) -> str:
        done = await self._host.shell("/", _GH_LOGIN, _GH_TIMEOUT)
        token = done.output.strip() if done.code == 0 else ""
        self._mask.add([token])
        return token


class ConfiguredForges:
    def __init__(
        self, config: Callable[[], Config], host: Host, mask: Mask, now: Callable[[], float]
    ) -> None:
        self._config, self._host, self._mask, self._now = config, host, mask, now
        self._clients: dict[object, ForgeClient] = {}

    def find(self, remote_url: str) -> Forge | None:
        for forge in self._config().every_forge:
            if repository := remotes.repository_on(forge.url, remote_url):
                return _adapter(forge)(self.client(forge), *repository)
        return None

    def client(self, forge: ForgeSettings) -> ForgeClient:
        """The same one until the settings change, since it remembers an outage or a rate limit."""
        from relay.forges.client import ForgeSite

        config = self._config()
        key = (forge, config.backoff)
        if key not in self._clients:
            tokens = Tokens(forge, self._host, self._mask)
            backoff = (config.backoff.first, config.backoff.max)
            site = ForgeSite(
                forge.url, tokens, forge.poll, backoff, config.discord.proxy_for, self._now
            )
            self._clients[key] = _adapter(forge).connect(site)
        return self._clients[key]


def _adapter(forge: ForgeSettings) -> type[GitHub | Gitea]:
    # Imported late: they need aiohttp, and most runs never reach a forge.
    from relay.forges.gitea import Gitea
    from relay.forges.github import GitHub

    return GitHub if forge.kind == "github" else Gitea
