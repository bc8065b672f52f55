"""The time, which tests replace."""

from __future__ import annotations

import time
from typing import Protocol

import anyio

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch."""

    async def sleep_until(self, when: float) -> None: ...


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep_until(self, when: float) -> None:
        # In steps, because the event loop's clock stands still while a laptop sleeps.
        while (left := when - self.now()) > 0:  # noqa: ASYNC110
            await anyio.sleep(min(left, 10))
