"""Calls Discord's REST API with a timeout, and turns its failures into `SurfaceError`s."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import anyio
import discord
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from bot.config import DiscordSettings
from router.api import AwayError, ForbiddenError, ForumError, GoneError, RejectedError, SurfaceError

INTENTS = discord.Intents(guilds=True, messages=True, guild_typing=True, message_content=True)
UNKNOWN_MESSAGE, NOT_IN_A_FORUM = 10008, 40058
LISTING_TIMEOUT_FACTOR = 10
NETWORK_ERRORS = (aiohttp.ClientError, OSError, discord.RateLimited)

# For a read that a message is waiting on: about two minutes of tries.
retry_while_away = retry(
    retry=retry_if_exception_type(AwayError),
    wait=wait_exponential(multiplier=0.25, max=30),
    stop=stop_after_attempt(10),
    reraise=True,
)


def client_options(settings: DiscordSettings) -> dict[str, Any]:
    return {
        "intents": INTENTS,
        "proxy": settings.route,
        "allowed_mentions": discord.AllowedMentions.none(),
        "max_messages": None,
        "heartbeat_timeout": settings.silence,
    }


class Rest:
    """Has a client of its own, so that posting still works while the gateway is down."""

    def __init__(self, timeout: float, allowed_users: tuple[int, ...] = ()) -> None:
        self._timeout = timeout
        self.allowed_users = allowed_users  # as in the config; replaced when that is edited
        self._logged_in = anyio.Event()

    @property
    def allowed(self) -> frozenset[int]:
        """Whom the bot hears. With no allowed users in the config, that is only its owner."""
        return frozenset(self.allowed_users or [self._owner])

    def use(self, client: discord.Client) -> None:
        """Use a logged-in client."""
        application = client.application
        assert client.user and application
        team = application.team
        self._owner: int = team.owner_id if team and team.owner_id else application.owner.id
        self._client, self.me = client, client.user.id
        self._logged_in.set()

    async def ready(self) -> None:
        await self._logged_in.wait()

    @asynccontextmanager
    async def call(self, timeout_factor: float = 1) -> AsyncIterator[discord.Client]:
        """Yield the client, under a timeout. `timeout_factor` extends it for files and listings."""
        try:
            # Not anyio's timeout: it cancels discord.py's clean-up too, and the route stays locked.
            async with asyncio.timeout(self._timeout * timeout_factor):
                await self.ready()
                yield self._client
        except discord.HTTPException as error:
            raise _surface_error(error) from error
        except TimeoutError as error:
            if self._logged_in.is_set():  # if cancelled, discord.py never ends a global 429 pause
                self._client.http._global_over.set()
            raise AwayError("no answer in time") from error
        except NETWORK_ERRORS as error:  # their texts may hold a signed URL
            raise AwayError(type(error).__name__) from error


def _surface_error(error: discord.HTTPException) -> SurfaceError:
    # By status, because the class that discord.py picks is not dependable for a 5xx.
    is_transient = error.status >= 500 or error.status in (401, 407, 408, 429)
    # An HTML reply means that Cloudflare blocked the proxy's address. Discord saw no request.
    if is_transient or error.response.headers.get("Content-Type", "").startswith("text/html"):
        return AwayError(f"HTTP {error.status}")
    if error.code == NOT_IN_A_FORUM:
        return ForumError(error.text)
    kinds: dict[int, type[SurfaceError]] = {403: ForbiddenError, 404: GoneError}
    return kinds.get(error.status, RejectedError)(error.text or f"HTTP {error.status}")
