"""Changes to what is to happen next to an iteration's work. Each is part of a transaction."""

from __future__ import annotations

from relay.runs import Prompt
from router.delivery.notices import Choices
from router.delivery.store import Deliveries, Delivery, Obstacle, Wish
from router.records import Task
from router.store.database import Transaction


async def make(tx: Transaction, delivery: Delivery, wish: Wish, **more: object) -> Delivery:
    latest = await tx.tasks.latest(delivery.id)
    fresh = {"since": tx.now, "last_task": latest.id if latest else 0, "obstacle": None}
    return await Deliveries(tx).update(
        delivery, wish=wish, serial=delivery.serial + 1, **fresh | more
    )


async def send_back(tx: Transaction, delivery: Delivery, obstacle: Obstacle, rounds: int) -> None:
    """Give Claude something to mend, and take the work up again once it has."""
    request = Prompt(obstacle.text, (obstacle.note,) if obstacle.note else ())
    task = await tx.tasks.put(Task(delivery.id, delivery.place, delivery.user, 0, request, tx.now))
    await tx.events.add("accepted", task, by="router")
    await make(tx, delivery, obstacle.wish, asked=False, rounds=rounds)


async def offer(tx: Transaction, delivery: Delivery, obstacle: Obstacle) -> Choices:
    delivery = await Deliveries(tx).update(delivery, obstacle=obstacle, serial=delivery.serial + 1)
    verbs = ("mend",) * bool(obstacle.text) + ("confirm",) * bool(obstacle.waiver)
    return Choices(delivery.id, delivery.serial, verbs)


class Errands:
    async def doing(self, tx: Transaction, lane: int) -> str:
        delivery = await Deliveries(tx).find(lane)
        return "reviewing" if delivery and delivery.wish else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        delivery = await Deliveries(tx).find(lane)
        if not (delivery and delivery.wish):
            return 0
        await make(tx, delivery, "")
        return 1
