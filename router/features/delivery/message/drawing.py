"""Draws a delivery's message from the store alone, so that no ending leaves it "running"."""

from __future__ import annotations

from dataclasses import replace

from router.api import NEVER, AppContext, Lane, Transaction
from router.features.delivery import review
from router.features.delivery.message.store import DeliveryMessage, DeliveryMessages
from router.features.delivery.notices import DeliveryStatus, Merged, Reviewed, Reviewing, SentBack
from router.features.delivery.pulls import status as pull_status
from router.features.delivery.pulls.store import Pulls
from router.features.delivery.store import Deliveries, Reviews
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, Change, Stage

_MERGED = (Stage.OBSERVING, Stage.DONE)
_WITH_PULL = (Stage.PROPOSED, Stage.ACCEPTED, Stage.UNDO_PROPOSED)


async def serve(app: AppContext) -> None:
    """Keep the live messages up to date."""

    async def step() -> float:
        async with app.store.transaction() as tx:
            for message in await DeliveryMessages(tx).live():
                status = await draw(tx, message)
                await tx.outbox.revise(message.edit_key, status)
                if _is_at_rest(status):
                    await DeliveryMessages(tx).update(message, is_live=False)
        return NEVER

    await app.store.changed.follow(step)


async def draw(tx: Transaction, message: DeliveryMessage) -> DeliveryStatus:
    lane = await tx.lanes.get(message.lane)
    reviewed = await _verdict_on(tx, lane, message, message.head)
    rejections = [await _verdict_on(tx, lane, message, back.head) for back in message.returns]
    status = DeliveryStatus(
        "stopped",
        lane.id,
        lane.name,
        review=reviewed,
        rejections=tuple(filter(None, rejections)),
    )
    changes = await gates.of_lane(tx, lane.id) if message.change else []
    if change := next((c for c in changes if c.id == message.change), None):
        return await _with_pull(tx, _with_change(status, message, change), change)
    delivery = await Deliveries(tx).of(lane.id)
    is_pending = bool(delivery.pending_action) and not message.change
    if reviewed and reviewed.verdict.verdict == "pass":
        is_finishing = is_pending and delivery.pending_action == "finish"
        return replace(status, why="finishing" if is_finishing else "reviewed")
    if is_pending and message.head:
        return replace(status, why="reviewing", reviewing=Reviewing(message.reviewer))
    if is_pending and message.returns:
        sent_back = SentBack(max(1, delivery.rounds), message.returns[-1].findings)
        return replace(status, why="mending", sent_back=sent_back)
    return status


def _with_change(
    status: DeliveryStatus, message: DeliveryMessage, change: Change
) -> DeliveryStatus:
    status = replace(status, why="gates", change=change.id, gates=gates.status(change))
    if change.stage not in _MERGED:
        return status
    observe_for = message.observe_for if change.stage is Stage.OBSERVING else 0
    base = change.data["workspace"]["base"]
    merged = Merged(change.reason, base, change.candidate[:7], observe_for)
    return replace(status, why="merged", merged=merged, can_push=change.data.get("can_push", False))


async def _with_pull(tx: Transaction, status: DeliveryStatus, change: Change) -> DeliveryStatus:
    pulls = [pull for pull in await Pulls(tx).of_lane(status.lane) if pull.change == change.id]
    if change.stage in _WITH_PULL and pulls:
        pull = await pull_status.of(tx, pulls[0])
        if pull.reverts:  # the review and the gates were of the work, and not of its revert
            status = replace(status, review=None, rejections=(), gates=None)
        cause = (change.cause,) if change.cause else ()
        return replace(status, why="pull", pull=replace(pull, findings=(*cause, *pull.findings)))
    return replace(status, pull=await pull_status.of(tx, pulls[-1])) if pulls else status


async def _verdict_on(
    tx: Transaction, lane: Lane, message: DeliveryMessage, head: str
) -> Reviewed | None:
    found = await Reviews(tx).find(review.key(lane, head))
    return Reviewed(found.reviewer, head, found.verdict, message.tier) if found else None


def _is_at_rest(status: DeliveryStatus) -> bool:
    """Whether only a new attempt or a rollback can change it."""
    if status.why == "pull" and status.pull:
        return status.pull.phase == "pushed"
    return status.gates.stage in ENDED if status.gates else status.why in ("reviewed", "stopped")
