"""Stops tasks and withdraws waiting requests. The dispatcher then ends any run of theirs."""

from __future__ import annotations

from router import grammar, tasks
from router.calls import Call
from router.core import Core
from router.messages import Press
from router.notices import Brief, Misused, Notice, Pending, QueueList, Stopped
from router.records import Task, TaskState
from router.store.database import Transaction

LISTED = 25


async def stop(call: Call) -> None:
    async with call.settle() as tx:
        await tx.outbox.add(call.message.place, await stop_lane(call.core, tx, call.lane.id))


async def on_stop(core: Core, press: Press) -> Notice | None:
    async with core.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        if task is None or task.state.finished:
            return Brief("too_late")
        await tx.outbox.add(press.place, await stop_lane(core, tx, task.lane))
    return None


async def stop_lane(core: Core, tx: Transaction, lane: int, withdrawn: int = 0) -> Notice:
    """`withdrawn` counts the requests that were stopped before they had become tasks."""
    unfinished = await tx.tasks.unfinished(lane)
    for task in unfinished:
        await tasks.stop(tx, task)
    count = withdrawn + len(unfinished)
    count += sum([await errands.stop(tx, lane) for errands in core.errands])
    return Stopped(count) if count else Brief("nothing_to_stop")


async def queue(call: Call) -> None:
    """List what has not begun, or withdraw the one with the number given."""
    number = grammar.key(call.argument).removeprefix("drop")
    async with call.settle() as tx:
        unfinished = [
            task for task in await tx.tasks.unfinished(call.lane.id) if _can_withdraw(task)
        ]
        notice: Notice = Misused("queue")
        if not unfinished:
            notice = Brief("queue_empty")
        elif not call.argument:
            rows = tuple(
                Pending(t.id, t.state, call.core.mask(t.request.text)[:200])
                for t in unfinished[:LISTED]
            )
            notice = QueueList(rows, len(unfinished) - len(rows))
        elif task := {str(n): task for n, task in enumerate(unfinished, 1)}.get(number):
            await tasks.stop(tx, task)
            notice = Brief("withdrawn")
        await tx.outbox.add(call.message.place, notice)


async def on_withdraw(core: Core, press: Press) -> Notice | None:
    async with core.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        if task is None or not _can_withdraw(task):
            return Brief("too_late")
        await tasks.stop(tx, task)
    return Brief("withdrawn")


def _can_withdraw(task: Task) -> bool:
    return not (task.state.finished or task.state is TaskState.RUNNING or task.sent or task.reply)
