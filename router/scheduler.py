"""Keeps features' jobs and workers going. A job that was missed runs once, at start."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cronsim import CronSim

from router.core import Core
from router.settings import Settings

log = logging.getLogger(__name__)

RESTART_AFTER = 60


@dataclass(frozen=True)
class Job:
    name: str
    after: Callable[[float], float]  # from the last run, or from 0, to the next
    run: Callable[[Core], Awaitable[None]]


def cron(settings: Settings, line: str, after: float) -> float:
    """The next time that a crontab line names, in the user's time zone."""
    start = settings.local(max(after, 86400))
    # The machine's own zone comes as a fixed offset, which would be wrong past a clock change.
    turns = CronSim(line, start if settings.timezone else start.replace(tzinfo=None))
    # In the hour that repeats when the clocks go back, its next turn may be in the first pass.
    return next(when for turn in turns if (when := turn.timestamp()) > after)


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


async def keep_alive(core: Core, work: Callable[[Core], Awaitable[None]]) -> None:
    """A feature that fails is started again, and takes nothing else down with it."""
    while True:
        try:
            await work(core)
        except Exception:
            log.exception("a feature's worker failed")
        await core.clock.sleep_until(core.clock.now() + RESTART_AFTER)
