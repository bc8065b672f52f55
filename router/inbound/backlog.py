"""Keeps a message until the user runs or drops it: it is old, it failed, or the queue is full."""

from __future__ import annotations

from typing import Literal

from router.model.messages import Incoming, Press
from router.model.notices import Backlog, Misused, Notice, SimpleReply
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.runtime.subcommands import Subcommands
from router.store.database import Transaction

OLD = 24 * 3600


def is_old(app: AppContext, message: Incoming) -> bool:
    return app.clock.now() - message.sent_at > OLD


async def offer(ctx: MessageContext, why: Literal["old", "failed", "full"], detail: str) -> None:
    place = ctx.message.place
    async with ctx.app.store.transaction() as tx:
        # One offer covers a whole backlog, unless the user has written since it was made.
        covered = why != "failed" and await tx.inbox.follows_offer(ctx.inbox_message)
        if not covered:
            await tx.outbox.add(place, Backlog(why, detail, place), ctx.message.user)
        if (await tx.inbox.get(ctx.inbox_message.id)).state == "pending":
            await tx.inbox.update(ctx.inbox_message, state="offered")


async def on_command(ctx: MessageContext) -> None:
    choice = Subcommands(alone=("run", "drop")).parse(ctx.argument)
    if choice is None:
        await ctx.reply(Misused("backlog"))
        return
    async with ctx.mark_handled() as tx:
        if notice := await _decide(tx, ctx.message.place, run=choice.verb == "run"):
            await tx.outbox.add(ctx.message.place, notice)


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        return await _decide(tx, press.action.ref, run=press.action.verb == "backlog_run")


async def _decide(tx: Transaction, place: int, *, run: bool) -> Notice | None:
    received_rows = await tx.inbox.offered(place)
    for received in received_rows:
        await tx.inbox.update(received, state="pending" if run else "handled", confirmed=True)
    if not received_rows:
        return SimpleReply("no_backlog")
    return None if run else SimpleReply("backlog_dropped")
