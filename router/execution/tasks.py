"""Creates and stops tasks. No other module does either."""

from __future__ import annotations

from dataclasses import replace

from relay.runs import Prompt, digest
from router.execution import answers, questions
from router.execution.providers import outages
from router.execution.turns import results
from router.model import events
from router.model.notices import Notice, SimpleReply, Stopped
from router.model.records import Origin, Task, TaskState
from router.runtime.context import AppContext
from router.store.database import Transaction


async def enqueue(
    tx: Transaction,
    lane: int,
    request: Prompt,
    origin: Origin,
    *,
    place: int,
    user: int,
    message: int = 0,
    steer: bool = False,
    schedule: int | None = None,
    is_quiet: bool = False,
) -> Task:
    """Queue a request. `message` or `schedule` is the id of the one that it came from."""
    task = Task(lane, place, user, message, request, tx.now, origin=origin, steer=steer)
    task = await tx.tasks.put(replace(task, is_quiet=is_quiet))
    if origin is Origin.ROUTER:
        accepted = events.RequestAccepted(by="router")
    else:
        text_digest = digest(request.text) if request.text.strip() else ""
        accepted = events.RequestAccepted(text_digest, schedule=schedule)
    await tx.events.add(accepted, task)
    return task


async def forget_subagents(tx: Transaction, task: Task) -> None:
    """Record that the worktrees of a finished task's subagents have been dealt with."""
    await tx.tasks.update(task, agents=())


async def stop(tx: Transaction, task: Task) -> None:
    """Mark a task as stopped. The dispatcher then ends its run, if it has one."""
    await questions.withdraw(tx, task)
    await outages.end_wait(tx, task)
    await answers.post_and_forget(tx, task)
    await tx.tasks.move(task, TaskState.STOPPED)


async def stop_lane(app: AppContext, tx: Transaction, lane: int, withdrawn: int = 0) -> Notice:
    """Stop a lane's tasks and background work, and return the notice that says how many.

    `withdrawn` counts the requests that were stopped before they had become tasks.
    """
    unfinished = await tx.tasks.unfinished(lane)
    result = None
    for task in unfinished:
        await stop(tx, task)
        result = await results.buttons_for_cut_short(tx, task.id) or result
    count = withdrawn + len(unfinished)
    for work in app.background_work:
        count += await work.stop(tx, lane)
    return Stopped(count, result) if count else SimpleReply("nothing_to_stop")
