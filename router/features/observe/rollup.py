"""Counts new events into metric rows, condenses old rows, and deletes old routine events."""

from __future__ import annotations

from router.api import DAY, AppContext, events
from router.features.observe import metric_rows
from router.features.observe.snapshot import TREND_DAYS, MetricsSnapshot, midnight
from router.features.observe.store import MetricRows

CURSOR = "observe:tallied"  # the mark that holds the id of the last event counted
CONDENSED = "observe:condensed"  # the mark that holds the time up to which rows are condensed
BATCH = 2000  # events in one transaction, which keeps everything else waiting
# Nothing reads these once they are old, so they are deleted. Every other kind is kept.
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
            batch = await tx.events.after(int(await tx.marks.get(CURSOR)), BATCH, COUNTED)
            if batch:
                rows = [row for record in batch for row in metric_rows.from_event(record)]
                await MetricRows(tx).add(rows)
                await tx.marks.advance(CURSOR, batch[-1].id)
        if len(batch) < BATCH:
            return


async def take_snapshot(app: AppContext, since: float | None = None) -> MetricsSnapshot:
    """Bring the metric rows up to date, and load those from `since` on, or else a trend's."""
    await count_new_events(app)
    async with app.store.transaction() as tx:
        start = midnight(app.settings, tx.now, 1 - TREND_DAYS) if since is None else since
        rows = await MetricRows(tx).since(start)
        return MetricsSnapshot(app.settings, tx.now, rows, await MetricRows(tx).first_times())


async def roll_up(app: AppContext) -> None:
    """Condense past days, and delete routine events older than `observe.keep_for`."""
    await count_new_events(app)
    while await _condense_a_day(app):
        pass
    before = app.clock.now() - app.settings.observe.keep_for
    for kind in ROUTINE:
        deleted = BATCH
        while deleted == BATCH:
            async with app.store.transaction() as tx:
                counted_up_to = int(await tx.marks.get(CURSOR))
                deleted = await tx.events.delete_old(kind, before, counted_up_to, BATCH)


async def _condense_a_day(app: AppContext) -> bool:
    """Condense the next day that ended at least 24 hours ago. Return False if there is none."""
    async with app.store.transaction() as tx:
        first_times = await MetricRows(tx).first_times(await tx.marks.get(CONDENSED))
        first = min(first_times.values(), default=tx.now)
        if (end := midnight(app.settings, first, 1)) > tx.now - DAY:
            return False
        await MetricRows(tx).condense(midnight(app.settings, first), end)
        await tx.marks.advance(CONDENSED, end)
    return True
