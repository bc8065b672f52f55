"""Closes an iteration without merging it, and brings it back."""

from __future__ import annotations

from router.commands.branching.notices import Abandoned
from router.execution import lifetimes, tasks
from router.model.events import WorkMerged
from router.model.messages import Press
from router.model.notices import Notice, SimpleReply, Stopped
from router.runtime.command import MessageContext
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext

_PAST_STOPPING = {"merging", "observing"}  # what a merge is doing if `stop` has not ended it


async def on_command(ctx: MessageContext) -> None:
    app = ctx.app
    async with ctx.mark_handled() as tx:
        lane = await tx.lanes.get(ctx.lane.id)
        stopped = await tasks.stop_lane(app, tx, lane.id)
        doing = {await work.doing(tx, lane.id) for work in app.background_work}
        merges = await tx.events.latest(lane.id, [WorkMerged], 1)
        await lifetimes.close(tx, lane, "abandoned")
        for thread in await tx.threads.of(lane):  # so that coming back posts the receipt
            await tx.threads.update(thread, greeted=False)
        notice = Abandoned(
            "kept" if lane.workspace.branch else "in_place",
            lane.id,
            lane.name,
            lane.workspace.branch,
            stopped.count if isinstance(stopped, Stopped) else 0,
            has_merged=bool(merges or doing & _PAST_STOPPING),
        )
        await tx.outbox.add(ctx.message.place, notice)
        for warn in app.abandon_warnings:
            if warning := await warn(tx, lane.id):
                await tx.outbox.add(ctx.message.place, warning)


async def on_bring_back(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        thread = await tx.threads.find(press.place)
        lane = await tx.lanes.get(thread.lane) if thread else None
        if not (lane and lane.id == press.action.ref and lane.state == "abandoned"):
            return SimpleReply("too_late")
        await run_command(tx, press, f"resume {lane.name}")
    return None
