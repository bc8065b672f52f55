"""Passes Discord's events to the router in one order, so that none overtakes a catch-up."""

from __future__ import annotations

import logging
import math
from collections.abc import Awaitable, Callable
from functools import partial

import anyio
import discord
from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential

from bot.discord import reading
from bot.discord.catch_up import catch_up
from bot.discord.rest import Rest
from router.messages import Incoming
from router.router import Router
from router.surface import AwayError

log = logging.getLogger(__name__)

Step = Callable[[], Awaitable[None]]


class Inbound:
    def __init__(self, rest: Rest, router: Router) -> None:
        self._rest, self._router = rest, router
        self._queue, self._steps = anyio.create_memory_object_stream[Step](math.inf)
        self.last_place: int | None = None

    async def serve(self) -> None:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(AwayError),
            wait=wait_exponential(multiplier=0.25, max=30),
        )
        with self._steps:
            async for step in self._steps:
                try:
                    await retrying(step)
                except Exception:
                    log.exception("an event from Discord could not be taken in")

    def connected(self) -> None:
        self._queue.send_nowait(partial(catch_up, self._rest, self._router))

    def message(self, message: discord.Message) -> None:
        if reading.is_for_us(self._rest, message):
            self.last_place = message.channel.id
            self._queue.send_nowait(partial(self._receive, message))

    def command(self, message: Incoming) -> None:
        self._queue.send_nowait(partial(self._router.receive, message))

    def edited(self, message: discord.Message) -> None:
        if reading.is_for_us(self._rest, message):
            change = (message.channel.id, message.id, message.content)
            self._queue.send_nowait(partial(self._router.amend, *change))

    def deleted(self, place: int, message: int) -> None:
        self._queue.send_nowait(partial(self._router.amend, place, message, None))

    async def _receive(self, message: discord.Message) -> None:
        place: object = message.channel
        if isinstance(place, discord.PartialMessageable):  # a thread that was archived
            async with self._rest.call() as client:
                place = await client.fetch_channel(place.id)
        await self._router.receive(reading.incoming(self._rest, message, place), cursor=message.id)
