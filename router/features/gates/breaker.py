"""Delays automatic changes after repeated failures. What the user asks for is never delayed."""

from __future__ import annotations

from router.api import DAY, Transaction
from router.features.gates.changes import Change, Cooling
from router.features.gates.store import Streak, Streaks

COOL_DOWN, PAUSE = 30 * 60, 60 * 60
WINDOW = DAY  # an older failure no longer counts
_PAUSED = "gates:paused"


async def opens_at(tx: Transaction, change: Change) -> float:
    """The time from which the change may start."""
    if not change.automatic:
        return 0
    return max((await Streaks(tx).of(change.target)).until, await tx.marks.get(_PAUSED))


async def record_failure(tx: Transaction, change: Change) -> None:
    """Two failures in a row delay this target's automatic changes, and three delay everyone's."""
    earlier = (await Streaks(tx).of(change.target)).failed_at
    failed_at = (*(at for at in earlier if 0 <= tx.now - at < WINDOW), tx.now)
    failures = len(failed_at)
    until = tx.now + COOL_DOWN if failures >= 2 else 0
    await Streaks(tx).put(Streak(change.target, failures, until, failed_at))
    if failures >= 3:
        await tx.marks.advance(_PAUSED, tx.now + PAUSE)
        await tx.outbox.add(
            change.place, Cooling("paused", change.target, tx.now + PAUSE), change.user
        )
    elif until:
        await tx.outbox.add(change.place, Cooling("cooling", change.target, until))


async def record_success(tx: Transaction, change: Change) -> None:
    await Streaks(tx).put(Streak(change.target))
