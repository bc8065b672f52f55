"""Runs features' periodic work and workers. Work that was missed runs once, at start."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from cronsim import CronSim

from router.model.settings import Settings
from router.runtime.context import AppContext
from router.store.table import DamagedRowError

log = logging.getLogger(__name__)

RESTART_AFTER = 60  # seconds


@dataclass(frozen=True)
class Periodic:
    """Periodic work. The time of its last run is stored under its name."""

    name: str
    after: Callable[[Settings, float], float]  # from the last run's time (0 if none), the next
    run: Callable[[AppContext], Awaitable[None]]


def cron(settings: Settings, line: str, after: float) -> float:
    """The first time after `after` that a crontab line matches, in the user's time zone."""
    start = settings.local(max(after, 86400))
    # The machine's own zone comes as a fixed offset, which would be wrong past a clock change.
    times = CronSim(line, start if settings.timezone else start.replace(tzinfo=None))
    # In the hour that repeats when the clocks go back, the next time may be in the first pass.
    return next(when for time in times if (when := time.timestamp()) > after)


async def retry_on_damaged_row(work: Callable[[], Awaitable[None]]) -> None:
    """Run `work`, and restart it whenever it reads a damaged row, which the store sets aside."""
    is_done = False
    while not is_done:
        try:
            await work()
            is_done = True
        except* DamagedRowError as damaged:
            log.warning("starting again after %r", damaged.exceptions[0])


async def run_on_schedule(app: AppContext, periodic: Periodic) -> None:
    """Run the work each time that it is due. A failure is logged, and counts as a run."""
    mark, rescheduled = f"job:{periodic.name}", app.store.rescheduled
    while True:
        changed = rescheduled.subscribe()
        async with app.store.transaction() as tx:
            due = periodic.after(app.settings, await tx.marks.get(mark))
        await rescheduled.wait(changed, due)
        if (began := app.clock.now()) < due:
            continue
        try:
            await retry_on_damaged_row(partial(periodic.run, app))
        except Exception:
            log.exception("periodic work %s failed", periodic.name)
        async with app.store.transaction() as tx:
            await tx.marks.set(mark, min(began, tx.now))


async def run_forever(app: AppContext, work: Callable[[AppContext], Awaitable[None]]) -> None:
    """Run a feature's worker, and restart it if it fails, without affecting anything else."""
    while True:
        try:
            await retry_on_damaged_row(partial(work, app))
        except Exception:
            log.exception("a feature's worker failed")
        await app.clock.sleep_until(app.clock.now() + RESTART_AFTER)
