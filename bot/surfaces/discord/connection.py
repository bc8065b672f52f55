"""Logs in to Discord and reconnects after any outage, unless Discord refuses the bot."""

from __future__ import annotations

import logging
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NoReturn, TypeVar

import aiohttp
import anyio
import discord

from bot.config import DiscordSettings
from bot.errors import UserError
from bot.surfaces.discord.rest import client_options
from router.api import Router, events

log = logging.getLogger(__name__)

C = TypeVar("C", bound=discord.Client)

LOGIN_REFUSED = (
    "Discord refused the bot's token. Make a new one in the developer portal (Bot, Reset Token) "
    "and put it in the config, as `token` under [discord]."
)
NO_INTENT = (
    "The bot may not read messages. In the developer portal, open Bot, switch on "
    "Message Content Intent, and start again."
)
_FATAL_CLOSES = {4004: LOGIN_REFUSED, 4014: NO_INTENT} | dict.fromkeys(
    range(4010, 4014), "Discord refused this kind of connection. Upgrade hermes-router."
)
LONGEST_PAUSE = 60
# Discord resets the token of a bot that identifies over 1000 times a day. This allows 920.
FREE_IDENTIFIES, IDENTIFY_GAP = 200, 120


def next_identify(earlier: Sequence[float]) -> float:
    """The earliest time for a new session, given when those of the last day began."""
    return earlier[-1] + IDENTIFY_GAP if len(earlier) >= FREE_IDENTIFIES else 0


class _SessionEndedError(Exception):
    """discord.py wants a new session, and would begin one without regard to the daily cap."""


_REASONS: dict[type[Exception], str] = {
    _SessionEndedError: "the session has ended",
    AttributeError: "the gateway cannot be reached",  # raised by discord.py on a first connect
    TimeoutError: "no answer in time",
    aiohttp.ClientProxyConnectionError: "the proxy cannot be reached",
}


class Gateway(discord.Client):
    """One gateway session. discord.py resumes it after a drop. `scope` ends it if that hangs."""

    def __init__(self, settings: DiscordSettings) -> None:
        super().__init__(**client_options(settings))
        self._silence = settings.silence
        self.scope = anyio.CancelScope(deadline=anyio.current_time() + 2 * settings.timeout)
        self.has_connected = False

    def report_state(self, state: str) -> None:
        log.info("Discord: %s.", state)

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        if not initial:
            raise _SessionEndedError

    async def on_connect(self) -> None:
        self.has_connected = True
        await self.on_resumed()

    async def on_resumed(self) -> None:
        self.scope.deadline = math.inf
        self.report_state("connected")

    async def on_disconnect(self) -> None:
        # Left alone, discord.py's pauses between tries grow to a quarter of an hour.
        if self.scope.deadline == math.inf:
            self.scope.deadline = anyio.current_time() + self._silence
            self.report_state("disconnected")


@asynccontextmanager
async def logged_in(settings: DiscordSettings) -> AsyncIterator[discord.Client]:
    """A client for REST calls, as soon as Discord can be reached."""
    pause = 0.5
    while True:
        async with _closing(discord.Client(**client_options(settings))) as client:
            try:
                with anyio.fail_after(settings.timeout):
                    await client.login(settings.token)
            except Exception as error:  # noqa: BLE001
                pause = _next_pause(error, pause)
            else:
                yield client
                return
        await anyio.sleep(pause)


async def stay_connected(token: str, router: Router, new_client: Callable[[], Gateway]) -> NoReturn:
    """Start one gateway session after another, with backoff and within Discord's daily limit."""
    pause = 0.5
    while True:
        wait = next_identify(await router.recent_identifies()) - router.app.clock.now()
        if wait > 0:
            log.warning("Connecting in %.0f s, to keep under Discord's daily limit.", wait)
            await anyio.sleep(min(wait, IDENTIFY_GAP))
        failure: Exception = TimeoutError()
        async with _closing(new_client()) as client:
            try:
                with client.scope:
                    await client.login(token)
                    # Recorded before connecting, so that a crash loop counts too.
                    await router.record_gateway(events.GatewayIdentified())
                    await client.connect()
            except Exception as error:  # noqa: BLE001
                failure = error
            await client.on_disconnect()
        pause = _next_pause(failure, 0.25 if client.has_connected else pause)
        await anyio.sleep(pause)


def _next_pause(error: Exception, pause: float) -> float:
    """Log the failure and double the pause. Raises `UserError` if retrying cannot help."""
    match error:
        case discord.LoginFailure():
            raise UserError(LOGIN_REFUSED) from None
        case discord.PrivilegedIntentsRequired():
            raise UserError(NO_INTENT) from None
        case discord.ConnectionClosed(code=code) if code in _FATAL_CLOSES:
            raise UserError(_FATAL_CLOSES[code]) from None
    pause = min(2 * pause, LONGEST_PAUSE)
    reason = _REASONS.get(type(error), type(error).__name__)
    log.warning("No connection to Discord (%s). Next try in %g s.", reason, pause)
    return pause


@asynccontextmanager
async def _closing(client: C) -> AsyncIterator[C]:
    try:
        yield client
    finally:
        with anyio.move_on_after(2, shield=True):
            await client.close()
