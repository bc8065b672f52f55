"""The clock, as a protocol so that tests can replace it."""

from __future__ import annotations

import time
from typing import Protocol

import anyio

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400
SET_BACK = HOUR  # a smaller step back is simply waited out
PAUSE = 0.1  # seconds


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch."""

    async def sleep_until(self, when: float) -> None:
        """It may return early if the clock is set back, since `when` is then wrong too."""

    async def pause(self) -> None:
        """Wait for a moment, so that more urgent work can go first."""


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep_until(self, when: float) -> None:
        # In steps, because the event loop's clock stands still while a laptop sleeps.
        while (now := self.now()) < when:
            await anyio.sleep(min(when - now, 10))
            if self.now() < now - SET_BACK:
                return

    async def pause(self) -> None:
        await anyio.sleep(PAUSE)
