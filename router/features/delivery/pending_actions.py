"""Changes to what is to happen next to an iteration's work. Each is part of a transaction."""

from __future__ import annotations

from relay.runs import Prompt
from router.api import Origin, Transaction, enqueue
from router.features.delivery.notices import Choices, DeliveryNote
from router.features.delivery.store import Blocker, Deliveries, Delivery, PendingAction
from router.features.gates import api as gates


async def make(
    tx: Transaction, delivery: Delivery, pending_action: PendingAction, **more: object
) -> Delivery:
    latest, serial = await tx.tasks.latest(delivery.id), delivery.serial + 1
    if latest:
        more |= {"last_task": latest.id, "waited": not latest.state.finished}
    return await Deliveries(tx).update(
        delivery, pending_action=pending_action, serial=serial, made=serial, blocker=None, **more
    )


async def call_off_merge(tx: Transaction, lane: int) -> None:
    """A merge that is still to come would bring back what has just been rolled back."""
    stopped = await gates.stop_unapplied(tx, lane)
    if (delivery := await Deliveries(tx).of(lane)).pending_action == "finish":
        await make(tx, delivery, "")
    if stopped or delivery.pending_action == "finish":
        await tx.outbox.add(delivery.place, DeliveryNote("called_off"))


async def send_back(tx: Transaction, delivery: Delivery, blocker: Blocker, rounds: int) -> None:
    """Give Claude something to mend, and take the work up again once it has."""
    request = Prompt(blocker.text, (blocker.note,) if blocker.note else ())
    await enqueue(tx, delivery.id, request, Origin.ROUTER, place=delivery.place, user=delivery.user)
    await make(tx, delivery, blocker.pending_action, asked=False, rounds=rounds)


async def offer(tx: Transaction, lane: int, blocker: Blocker) -> Choices:
    delivery = await Deliveries(tx).of(lane)
    delivery = await Deliveries(tx).update(delivery, blocker=blocker, serial=delivery.serial + 1)
    verbs = ("mend",) * bool(blocker.text) + ("confirm",) * bool(blocker.waiver)
    return Choices(delivery.id, delivery.serial, verbs)


class DeliveryWork:
    async def doing(self, tx: Transaction, lane: int) -> str:
        delivery = await Deliveries(tx).find(lane)
        return "reviewing" if delivery and delivery.pending_action else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        delivery = await Deliveries(tx).find(lane)
        if not (delivery and delivery.pending_action):
            return 0
        await make(tx, delivery, "")
        return 1
