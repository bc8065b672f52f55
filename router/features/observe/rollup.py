"""Turns events into tallies as they come, and lets the routine ones go once they are old."""

from __future__ import annotations

from router.features.observe import metric_rows, store
from router.features.observe.readings import DAYS
from router.features.observe.snapshot import Sheet, midnight
from router.features.observe.store import Tallies
from router.model import events
from router.model.clock import DAY
from router.runtime.context import Core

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


async def tally(core: Core) -> None:
    while True:
        async with core.store.transaction() as tx:
            batch = await tx.events.after(int(await tx.mark(CURSOR)), BATCH, COUNTED)
            if batch:
                await Tallies(tx).add(one for event in batch for one in metric_rows.of(event))
                await tx.raise_mark(CURSOR, batch[-1].id)
        if len(batch) < BATCH:
            return


async def sheet(core: Core) -> Sheet:
    await tally(core)
    async with core.store.transaction() as tx:
        rows = await Tallies(tx).since(midnight(core.settings, tx.now, 1 - DAYS))
        return Sheet(core.settings, tx.now, rows, await Tallies(tx).firsts())


async def roll_up(core: Core) -> None:
    await tally(core)
    while await _condense_a_day(core):
        pass
    before = core.clock.now() - core.settings.observe.keep_for
    for kind in ROUTINE:
        dropped = BATCH
        while dropped == BATCH:
            async with core.store.transaction() as tx:
                dropped = await store.drop_events(
                    tx, kind, before, int(await tx.mark(CURSOR)), BATCH
                )


async def _condense_a_day(core: Core) -> bool:
    """Not one that the last 24 hours reach into."""
    async with core.store.transaction() as tx:
        firsts = await Tallies(tx).firsts(await tx.mark(CONDENSED))
        first = min(firsts.values(), default=tx.now)
        if (end := midnight(core.settings, first, 1)) > tx.now - DAY:
            return False
        await Tallies(tx).condense(midnight(core.settings, first), end)
        await tx.raise_mark(CONDENSED, end)
    return True
