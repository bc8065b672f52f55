"""What other features may do with changes. The types that it takes are in `changes.py`."""

from __future__ import annotations

from dataclasses import replace

from router.api import Transaction
from router.features.gates import breaker
from router.features.gates.changes import ENDED, Change, Cooling, Stage
from router.features.gates.store import Changes
from router.features.gates.store import status as status


async def submit(tx: Transaction, change: Change) -> None:
    """Queue a change for the gates, and post its status message."""
    change = await Changes(tx).put(change)
    await Changes(tx).post_status(change)
    await _tell_if_deferred(tx, change)


async def queue(tx: Transaction, change: Change) -> Change:
    """As `submit`, for a caller that shows the change's `status` in a message of its own."""
    change = await Changes(tx).put(change)
    await _tell_if_deferred(tx, change)
    return change


async def _tell_if_deferred(tx: Transaction, change: Change) -> None:
    if (until := await breaker.opens_at(tx, change)) > tx.now:
        await tx.outbox.add(change.place, Cooling("deferred", change.target, until))


async def record_applied(tx: Transaction, change: Change) -> Change:
    """Store a change that was applied earlier and has no record, so that it can be undone."""
    return await Changes(tx).put(replace(change, stage=Stage.DONE))


async def of_lane(tx: Transaction, lane: int) -> list[Change]:
    """All of a lane's changes, the latest first."""
    return await Changes(tx).of_lane(lane)


async def latest(tx: Transaction, kind: str, reason: str) -> Change | None:
    """The latest change of this kind and name."""
    return await Changes(tx).latest(kind, reason)


async def set_data(tx: Transaction, change: Change, data: dict[str, object]) -> None:
    await Changes(tx).update(change, data=data)


async def stop(tx: Transaction, change: Change) -> None:
    """End a change where it is, unless it has ended. What has been applied stays applied."""
    if change.stage not in ENDED:
        await Changes(tx).move(change, Stage.STOPPED)


async def stop_unapplied(tx: Transaction, lane: int) -> int:
    """Stop the lane's changes that are queued or being checked. Returns how many there were."""
    changes = [c for c in await of_lane(tx, lane) if c.stage in (Stage.WAITING, Stage.TRYING)]
    for change in changes:
        await stop(tx, change)
    return len(changes)


async def undo(tx: Transaction, change: Change, place: int, user: int) -> None:
    """Start undoing an applied change. The result goes to `user` in `place`."""
    await Changes(tx).move(change, Stage.UNDOING, wake_at=0, place=place, user=user)


async def accept(tx: Transaction, change: Change) -> None:
    """Others have agreed to a proposed change, as its `candidate`, or to its undoing."""
    if change.stage is Stage.PROPOSED:
        await Changes(tx).move(change, Stage.ACCEPTED, candidate=change.candidate, automatic=False)
    else:
        await Changes(tx).move(change, Stage.UNDOING, wake_at=0)


async def decline(tx: Transaction, change: Change) -> None:
    """A proposed change is not applied after all, or a proposed undoing is not made."""
    if change.stage is Stage.PROPOSED:
        await Changes(tx).move(change, Stage.STOPPED)
    else:
        await Changes(tx).move(change, Stage.DONE, cause=None)
