"""Carries out a stored undo or redo. Every step can be repeated, so a restart only delays it."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import replace

from relay.host import Host, HostAwayError, HostError
from router.api import (
    AppContext,
    Conversation,
    KeyedWorkerPool,
    Lane,
    SessionCut,
    Transaction,
    Turn,
    Turns,
    events,
    set_conversation,
    set_merged,
)
from router.features.undo.notices import RestoreFailed, TurnRestored

log = logging.getLogger(__name__)

MOST_LISTED = 8  # file names in one message


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            lanes = [await tx.lanes.get(turn.lane) for turn in await Turns(tx).being_restored()]
        return [
            lane.id
            for lane in lanes
            if not (link := app.link_of(lane.project)) or link.state == "here"
        ]

    async def work(lane_id: int) -> None:
        async with app.worktrees.lock(lane_id):
            async with app.store.transaction() as tx:
                lane = await tx.lanes.get(lane_id)
            with suppress(HostAwayError):  # it is due again when the machine is back
                await finish(app, lane)

    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def finish(app: AppContext, lane: Lane) -> None:
    """Complete the lane's undo or redo, if one has begun. The caller holds the worktree's lock."""
    async with app.store.transaction() as tx:
        turn = next((one for one in await Turns(tx).being_restored() if one.lane == lane.id), None)
        if turn is None:
            return
        task, lane = await tx.tasks.get(turn.id), await tx.lanes.get(lane.id)
    host, place = app.host_of(lane.project, wait=False), lane.place or task.place
    notice = TurnRestored("undo" if turn.state == "undoing" else "redo", turn.id, "")
    try:
        conversation = await _conversation_for(host, turn)
        notice = await _restore_files(host, lane, turn, notice)
    except HostAwayError:
        raise
    except HostError as error:
        log.warning("turn %s was not restored: %s", turn.id, error)
        async with app.store.transaction() as tx:
            await _give_up(tx, turn)
            await _stop_waiting_work(app, tx, lane.id)
            await tx.outbox.add(place, RestoreFailed(notice.why, turn.id, str(error)), task.user)
        return
    async with app.store.transaction() as tx:
        next_turn = await _complete(tx, turn, conversation)
        request = (await tx.tasks.get(turn.id)).request.text  # it may have been deleted meanwhile
        await tx.outbox.add(place, replace(notice, request=request, next_turn=next_turn))


async def cancel_all(_: AppContext, tx: Transaction) -> list[int]:
    """Cancel every pending undo and redo: after a backup is restored, the files may be newer."""
    places = []
    for turn in await Turns(tx).being_restored():
        await _give_up(tx, turn)
        places.append((await tx.tasks.get(turn.id)).place)
    return places


async def _give_up(tx: Transaction, turn: Turn) -> None:
    state = "standing" if turn.state == "undoing" else "undone"
    await Turns(tx).update(turn, state=state, is_half_restored=True)


async def _stop_waiting_work(app: AppContext, tx: Transaction, lane: int) -> None:
    """A finish that was asked for after the undo must not merge what was to be undone."""
    for work in app.background_work:
        if await work.doing(tx, lane):
            await work.stop(tx, lane)


async def _conversation_for(host: Host, turn: Turn) -> Conversation:
    """Where the next run is to continue. A cut works on a copy, so the session stays whole."""
    earlier = turn.earlier
    if turn.state == "redoing":
        assert turn.later
        return turn.later
    if earlier.session is None or earlier.cut:
        return earlier
    points = await host.session_points(earlier.session, turn.prompt)
    if points.is_first:
        return replace(earlier, session=None)
    return replace(
        earlier, cut=SessionCut(earlier.session, points.before) if points.before else None
    )


async def _restore_files(host: Host, lane: Lane, turn: Turn, notice: TurnRestored) -> TurnRestored:
    """Restore the files, and return the notice with what that changed."""
    left_out = turn.after.left_out[:MOST_LISTED] if turn.after else ()
    notice = replace(notice, could_write=turn.before is not None, untouched=left_out)
    if not (turn.before and turn.after and turn.changed_files):
        return notice
    old, new = (turn.after, turn.before) if notice.why == "undo" else (turn.before, turn.after)
    await host.open_workspace(lane.workspace)
    untouched = await host.repo.restore(lane.workspace, new)
    changed = await host.repo.changed(lane.workspace.project, old.files, new.files)
    names = tuple(name for name in changed if name not in untouched)
    return replace(
        notice,
        files=names[:MOST_LISTED],
        count=len(names),
        head=new.head if new.head != old.head else "",
        untouched=untouched[:MOST_LISTED],
    )


async def _complete(tx: Transaction, turn: Turn, conversation: Conversation) -> int:
    """Switch the conversation, and mark the turn. Returns the next turn in that direction."""
    turns, lane = Turns(tx), await tx.lanes.get(turn.lane)
    await set_conversation(tx, lane, conversation)
    event = events.TurnRedone() if turn.state == "redoing" else events.TurnUndone()
    for task in (turn.id, *turn.joined):
        await tx.events.add(event, await tx.tasks.get(task))
    if turn.state == "redoing":
        await turns.update(turn, state="standing", is_half_restored=False)
        await set_merged(tx, lane, merged=lane.merged and not turn.changed_files)
        return following.id if (following := await turns.undone_after(lane.id, turn.id)) else 0
    await turns.update(turn, state="undone", later=Conversation.of(lane), is_half_restored=False)
    began = (await tx.tasks.get(turn.id)).began or 0
    rollbacks = await tx.events.latest(lane.id, [events.WorkRolledBack], 1)
    if turn.was_merged and not any(rollback.at >= began for rollback in rollbacks):
        await set_merged(tx, lane, merged=True)
    return turn.parent
