"""Keeps the processes of finished runs for a while, so that a follow-up need not start one."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

import anyio

from relay.agents.claude.stream import Stream
from relay.agents.claude.transcript import Bookmark

MOST_IDLE = 4


@dataclass(eq=False)
class WarmProcess:
    stream: Stream
    stack: AsyncExitStack  # closing it ends the process
    cwd: str
    basis: object  # all that its launch depended on
    mark: Bookmark
    released: anyio.Event = field(default_factory=anyio.Event)


class WarmProcessPool:
    def __init__(self) -> None:
        # Plain tasks: a task group would wrap every error of the host's user in a group.
        self._keepers: dict[WarmProcess, asyncio.Task[None]] = {}

    def keep(self, idle: WarmProcess, seconds: float) -> None:
        self._keepers[idle] = asyncio.create_task(self._hold(idle, seconds))
        for oldest in [one for one in self._keepers if not one.released.is_set()][:-MOST_IDLE]:
            oldest.released.set()

    async def take(self, cwd: str, session: str | None, basis: object) -> WarmProcess | None:
        """The session's process, if it will do. Any other there, or on that session, has gone."""

        def fits(idle: WarmProcess) -> bool:
            is_same = idle.mark.session == session and idle.basis == basis
            return is_same and not idle.released.is_set() and idle.mark.is_at_end()

        if found := next(filter(fits, self._keepers), None):
            del self._keepers[found]
            found.released.set()
            return found
        await self.end(lambda idle: idle.cwd == cwd or idle.mark.session == session)
        return None

    async def end(self, which: Callable[[WarmProcess], bool]) -> None:
        leaving = {idle: keeper for idle, keeper in self._keepers.items() if which(idle)}
        for idle in leaving:
            idle.released.set()
        if leaving:
            await asyncio.wait(leaving.values())

    async def _hold(self, idle: WarmProcess, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await idle.released.wait()
        if idle not in self._keepers:  # a run has taken it
            return
        idle.released.set()
        try:
            async with idle.stack:
                await idle.stream.finish()
        finally:
            del self._keepers[idle]
