"""Keeps processes waiting for a prompt: those of finished runs, and those started ahead."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

import anyio

from relay.agents.claude.launch_key import LaunchKey
from relay.agents.claude.stream import Stream
from relay.agents.claude.transcript import Bookmark

MOST_IDLE = 4


@dataclass(eq=False)
class WarmProcess:
    stream: Stream
    stack: AsyncExitStack  # closing it ends the process
    cwd: str
    key: LaunchKey
    mark: Bookmark | None  # None if it is to begin a new session
    waiting: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    @property
    def session(self) -> str | None:
        return self.mark.session if self.mark else None

    def fits(self, session: str | None, key: LaunchKey) -> bool:
        """Whether it would do as a new process with this key would."""
        has_key = self.key.can_become(key) if self.stream.is_unused else self.key == key
        is_waiting = self.stream.is_alive and not self.waiting.cancel_called
        is_same = is_waiting and has_key and self.session == session
        return is_same and (self.mark is None or self.mark.is_at_end())


class WarmProcessPool:
    def __init__(self) -> None:
        # Plain tasks: a task group would wrap the caller's errors in an ExceptionGroup.
        self._expiry_tasks: dict[WarmProcess, asyncio.Task[None]] = {}

    def keep(self, idle: WarmProcess, seconds: float) -> None:
        idle.waiting.deadline = anyio.current_time() + seconds
        self._expiry_tasks[idle] = asyncio.create_task(self._hold(idle))
        waiting = [one for one in self._expiry_tasks if not one.waiting.cancel_called]
        for oldest in waiting[:-MOST_IDLE]:
            oldest.waiting.cancel()

    def has(self, session: str | None, key: LaunchKey) -> bool:
        """Whether a process is waiting that fits, whatever the system prompt will be."""
        return any(
            idle.fits(session, replace(key, system=idle.key.system)) for idle in self._expiry_tasks
        )

    async def take(
        self, cwd: str, session: str | None, fits: Callable[[WarmProcess], bool]
    ) -> WarmProcess | None:
        """Return the process that `fits`. If there is none, make way for a new one."""
        if found := next(filter(fits, self._expiry_tasks), None):
            holding = self._expiry_tasks.pop(found)
            found.waiting.cancel()
            with anyio.CancelScope(shield=True):  # until the caller has it, nothing would end it
                await asyncio.wait([holding])
            return found
        await self.make_way(cwd, session)
        return None

    async def make_way(self, cwd: str, session: str | None) -> None:
        """End the processes in this directory or on this session."""
        await self.end(lambda idle: idle.cwd == cwd or bool(session and idle.session == session))

    async def end(self, which: Callable[[WarmProcess], bool]) -> None:
        leaving = {idle: task for idle, task in self._expiry_tasks.items() if which(idle)}
        for idle in leaving:
            idle.waiting.cancel()
        if leaving:
            await asyncio.wait(leaving.values())

    async def _hold(self, idle: WarmProcess) -> None:
        with idle.waiting:
            await idle.stream.stand_by()
        idle.waiting.cancel()
        if idle not in self._expiry_tasks:  # a run has taken it
            return
        try:
            async with idle.stack:
                await idle.stream.finish()
        finally:
            del self._expiry_tasks[idle]
