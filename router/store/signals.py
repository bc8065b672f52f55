"""How the router's workers wait. Each one looks at the store, acts, and sleeps until it changes."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Generic, NoReturn, TypeVar

import anyio

from router.model.clock import Clock

K = TypeVar("K", bound=Hashable)
NEVER = math.inf


class ChangeSignal:
    """Wakes every waiting worker when `notify` is called."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._next = anyio.Event()

    def notify(self) -> None:
        changed, self._next = self._next, anyio.Event()
        changed.set()

    def subscribe(self) -> anyio.Event:
        """The event that the next `notify` sets. Get it before reading, to miss no change."""
        return self._next

    async def follow(
        self, step: Callable[[], Awaitable[float]], *, is_urgent: bool = False
    ) -> NoReturn:
        """Call `step` now, after every change, and at the time that it returns.

        One message makes a dozen commits in a row, and waits for whoever reads the store between
        them. So a worker pauses before it looks again, unless it carries the message itself.
        """
        while True:
            changed = self.subscribe()
            await self.wait(changed, await step())
            if not is_urgent:
                await self.pause()

    async def pause(self) -> None:
        await self._clock.pause()

    async def until(self, holds: Callable[[], Awaitable[bool]], deadline: float) -> None:
        """Wait until `holds` returns true, or until the deadline."""
        while self._clock.now() < deadline:
            changed = self.subscribe()
            if await holds():
                return
            await self.wait(changed, deadline)

    async def unless(self, holds: Callable[[], Awaitable[bool]], work: Awaitable[None]) -> None:
        """Run `work`, and cancel it as soon as `holds` returns true."""

        async def watch() -> None:
            await self.until(holds, NEVER)
            both.cancel_scope.cancel()

        async with anyio.create_task_group() as both:
            both.start_soon(watch)
            await work
            both.cancel_scope.cancel()

    async def wait(self, changed: anyio.Event, deadline: float) -> None:
        async def alarm() -> None:
            await self._clock.sleep_until(deadline)
            waiting.cancel_scope.cancel()

        if deadline == NEVER:
            await changed.wait()
            return
        async with anyio.create_task_group() as waiting:
            waiting.start_soon(alarm)
            await changed.wait()
            waiting.cancel_scope.cancel()


class KeyedWorkerPool(Generic[K]):
    """Works on every key that is `due`, side by side, and never twice at once on one key.

    A key may be stale by the time that `work` gets it, so `work` reads the store afresh.
    """

    def __init__(
        self,
        signal: ChangeSignal,
        due: Callable[[], Awaitable[Iterable[K]]],
        work: Callable[[K], Awaitable[None]],
    ) -> None:
        self._signal, self._due, self._work = signal, due, work
        self._busy: set[K] = set()

    async def serve(self, *, is_urgent: bool = False) -> None:
        """It pauses as `ChangeSignal.follow` does, but not between the steps of ongoing work."""
        async with anyio.create_task_group() as workers:
            while True:
                changed = self._signal.subscribe()
                for key in await self._due():
                    if key not in self._busy:
                        self._busy.add(key)
                        workers.start_soon(self._run, key)
                was_idle = not self._busy
                await changed.wait()
                if was_idle and not is_urgent:
                    await self._signal.pause()

    async def _run(self, key: K) -> None:
        await self._work(key)
        self._busy.remove(key)
        self._signal.notify()
