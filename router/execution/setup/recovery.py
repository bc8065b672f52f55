"""The user's ways on from a failed or slow `setup`: run it again, or continue without it."""

from __future__ import annotations

from router.execution.setup import background
from router.execution.setup.notices import SetupNote
from router.model.events import FailureReported, TaskMoved
from router.model.messages import Press
from router.model.notices import Notice, SimpleReply
from router.model.records import Lane, TaskState
from router.runtime.context import AppContext
from router.store.database import Transaction


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.find(press.action.ref)
        if lane is None or (lane.state != "active" and not await tx.tasks.count(lane.id)):
            return SimpleReply("too_late")
        go_on = retry if press.action.verb == "retry_setup" else skip
        await go_on(app, tx, lane, press.place, press.user)
    return None


async def retry(app: AppContext, tx: Transaction, lane: Lane, place: int, user: int) -> None:
    await background.set_skipped(tx, lane, "")
    if not background.command_of(app.settings, lane):
        await tx.outbox.add(place, SetupNote("unset"))
        await _release_held_task(tx, lane)
        return
    await tx.outbox.add(place, SetupNote("retrying"))
    if not await _release_held_task(tx, lane):  # else its run starts the set-up
        run = background.start(app, lane, place, user)
        run.is_requested, run.is_reported = True, False


async def skip(app: AppContext, tx: Transaction, lane: Lane, place: int, _user: int) -> None:
    command = background.command_of(app.settings, lane)
    await background.set_skipped(tx, lane, command)
    app.setups.cancel(lane.id)
    await _release_held_task(tx, lane)
    await tx.outbox.add(place, SetupNote("skipped" if command else "unset"))


async def _release_held_task(tx: Transaction, lane: Lane) -> bool:
    """Requeue the lane's next task if `setup` is why it is held. Returns whether it did."""
    for task in await tx.tasks.unfinished(lane.id, 1):
        # A failure from before the task's latest move is not why it is held now.
        latest = await tx.events.about(task, FailureReported, TaskMoved)
        match latest and latest.event:
            case FailureReported(cause="setup") if task.state is TaskState.HELD:
                await tx.tasks.move(task, TaskState.QUEUED)
                return True
    return False
