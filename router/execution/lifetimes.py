"""Ends sessions that are idle or old, and closes iterations that are idle or have no thread."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Literal

from relay.host import HostError
from router.execution.instructions.store import SessionPrompts
from router.execution.turns.store import Conversation, Turns
from router.model.events import IterationArchived, SessionBegun, SessionEnded
from router.model.notices import ArchiveThread, Archiving, SessionReset, SimpleReply
from router.model.records import Lane, Task, TaskState
from router.model.settings import Lifetimes, Settings
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.lanes import Closing, Closings

log = logging.getLogger(__name__)


def next_sweep(settings: Settings, last: float) -> float:
    """When `sweep` is due: often enough for the shortest of the lifetimes."""
    limits = settings.lifetimes
    return last + min(min(limits.session_idle, limits.session_max, limits.thread_idle) / 20, 30)


async def sweep(app: AppContext) -> None:
    limits = app.settings.lifetimes
    async with app.store.transaction() as tx:
        # Sessions first: their notices would unarchive a thread that had just been archived.
        old = await tx.lanes.with_old_session(
            tx.now - limits.session_idle, tx.now - limits.session_max
        )
        for lane in old:
            await expire_session(app.settings, tx, lane)
        for lane in await tx.lanes.idle_since(tx.now - limits.thread_idle):
            if not any([await keeps_open(tx, lane.id) for keeps_open in app.open_checks]):
                await _archive(tx, lane, limits.thread_idle)
        await archive_threadless(app, tx)
        closing = await Closings(tx).lanes()
    for lane_id in closing:
        await _close_worktree(app, lane_id)


async def expire_session(settings: Settings, tx: Transaction, lane: Lane) -> None:
    """End the lane's session if it is idle or too old, unless a task is running in it."""
    head = next(iter(await tx.tasks.unfinished(lane.id, 1)), None)
    why = _expiry(settings.lifetimes, lane, tx.now, has_work=head is not None)
    if why is None or (head and head.state is TaskState.RUNNING):
        return
    await end_session(tx, lane, why)
    if lane.is_chat or lane.state != "active" or lane.place is None:
        await tx.lanes.update(lane, unreported_reset=why)  # reported with the next request
    else:
        await tx.outbox.add(lane.place, SessionReset(why))


async def activate_lane(settings: Settings, tx: Transaction, lane: Lane) -> None:
    """Mark a lane as active now, and reset its session if that has expired."""
    await expire_session(settings, tx, await tx.lanes.touch(lane))


async def set_merged(tx: Transaction, lane: Lane, *, merged: bool) -> None:
    """Record whether all of an iteration's work is in its base branch."""
    await tx.lanes.update(lane, merged=merged)


async def set_base(tx: Transaction, lane: Lane, base: str, *, merged: bool) -> Lane:
    """Record the new base branch and whether it has all the work. Requeue a held first task."""
    lane = await tx.lanes.touch(lane, workspace=replace(lane.workspace, base=base), merged=merged)
    for task in await tx.tasks.unfinished(lane.id, 1):
        if task.state is TaskState.HELD:
            await tx.tasks.move(task, TaskState.QUEUED)
    return lane


async def before_run(settings: Settings, tx: Transaction, task: Task) -> Lane:
    """Mark the task's lane as active, end its session if that has expired, and return the lane."""
    lane = await tx.lanes.get(task.lane)
    if expired := _expiry(settings.lifetimes, lane, tx.now, has_work=True):
        lane = await end_session(tx, lane, expired)
    if why := expired or lane.unreported_reset:
        await tx.outbox.add(task.place, SessionReset(why))
    return await tx.lanes.touch(lane, unreported_reset=None, session_used=tx.now, merged=False)


async def begin_session(tx: Transaction, task: Task, session: str) -> Lane:
    lane = await tx.lanes.get(task.lane)
    await tx.events.add(SessionBegun(session, "new"), task)
    began = lane.session_began if lane.session else tx.now
    return await tx.lanes.update(lane, session=session, session_began=began, session_used=tx.now)


