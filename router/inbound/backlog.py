"""Messages that are kept but not handled until the user says so: too old, or in trouble."""

from __future__ import annotations

from typing import Literal

from router.model import grammar
from router.model.messages import Incoming, Press
from router.model.notices import Backlog, Brief, Misused, Notice
from router.runtime.command import Call
from router.runtime.context import Core
from router.store.database import Transaction

OLD = 24 * 3600


def is_old(core: Core, message: Incoming) -> bool:
    return core.clock.now() - message.sent_at > OLD


async def offer(call: Call, why: Literal["old", "failed", "full"], detail: str) -> None:
    place = call.message.place
    async with call.core.store.transaction() as tx:
        # One offer stands for a whole backlog, unless the user has written since it was made.
        covered = why != "failed" and await tx.inbox.follows_offer(call.entry)
        if not covered:
            await tx.outbox.add(place, Backlog(why, detail, place), call.message.user)
        if (await tx.inbox.get(call.entry.id)).state == "pending":
            await tx.inbox.update(call.entry, state="offered")


async def on_command(call: Call) -> None:
    choice = grammar.key(call.argument)
    if choice not in ("run", "drop"):
        await call.reply(Misused("backlog"))
        return
    async with call.settle() as tx:
        if notice := await _decide(tx, call.message.place, run=choice == "run"):
            await tx.outbox.add(call.message.place, notice)


async def on_press(core: Core, press: Press) -> Notice | None:
    async with core.store.transaction() as tx:
        return await _decide(tx, press.action.ref, run=press.action.verb == "backlog_run")


async def _decide(tx: Transaction, place: int, *, run: bool) -> Notice | None:
    entries = await tx.inbox.offered(place)
    for entry in entries:
        await tx.inbox.update(entry, state="pending" if run else "handled", confirmed=True)
    if not entries:
        return Brief("no_backlog")
    return None if run else Brief("backlog_dropped")
