"""What `site/sitecustomize.py` does for a bot's process, done for this one."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from .discord_server import DiscordServer


@contextlib.contextmanager
def redirect(server: DiscordServer) -> Iterator[None]:
    """Point discord.py at a running server. Close every client before leaving."""
    before = Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY
    Route.BASE = f"{server.url}/api/v10"
    DiscordWebSocket.DEFAULT_GATEWAY = URL(server.url).with_scheme("ws") / "gateway"
    try:
        yield
    finally:
        Route.BASE, DiscordWebSocket.DEFAULT_GATEWAY = before
