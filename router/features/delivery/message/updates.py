"""Changes a delivery's message, in the caller's transaction.

Progress is an edit. An edit pings nobody, so an ending is posted in the message's place.
"""

from __future__ import annotations

from router.api import Notice, Transaction
from router.features.delivery.message.drawing import draw
from router.features.delivery.message.store import DeliveryMessage, DeliveryMessages, Return
from router.features.delivery.store import Delivery
from router.features.gates.changes import Change


async def show(tx: Transaction, delivery: Delivery, **fields: object) -> None:
    """Record an attempt's progress. A new attempt brings the message to the thread's end."""
    before = await DeliveryMessages(tx).of(delivery.id)
    message = await DeliveryMessages(tx).update(
        before, place=delivery.place, attempt=delivery.action_serial, is_live=True, **fields
    )
    if (before.place, before.attempt) != (message.place, message.attempt):
        await _post(tx, message, await draw(tx, message), None)


async def has_shown(tx: Transaction, delivery: Delivery) -> bool:
    """Whether the present attempt has had anything to show."""
    return (await DeliveryMessages(tx).of(delivery.id)).attempt == delivery.action_serial


async def show_return(tx: Transaction, delivery: Delivery, back: Return) -> None:
    """The work has gone back to Claude, and what it commits next is yet to be reviewed."""
    message = await DeliveryMessages(tx).of(delivery.id)
    await show(tx, delivery, head="", returns=(*message.returns, back))


async def pause(tx: Transaction, delivery: Delivery, notice: Notice, ping: int | None) -> None:
    """Put `notice` in the message's place until there is more to show."""
    message = await DeliveryMessages(tx).update(
        await DeliveryMessages(tx).of(delivery.id),
        place=delivery.place,
        attempt=delivery.action_serial,
        is_live=False,
    )
    await _post(tx, message, notice, ping)


async def unpause(tx: Transaction, delivery: Delivery) -> None:
    """If `pause` has put a notice in the message's place, show the delivery's state again."""
    if delivery.pending_action and delivery.blocker:
        await DeliveryMessages(tx).update(await DeliveryMessages(tx).of(delivery.id), is_live=True)


async def end(
    tx: Transaction, lane: int, place: int, user: int, notice: Notice, change: int = 0
) -> None:
    """Put `notice` in the message's place, with a ping. It is not edited again."""
    message = await DeliveryMessages(tx).of(lane, change)
    await tx.outbox.supersede(message.edit_key, place, notice, user)
    await DeliveryMessages(tx).delete(message.id)


async def post_again(tx: Transaction, change: Change, ping: int | None, **fields: object) -> None:
    """Bring the change's message to the thread's end."""
    assert change.lane
    message = await DeliveryMessages(tx).of(change.lane, change.id)
    message = await DeliveryMessages(tx).update(message, place=change.place, is_live=True, **fields)
    await _post(tx, message, await draw(tx, message), ping)


async def retire(tx: Transaction, change: Change, notice: Notice) -> None:
    """Leave `notice` where the change's message stands, with no ping."""
    assert change.lane
    message = await DeliveryMessages(tx).of(change.lane, change.id)
    await tx.outbox.revise(message.edit_key, notice)
    await DeliveryMessages(tx).delete(message.id)


async def follow_rollback(tx: Transaction, change: Change) -> None:
    """Have the message of a merge that had ended show its rollback."""
    assert change.lane
    message = await DeliveryMessages(tx).of(change.lane, change.id)
    await DeliveryMessages(tx).update(message, is_live=True)


async def _post(
    tx: Transaction, message: DeliveryMessage, notice: Notice, user: int | None
) -> None:
    await tx.outbox.supersede(message.edit_key, message.place, notice, user)
