"""Stops tasks and withdraws waiting requests. The dispatcher then ends any run of theirs."""

from __future__ import annotations

from router.execution import tasks
from router.model.messages import Press
from router.model.notices import Misused, Notice, QueueList, QueueRow, SimpleReply
from router.model.records import Task, TaskState
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.runtime.subcommands import Subcommands

LISTED = 25


async def stop(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        await tx.outbox.add(ctx.message.place, await tasks.stop_lane(ctx.app, tx, ctx.lane.id))


async def on_stop(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        if task is None or task.state.finished:
            return SimpleReply("too_late")
        await tx.outbox.add(press.place, await tasks.stop_lane(app, tx, task.lane))
    return None


async def queue(ctx: MessageContext) -> None:
    """List what has not begun, or withdraw the one with the number given."""
    drop = Subcommands(with_number=("drop", ""), number_prefix="").parse(ctx.argument)
    number = drop.operand if drop else ""
    async with ctx.mark_handled() as tx:
        unfinished = [
            task for task in await tx.tasks.unfinished(ctx.lane.id) if _can_withdraw(task)
        ]
        notice: Notice = Misused("queue")
        if not unfinished:
            notice = SimpleReply("queue_empty")
        elif not ctx.argument:
            rows = tuple(
                QueueRow(t.id, t.state, ctx.app.mask(t.request.text)[:200])
                for t in unfinished[:LISTED]
            )
            notice = QueueList(rows, len(unfinished) - len(rows))
        elif task := {str(n): task for n, task in enumerate(unfinished, 1)}.get(number):
            await tasks.stop(tx, task)
            notice = SimpleReply("withdrawn")
        await tx.outbox.add(ctx.message.place, notice)


async def on_withdraw(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        if task is None or not _can_withdraw(task):
            return SimpleReply("too_late")
        await tasks.stop(tx, task)
    return SimpleReply("withdrawn")


def _can_withdraw(task: Task) -> bool:
    return not (task.state.finished or task.state is TaskState.RUNNING or task.sent or task.reply)