async def set_conversation(tx: Transaction, lane: Lane, conversation: Conversation) -> None:
    """Make the lane's next run continue from an earlier or a later point."""
    # Another session's hand-off could tell of what is being undone.
    is_other = conversation.session is not None and conversation.began != lane.session_began
    await tx.lanes.touch(
        lane,
        session=conversation.session,
        cut=conversation.cut,
        session_began=conversation.began if conversation.session else lane.session_began,
        session_used=tx.now,
        unreported_reset=None,
        handoff="" if is_other else lane.handoff,
    )


async def new_session(ctx: MessageContext) -> None:
    """The `new session` command."""
    async with ctx.mark_handled() as tx:
        await end_session(tx, await tx.lanes.get(ctx.lane.id), "asked")
        await tx.outbox.add(ctx.message.place, SimpleReply("new_session"))


async def end_session(tx: Transaction, lane: Lane, why: str) -> Lane:
    if lane.session:
        await tx.events.add(SessionEnded(lane.session, why, lane.name), lane)
    await SessionPrompts(tx).delete(lane.id)
    return await tx.lanes.update(lane, session=None, cut=None, unreported_reset=None)


def _expiry(
    limits: Lifetimes, lane: Lane, now: float, *, has_work: bool
) -> Literal["idle", "max"] | None:
    """Which limit the lane's session has reached, if any."""
    if lane.session is None:
        return None
    if not has_work and now - lane.session_used >= limits.session_idle:
        return "idle"
    return "max" if now - lane.session_began >= limits.session_max else None


async def close(
    tx: Transaction, lane: Lane, why: Literal["idle", "abandoned", "thread_deleted"]
) -> None:
    """Close an iteration. The next sweep removes its worktree."""
    await tx.lanes.update(lane, state="abandoned" if why == "abandoned" else "archived")
    await Closings(tx).put(Closing(lane.id))
    await tx.events.add(IterationArchived(why), lane)


async def archive_threadless(app: AppContext, tx: Transaction) -> None:
    """Archive the iterations whose threads were deleted, once their work has come to rest."""
    for lane in await tx.lanes.with_deleted_threads():
        doing = [await work.doing(tx, lane.id) for work in app.background_work]
        if not (any(doing) or await _can_progress(tx, lane)):
            await close(tx, lane, "thread_deleted")


async def _can_progress(tx: Transaction, lane: Lane) -> bool:
    """Whether the lane has a task that can progress without the user."""
    heads = await tx.tasks.unfinished(lane.id, 1)
    return any(head.state not in (TaskState.WAITING, TaskState.HELD) for head in heads)


async def _archive(tx: Transaction, lane: Lane, idle: float) -> None:
    if await _can_progress(tx, lane):
        return
    await close(tx, lane, "idle")
    for thread in await tx.threads.of(lane):
        # Posting unarchives a thread, so the notice has to go first.
        await tx.outbox.add(thread.id, Archiving(lane.name, idle))
        await tx.outbox.add(thread.id, ArchiveThread())


async def _forget_turns(app: AppContext, lane: Lane) -> None:
    async with app.store.transaction() as tx:
        await Turns(tx).forget(lane.id)
    await app.host_of(lane.project, wait=False).repo.drop_checkpoints(lane.workspace)


async def _close_worktree(app: AppContext, lane_id: int) -> None:
    """Remove a closed iteration's worktree. If its host is offline, the next sweep retries."""
    if app.worktrees.is_locked(lane_id):
        return
    async with app.worktrees.lock(lane_id):
        async with app.store.transaction() as tx:
            lane = await tx.lanes.get(lane_id)
            in_use = lane.state == "active" or await tx.tasks.count(lane_id)
        if not in_use and (link := app.link_of(lane.project)) and link.state != "here":
            return
        try:
            if not in_use:
                await app.setups.end(lane_id)
                await app.host_of(lane.project, wait=False).close_workspace(lane.workspace)
                if lane.merged:  # any other may be resumed, and its turns undone
                    await _forget_turns(app, lane)
        except HostError as error:
            log.warning("the worktree of %s stays: %s", lane.name, error)
        async with app.store.transaction() as tx:
            await Closings(tx).delete(lane_id)
            # Not sooner: an archived thread refuses the last edits of the work that was stopped.
            if (await tx.lanes.get(lane_id)).state == "abandoned":
                for thread in await tx.threads.of(lane):
                    await tx.outbox.add(thread.id, ArchiveThread())
