"""Reports the iterations whose merge waits for the user: finished, halted or reverted."""

from __future__ import annotations

from router.api import EventRecord, Transaction, WaitingItem, events, recent_iterations
from router.features.delivery.store import Blocker, Deliveries, Delivery
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, Stage

_MILESTONES = (
    events.WorkDelivered,
    events.WorkMerged,
    events.WorkRolledBack,
    events.FinishedWithoutMerge,
)
_PROGRESS = (*_MILESTONES, events.ChangeMoved, events.VerdictGiven, events.ClosingCheckFailed)


async def waiting_items(tx: Transaction) -> list[WaitingItem]:
    deliveries = await Deliveries(tx).at_rest(await recent_iterations(tx))
    return [item for delivery in deliveries if (item := await _item(tx, delivery))]


async def _item(tx: Transaction, delivery: Delivery) -> WaitingItem | None:
    lane = await tx.lanes.get(delivery.id)
    changes = await gates.of_lane(tx, lane.id)
    stage = changes[0].stage if changes else None
    if not lane.workspace.branch or (lane.merged and stage is not Stage.STUCK):
        return None
    if await tx.tasks.count(lane.id) or any(change.stage not in ENDED for change in changes):
        return None
    progress = await tx.events.latest(lane.id, _PROGRESS, 1)
    since = progress[0].at if progress else lane.active_at
    if lane.merged:
        return WaitingItem("stuck", lane.id, since)
    milestone, blocker = await _milestone(tx, delivery), delivery.blocker
    match milestone and milestone.event:
        case events.WorkDelivered(summary) if milestone and (
            not blocker or _is_new(milestone, delivery)
        ):
            return WaitingItem("unmerged", lane.id, milestone.at, summary)
        case events.WorkRolledBack(output, why) if blocker and _is_rollbacks(blocker, output):
            if stage is Stage.UNDONE:
                return None if why == "asked" else WaitingItem("reverted", lane.id, since, output)
    return WaitingItem(_kind(blocker), lane.id, since, blocker.text) if blocker else None


async def _milestone(tx: Transaction, delivery: Delivery) -> EventRecord | None:
    """The lane's latest milestone. A merge does not cover what was delivered while it ran."""
    latest = await tx.events.latest(delivery.id, _MILESTONES, 1)
    if latest and isinstance(latest[0].event, events.WorkMerged):
        delivered = await tx.events.latest(delivery.id, [events.WorkDelivered], 1)
        latest = [one for one in delivered if _is_new(one, delivery)]
    return latest[0] if latest else None


def _is_new(delivered: EventRecord, delivery: Delivery) -> bool:
    """Whether it came from a later task than the last review or finish looked at."""
    return (delivered.task or 0) > delivery.last_task


def _is_rollbacks(blocker: Blocker, output: str) -> bool:
    """Whether the rollback left this blocker, and not a later attempt to finish."""
    return blocker.text == output and not blocker.waiver


def _kind(blocker: Blocker) -> str:
    is_about_review = blocker.waiver.startswith("review:") or blocker.pending_action == "review"
    return "unreviewed" if is_about_review and not blocker.text else "halted"
