"""Turns events into tallies as they come, and lets the routine ones go once they are old."""

from __future__ import annotations

from router.api import DAY, AppContext, events
from router.features.observe import metric_rows
from router.features.observe.snapshot import TREND_DAYS, MetricsSnapshot, midnight
from router.features.observe.store import MetricRows

CURSOR, CONDENSED = "observe:tallied", "observe:condensed"
BATCH = 2000  # events in one transaction, which keeps everything else waiting
# Nothing looks these up once they are old. Any other kind stays for ever.
ROUTINE = (
    events.TaskMoved,
    events.RunEnded,
    events.FirstOutput,
    events.RequestHandedOver,
    events.SessionBegun,
    events.SessionEnded,
    events.SessionCompacted,
    events.RunStalled,
    events.RunCrashed,
    events.OutageSeen,
    events.ProviderRecovered,
    events.GatewayChanged,
    events.GatewayIdentified,
    events.ProbeRun,
    events.LeftoversCounted,
    events.NoticeUndelivered,
    events.MemoryWritten,
    events.RuleMatched,
    events.RuleUnmet,
    events.ClosingCheckFailed,
    events.ChangeMoved,
)
COUNTED = (
    *ROUTINE,
    events.WorkDelivered,
    events.VerdictGiven,
    events.FailureReported,
    events.MemoryWriteRefused,
)


async def count_new_events(app: AppContext) -> None:
    while True:
        async with app.store.transaction() as tx:
            batch = await tx.events.after(int(await tx.mark(CURSOR)), BATCH, COUNTED)
            if batch:
                await MetricRows(tx).add(
                    one for event in batch for one in metric_rows.from_event(event)
                )
                await tx.raise_mark(CURSOR, batch[-1].id)
        if len(batch) < BATCH:
            return


async def take_snapshot(app: AppContext) -> MetricsSnapshot:
    await count_new_events(app)
    async with app.store.transaction() as tx:
        rows = await MetricRows(tx).since(midnight(app.settings, tx.now, 1 - TREND_DAYS))
        return MetricsSnapshot(app.settings, tx.now, rows, await MetricRows(tx).first_times())


async def roll_up(app: AppContext) -> None:
    await count_new_events(app)
    while await _condense_a_day(app):
        pass
    before = app.clock.now() - app.settings.observe.keep_for
    for kind in ROUTINE:
        dropped = BATCH
        while dropped == BATCH:
            async with app.store.transaction() as tx:
                counted_up_to = int(await tx.mark(CURSOR))
                dropped = await tx.events.delete_old(kind, before, counted_up_to, BATCH)


async def _condense_a_day(app: AppContext) -> bool:
    """Not one that the last 24 hours reach into."""
    async with app.store.transaction() as tx:
        first_times = await MetricRows(tx).first_times(await tx.mark(CONDENSED))
        first = min(first_times.values(), default=tx.now)
        if (end := midnight(app.settings, first, 1)) > tx.now - DAY:
            return False
        await MetricRows(tx).condense(midnight(app.settings, first), end)
        await tx.raise_mark(CONDENSED, end)
    return True
