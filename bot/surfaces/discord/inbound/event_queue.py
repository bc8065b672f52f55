"""Passes Discord's events to the router in order, so that none overtakes a catch-up."""

from __future__ import annotations

import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
import discord
from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential

from bot.surfaces.discord import reading
from bot.surfaces.discord.inbound import offline_deletions
from bot.surfaces.discord.inbound.catch_up import catch_up
from bot.surfaces.discord.rest import Rest
from router.api import (
    AwayError,
    Incoming,
    OutboxMessage,
    Router,
    SimpleReply,
    SurfaceError,
    retry_on_damaged_row,
)

log = logging.getLogger(__name__)

Step = Callable[[], Awaitable[None]]
CATCH_UP_RETRY = 60  # seconds after a failure, unless an event comes sooner


class EventQueue:
    """Queues a step for each event, and `serve` runs them one at a time."""

    def __init__(self, rest: Rest, router: Router, storage_failure_text: str) -> None:
        self._rest, self._router, self._storage_failure_text = rest, router, storage_failure_text
        self._queue, self._steps = anyio.create_memory_object_stream[Step](math.inf)
        self._batch: list[discord.Message] = []  # at the queue's end, and not yet being stored
        self._is_behind = False  # something was missed, so the cursor must stay where it is
        self._deletion_check_due = anyio.Event()
        self.last_place: int | None = None
        self.caught_up = anyio.Event()  # the first catch-up has ended, even if it failed

    async def serve(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._look_for_deletions)
            await self._run_steps()

    async def _look_for_deletions(self) -> None:
        """Runs after each catch-up, outside the queue, so that new messages do not wait for it."""
        while True:
            await self._deletion_check_due.wait()
            self._deletion_check_due = anyio.Event()
            try:
                await offline_deletions.find(self._rest, self._router)
            except Exception:
                log.exception("Could not check for messages that were deleted while offline.")

    async def _run_steps(self) -> None:
        while True:
            step: Step | None = None
            with anyio.move_on_after(CATCH_UP_RETRY if self._is_behind else math.inf):
                step = await self._steps.receive()
            if self._is_behind and step != self._catch_up:
                await self._run_step(self._catch_up)
            if step:
                await self._run_step(step)
            if step == self._catch_up:
                self.caught_up.set()

    def connected(self) -> None:
        self._put(self._catch_up)

    def message(self, message: discord.Message) -> None:
        if not reading.is_from_allowed_user(self._rest, message):
            return
        if isinstance(message.channel, discord.DMChannel):
            self._put(partial(self._decline_direct, message.channel.id))
        else:
            self.last_place = message.channel.id
            needs_lookup = isinstance(message.channel, discord.PartialMessageable)
            if self._batch and not needs_lookup:  # a burst is stored in one write
                self._batch.append(message)
            else:
                batch = [message]
                self._put(partial(self._receive, batch))
                # A look-up may fail, so no other message joins a batch that needs one.
                self._batch = [] if needs_lookup else batch

    def typing(self, place: int, user: int) -> None:
        """This is not queued: it stores nothing, and would be of no use late."""
        if self.caught_up.is_set() and user in self._rest.allowed:
            self._router.typing(place)

    def command(self, message: Incoming) -> None:
        self._put(partial(self._router.receive, message))

    def edited(self, message: discord.Message) -> None:
        if reading.is_from_allowed_user(self._rest, message):
            change = (message.channel.id, message.id, message.content)
            self._put(partial(self._router.amend, *change))

    def deleted(self, place: int, message: int) -> None:
        self._put(partial(self._router.amend, place, message, None))

    def thread_deleted(self, thread: int) -> None:
        self._put(partial(self._router.thread_deleted, thread))

    def channel_deleted(self) -> None:
        """Its threads have gone with it, and Discord sends no event for them."""
        self._deletion_check_due.set()

    def _put(self, step: Step) -> None:
        self._batch = []
        self._queue.send_nowait(step)

    async def _run_step(self, step: Step) -> None:
        """Retry while Discord is unreachable. After any other failure, a catch-up is due."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(AwayError),
            wait=wait_exponential(multiplier=0.25, max=30),
        )
        try:
            await retrying(retry_on_damaged_row, step)
        except Exception:
            self._is_behind = True
            log.exception("Some messages could not be read from Discord. They will be tried again.")

    async def _catch_up(self) -> None:
        await catch_up(self._rest, self._router, self._storage_failure_text)
        self._is_behind = False
        self._deletion_check_due.set()

    async def _decline_direct(self, place: int) -> None:
        """Say where to write instead. Nothing is stored, so it is tried only once."""
        app = self._router.app
        reply = OutboxMessage(place, SimpleReply("direct_message"), app.clock.now())
        with suppress(SurfaceError):
            await app.surface.send(reply, None)

    async def _receive(self, batch: list[discord.Message]) -> None:
        if batch is self._batch:
            self._batch = []
        cursor = 0 if self._is_behind else max(message.id for message in batch)
        await self._router.receive(*[await self._read(each) for each in batch], cursor=cursor)

    async def _read(self, message: discord.Message) -> Incoming:
        place: object = message.channel
        if isinstance(place, discord.PartialMessageable):  # a thread that was archived
            async with self._rest.call() as client:
                place = await client.fetch_channel(place.id)
        return reading.incoming(self._rest, message, place)
