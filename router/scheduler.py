"""Timed jobs. Their last runs are stored, so one that was missed runs once, at start."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from router.core import Core

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    after: Callable[[float], float]  # from the last run, or from 0, to the next
    run: Callable[[Core], Awaitable[None]]


async def keep_schedule(core: Core, job: Job) -> None:
    async with core.store.transaction() as tx:
        last = min(await tx.mark(f"job:{job.name}"), tx.now)
    while True:
        await core.clock.sleep_until(job.after(last))
        last = core.clock.now()
        try:
            await job.run(core)
        except Exception:
            log.exception("job %s failed", job.name)
        async with core.store.transaction() as tx:
            await tx.raise_mark(f"job:{job.name}", last)
