"""The `!retry` command and its button, which end the wait for a provider."""

from __future__ import annotations

from router.execution.providers import selection
from router.model.messages import Press
from router.model.notices import Notice, SimpleReply
from router.model.records import Lane, Task, TaskState
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.store.database import Transaction


async def on_command(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        await tx.outbox.add(ctx.message.place, await _retry(ctx.app, tx, ctx.lane))


async def on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.find(press.action.ref)
        return await _retry(app, tx, lane) if lane else SimpleReply("too_late")


async def try_now(tx: Transaction, name: str) -> None:
    """End a provider's backoff, so that it may be tried at once."""
    if (state := await tx.breakers.of(name)).retry_at > tx.now:
        await tx.breakers.update(state, retry_at=tx.now)


async def _retry(app: AppContext, tx: Transaction, lane: Lane) -> Notice:
    """End the providers' backoff for the lane's tasks and side runs, and requeue stuck tasks.

    A stuck task is parked or held. In a project's chat, those of the whole project are requeued.
    """
    waiting = app.side_runs.waiting_in(lane.id)
    for name in (
        *selection.candidate_providers(app.settings, lane),
        *(n for side in waiting for n in side.providers),
    ):
        await try_now(tx, name)
    stuck = [
        task
        for task in await tx.tasks.queue_heads()
        if task.state in (TaskState.PARKED, TaskState.HELD)
        and (task.lane == lane.id or (lane.is_chat and await _shares_project(tx, task, lane)))
    ]
    for task in stuck:  # forget the reported outages, so that a new failure is reported
        await tx.tasks.move(task, TaskState.QUEUED, crashes=0, reported_outages=())
    return SimpleReply("retrying" if stuck or waiting else "nothing_to_retry")


async def _shares_project(tx: Transaction, task: Task, lane: Lane) -> bool:
    return (await tx.lanes.get(task.lane)).project == lane.project
