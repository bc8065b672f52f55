"""Reports the iterations whose merge waits for the user: finished, halted or reverted."""

from __future__ import annotations

import re

from router.api import (
    EventRecord,
    Lane,
    Transaction,
    Turns,
    WaitingItem,
    events,
    recent_iterations,
)
from router.features.delivery.pulls.store import Pulls
from router.features.delivery.store import Blocker, Deliveries, Delivery
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, Stage
from router.features.spec import api as spec_kit

_SETTLED = (events.WorkMerged, events.WorkRolledBack, events.FinishedWithoutMerge)
_MILESTONES = (events.WorkDelivered, *_SETTLED)
_PROGRESS = (*_MILESTONES, events.ChangeMoved, events.VerdictGiven, events.ClosingCheckFailed)
_FAILURE = re.compile("fail|error|失败|错误", re.I)


async def waiting_items(tx: Transaction) -> list[WaitingItem]:
    recent = await recent_iterations(tx)
    changed = await Turns(tx).last_changes(recent)
    items = []
    for lane_id in sorted({*changed, *(one.id for one in await Deliveries(tx).at_rest(recent))}):
        lane = await tx.lanes.get(lane_id)
        delivery = await Deliveries(tx).find(lane_id) or Delivery(lane_id)
        stages = [change.stage for change in await gates.of_lane(tx, lane_id)]
        is_merging = delivery.pending_action or any(stage not in ENDED for stage in stages)
        if is_merging or not lane.workspace.branch or await tx.tasks.count(lane_id):
            continue
        if await _is_in_pull_request(tx, delivery):
            continue
        item = await _item(tx, lane, delivery, stages[0] if stages else None)
        if item is None and lane_id in changed and not await spec_kit.is_under_way(tx, lane_id):
            item = await _undelivered(tx, changed[lane_id].id)
        if item:
            items.append(item)
    return items


async def _is_in_pull_request(tx: Transaction, delivery: Delivery) -> bool:
    """Whether a pull request has all of the lane's work. It reports what it waits for itself."""
    if delivery.blocker or not any(p.lane == delivery.id for p in await Pulls(tx).unfinished()):
        return False
    changed = await Turns(tx).last_changes([delivery.id])
    return delivery.id not in changed or changed[delivery.id].id <= delivery.last_task


async def _undelivered(tx: Transaction, task_id: int) -> WaitingItem | None:
    """A finished task's changes wait for a merge even if Claude did not call `deliver`."""
    task = await tx.tasks.get(task_id)
    settled = await tx.events.latest(task.lane, _SETTLED, 1)
    moved = await tx.events.about(task, events.TaskMoved)
    if settled and not (moved and moved.id > settled[0].id):
        return None
    return WaitingItem("unmerged", task.lane, task.since, task.request.text)


async def _item(
    tx: Transaction, lane: Lane, delivery: Delivery, stage: Stage | None
) -> WaitingItem | None:
    """What the lane's delivery waits for. `stage` is where its latest merge ended."""
    progress = await tx.events.latest(lane.id, _PROGRESS, 1)
    since = progress[0].at if progress else lane.active_at
    if lane.merged:
        return WaitingItem("stuck", lane.id, since) if stage is Stage.STUCK else None
    milestone, blocker = await _milestone(tx, delivery), delivery.blocker
    match milestone and milestone.event:
        case events.WorkDelivered(summary) if milestone and (
            not blocker or _is_new(milestone, delivery)
        ):
            return WaitingItem("unmerged", lane.id, milestone.at, summary)
        case events.WorkRolledBack(output, why) if blocker and _is_from_rollback(blocker, output):
            if stage is Stage.UNDONE:
                reverted = WaitingItem("reverted", lane.id, since, _summary(output))
                return None if why == "asked" else reverted
    return WaitingItem(_kind(blocker), lane.id, since, _summary(blocker.text)) if blocker else None


def _summary(text: str) -> str:
    """Of a command's transcript, the last line that names a failure, or else the last of all."""
    output = [line.strip("= ") for line in text.split("\n")[1:-1] if line.strip("= ")]
    if not (text.startswith("$ ") and output):
        return text
    return next(filter(_FAILURE.search, reversed(output)), output[-1])


async def _milestone(tx: Transaction, delivery: Delivery) -> EventRecord | None:
    """The lane's latest milestone, unless it was the delivery of a turn that has been undone.

    A merge does not cover what was delivered while it ran.
    """
    latest = await tx.events.latest(delivery.id, _MILESTONES, 1)
    if latest and isinstance(latest[0].event, events.WorkMerged):
        delivered = await tx.events.latest(delivery.id, [events.WorkDelivered], 1)
        latest = [one for one in delivered if _is_new(one, delivery)]
    turn = await Turns(tx).find(latest[0].task or 0) if latest else None
    return latest[0] if latest and not (turn and turn.state == "undone") else None


def _is_new(delivered: EventRecord, delivery: Delivery) -> bool:
    """Whether it came from a later task than the last review or finish looked at."""
    return (delivered.task or 0) > delivery.last_task


def _is_from_rollback(blocker: Blocker, output: str) -> bool:
    """Whether the rollback left this blocker, and not a later attempt to finish."""
    return blocker.text == output and not blocker.waiver


def _kind(blocker: Blocker) -> str:
    is_about_review = blocker.waiver.startswith("review:") or blocker.pending_action == "review"
    return "unreviewed" if is_about_review and not blocker.text else "halted"
