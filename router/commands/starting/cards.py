"""Finds the message that a button is on, so that a press acts on exactly what it showed."""

from __future__ import annotations

from router.model.messages import Press
from router.model.notices import Notice
from router.runtime.command import MessageContext
from router.store.database import Transaction


def number(ctx: MessageContext) -> int:
    """The `ref` for the buttons of a reply to this message."""
    return ctx.inbox_message.id


async def post(ctx: MessageContext, notice: Notice) -> None:
    """Reply with a notice that `pressed` can find, and mark the message as handled."""
    async with ctx.mark_handled() as tx:
        await tx.outbox.add(ctx.message.place, notice, edit_key=_edit_key(number(ctx)))


async def pressed(tx: Transaction, press: Press) -> Notice | None:
    posted = await tx.outbox.by_edit_key(_edit_key(press.action.ref))
    return (posted.revised or posted.notice) if posted else None


async def revise(tx: Transaction, press: Press, notice: Notice) -> None:
    await tx.outbox.revise(_edit_key(press.action.ref), notice)


def _edit_key(card: int) -> str:
    return f"reply:{card}"
