"""Stops tasks and withdraws waiting requests. The dispatcher then ends any run of theirs."""

from __future__ import annotations

from router.execution import tasks
from router.model import grammar
from router.model.messages import Press
from router.model.notices import Brief, Misused, Notice, Pending, QueueList
from router.model.records import Task, TaskState
from router.runtime.command import Call
from router.runtime.context import Core

LISTED = 25


async def stop(call: Call) -> None:
    async with call.settle() as tx:
        await tx.outbox.add(call.message.place, await tasks.stop_lane(call.core, tx, call.lane.id))


async def on_stop(core: Core, press: Press) -> Notice | None:
    async with core.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        if task is None or task.state.finished:
            return Brief("too_late")
        await tx.outbox.add(press.place, await tasks.stop_lane(core, tx, task.lane))
    return None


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
