"""The router as a surface sees it. Whatever comes in is stored first, and acted on from there."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import anyio

from router import requests
from router.core import Core
from router.dispatcher import Dispatcher
from router.intake import Intake
from router.messages import Incoming, Press
from router.notices import Brief, Notice
from router.outbox import Courier
from router.progress import StatusBoard
from router.records import Entry
from router.scheduler import keep_alive, keep_schedule

CURSOR = "cursor"


class Router:
    def __init__(self, core: Core) -> None:
        self.core = core

    async def serve(self) -> None:
        """Work until cancelled."""
        for prepare in filter(None, (feature.prepare for feature in self.core.features)):
            await prepare(self.core)
        async with anyio.create_task_group() as workers:
            for worker in (Courier, Dispatcher, Intake, StatusBoard):
                workers.start_soon(worker(self.core).serve)
            for feature in self.core.features:
                for job in feature.jobs:
                    workers.start_soon(keep_schedule, self.core, job)
                for work in feature.workers:
                    workers.start_soon(keep_alive, self.core, work)

    async def receive(self, *messages: Incoming, cursor: int = 0) -> None:
        """Once this returns they are safe, and receiving them again changes nothing.

        `cursor` is the id up to which the surface has now passed everything on.
        """
        fresh = []
        async with self.core.store.transaction() as tx:
            for message in messages:
                at_once = await requests.is_surely_one(self.core, tx, message)
                if await tx.inbox.add(message, acknowledged=at_once) and at_once:
                    fresh.append(message)
            await tx.raise_mark(CURSOR, cursor)
        for message in fresh:  # ahead of their turn, which may be waiting for a worktree or a host
            await self.core.surface.acknowledge(message)

    async def amend(self, place: int, message_id: int, text: str | None) -> None:
        """A message was edited to `text`, or deleted if that is None."""
        async with self.core.store.transaction() as tx:
            original = await tx.inbox.original(place, message_id)
            if not (original and (message := original.message)) or text == message.text:
                return
            # The original changes here, in case it is still to be handled. Its task, if it has
            # one or is just getting one, changes when the new entry's turn comes.
            if text is None:
                await tx.inbox.update(original, state="handled")
            else:
                message = replace(message, text=text)
                await tx.inbox.update(original, message=message)
            kind: Literal["edit", "delete"] = "delete" if text is None else "edit"
            await tx.inbox.put(Entry(place, message.channel, message_id, message, kind))

    async def press(self, press: Press) -> Notice | None:
        """Returns a word for the presser alone, if there is one."""
        for feature in self.core.features:
            if button := feature.buttons.get(press.action.verb):
                return await button(self.core, press)
        return Brief("too_late")
