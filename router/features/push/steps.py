"""Moves a push to its next state, with its message and its entry in the inbox."""

from __future__ import annotations

from router.api import Notice, OpenCard, OpenCards, Transaction
from router.features.push.store import PushRequest, PushRequests


async def move(tx: Transaction, request: PushRequest, state: str, **fields: object) -> PushRequest:
    """Store the new state. The buttons that were shown before stop working."""
    request = await PushRequests(tx).update(
        request, state=state, serial=request.serial + 1, **fields
    )
    if request.is_running:
        await OpenCards(tx).delete(request.key)
    else:
        card = OpenCard(
            request.key,
            f"push_{state}",
            request.lane,
            request.place,
            tx.now,
            text=request.base,
            outlasts_merge=True,
        )
        await OpenCards(tx).put(card)
    return request


async def post(tx: Transaction, request: PushRequest, notice: Notice) -> None:
    """Put `notice` in place of the push's message, at the end of the thread."""
    await tx.outbox.supersede(request.key, request.place, notice, request.user)


async def end(tx: Transaction, request: PushRequest, notice: Notice, *, quietly: bool) -> None:
    """Delete the request, and show `notice`: by an edit if `quietly`, or else by a new post."""
    await PushRequests(tx).delete(request.id)
    await OpenCards(tx).delete(request.key)
    if quietly:
        await tx.outbox.revise(request.key, notice)
    else:
        await post(tx, request, notice)
