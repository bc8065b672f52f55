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
    launch_key: object  # everything that was fixed when it started
    mark: Bookmark
    released: anyio.Event = field(default_factory=anyio.Event)


class WarmProcessPool:
    def __init__(self) -> None:
        # Plain tasks: a task group would wrap the caller's errors in an ExceptionGroup.
        self._expiry_tasks: dict[WarmProcess, asyncio.Task[None]] = {}

    def keep(self, idle: WarmProcess, seconds: float) -> None:
        self._expiry_tasks[idle] = asyncio.create_task(self._hold(idle, seconds))
        for oldest in [one for one in self._expiry_tasks if not one.released.is_set()][:-MOST_IDLE]:
            oldest.released.set()

    async def take(self, cwd: str, session: str | None, launch_key: object) -> WarmProcess | None:
        """Return the session's process if reusable; else end any in `cwd` or on that session."""

        def fits(idle: WarmProcess) -> bool:
            is_same = idle.mark.session == session and idle.launch_key == launch_key
            return is_same and not idle.released.is_set() and idle.mark.is_at_end()

        if found := next(filter(fits, self._expiry_tasks), None):
            del self._expiry_tasks[found]
            found.released.set()
            return found
        await self.end(lambda idle: idle.cwd == cwd or idle.mark.session == session)
        return None

    async def end(self, which: Callable[[WarmProcess], bool]) -> None:
        leaving = {idle: task for idle, task in self._expiry_tasks.items() if which(idle)}
        for idle in leaving:
            idle.released.set()
        if leaving:
            await asyncio.wait(leaving.values())

    async def _hold(self, idle: WarmProcess, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await idle.released.wait()
        if idle not in self._expiry_tasks:  # a run has taken it
            return
        idle.released.set()
        try:
            async with idle.stack:
                await idle.stream.finish()
        finally:
            del self._expiry_tasks[idle]
