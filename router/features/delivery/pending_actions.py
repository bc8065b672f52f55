"""Requests, cancels and blocks an iteration's review or finish, in the caller's transaction."""

from __future__ import annotations

from relay.runs import Prompt
from router.api import Origin, Transaction, enqueue
from router.features.delivery.message import updates
from router.features.delivery.notices import Choices, DeliveryNote
from router.features.delivery.store import Blocker, Deliveries, Delivery, PendingAction
from router.features.gates import api as gates


async def request(
    tx: Transaction, delivery: Delivery, action: PendingAction, **fields: object
) -> None:
    """Ask for a review or a finish, in place of any earlier request or blocker."""
    if latest := await tx.tasks.latest(delivery.id):
        fields |= {"last_task": latest.id, "waited": not latest.state.finished}
    await updates.unpause(tx, delivery)
    serial = delivery.serial + 1
    await Deliveries(tx).move(
        delivery.id, action, None, serial=serial, action_serial=serial, **fields
    )


async def cancel(tx: Transaction, delivery: Delivery) -> Delivery:
    """Drop the pending action. An attempt that is running notices, and stops."""
    await updates.unpause(tx, delivery)
    serial = delivery.serial + 1
    return await Deliveries(tx).move(delivery.id, "", None, serial=serial, action_serial=serial)


async def cancel_merge(tx: Transaction, lane: int) -> None:
    """Cancel a merge that is still to come, since it would bring back what was rolled back."""
    stopped = await gates.stop_unapplied(tx, lane)
    if (delivery := await Deliveries(tx).of(lane)).pending_action == "finish":
        await cancel(tx, delivery)
    if stopped or delivery.pending_action == "finish":
        await tx.outbox.add(delivery.place, DeliveryNote("called_off"))


async def send_back(tx: Transaction, delivery: Delivery, blocker: Blocker, rounds: int) -> None:
    """Queue a task for Claude to fix the blocker, and the action that is to follow it."""
    prompt = Prompt(blocker.text, (blocker.note,) if blocker.note else ())
    await enqueue(
        tx,
        delivery.id,
        prompt,
        Origin.ROUTER,
        place=delivery.place,
        user=delivery.user,
        is_quiet=blocker.pending_action == "finish",
    )
    await request(tx, delivery, blocker.pending_action, asked=False, rounds=rounds)


async def offer(tx: Transaction, lane: int, blocker: Blocker) -> Choices:
    """Store the blocker, and return its buttons. Earlier buttons stop working."""
    delivery = await Deliveries(tx).of(lane)
    serial = delivery.serial + 1
    await Deliveries(tx).move(lane, delivery.pending_action, blocker, serial=serial)
    verbs = []
    if blocker.text:
        verbs.append("mend")
    if blocker.waiver:
        verbs.append("confirm")
    return Choices(lane, serial, tuple(verbs))


class DeliveryWork:
    """Lets `status` show a pending review or finish, and `stop` cancel it."""

    async def doing(self, tx: Transaction, lane: int) -> str:
        delivery = await Deliveries(tx).find(lane)
        return "reviewing" if delivery and delivery.pending_action else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        delivery = await Deliveries(tx).find(lane)
        if not (delivery and delivery.pending_action):
            return 0
        await cancel(tx, delivery)
        return 1
