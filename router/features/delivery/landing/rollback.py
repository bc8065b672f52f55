"""`!rollback`: undoes an iteration's latest merge. It asks first if git has an unrecorded one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from relay.host import HostError
from relay.workspace import Workspace
from router.api import (
    AppContext,
    Command,
    Lane,
    MessageContext,
    Notice,
    Press,
    SimpleReply,
    Transaction,
    run_command,
    stored,
)
from router.features.delivery import pending_actions
from router.features.delivery.landing import merge_commits
from router.features.delivery.message import updates
from router.features.delivery.notices import DeliveryNote, UnrecordedMerge
from router.features.delivery.pulls.notices import PullNote, button_index
from router.features.delivery.store import Merge, Scope
from router.features.gates import api as gates
from router.features.gates.changes import IN_FORCE, Change, Stage


async def _on_command(ctx: MessageContext) -> None:
    async with ctx.app.store.transaction() as tx:
        changes = await gates.of_lane(tx, ctx.lane.id)
    question = await _find_unrecorded(ctx.app, ctx.lane, changes, wait=True)
    async with ctx.mark_handled() as tx:
        changes = await gates.of_lane(tx, ctx.lane.id)
        if notice := _busy_notice(changes) or question:
            await tx.outbox.add(ctx.message.place, notice)
        elif change := _latest_in_force(changes):
            await _undo(tx, ctx.lane, change, ctx.message.place, ctx.message.user)
        else:
            await tx.outbox.add(ctx.message.place, DeliveryNote("nothing_to_roll_back"))


async def on_undo_button(app: AppContext, press: Press) -> Notice | None:
    """Run `!rollback`, but only if it would undo the merge in the button's own message."""
    async with app.store.transaction() as tx:
        changes = await gates.of_lane(tx, press.action.ref)
        if busy := _busy_notice(changes):
            return busy
        in_force = [change.id for change in changes if change.stage in IN_FORCE]
        if press.action.index not in in_force:
            return DeliveryNote("rolled_back_already")
        if press.action.index != in_force[0]:
            return DeliveryNote("merged_again")
        thread = await tx.threads.find(press.place)
        if thread is None or thread.lane != press.action.ref:
            return SimpleReply("too_late")
        await run_command(tx, press, COMMAND.words[0])
    return None


async def on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(press.action.ref)
        changes = await gates.of_lane(tx, lane.id)
    try:
        question = await _find_unrecorded(app, lane, changes, wait=False)
    except HostError:
        return DeliveryNote("rollback_unchecked")
    async with app.store.transaction() as tx:
        is_current = changes == await gates.of_lane(tx, lane.id) and not _busy_notice(changes)
        if not (is_current and question and button_index(question.in_force) == press.action.index):
            return SimpleReply("too_late")
        change = next((c for c in changes if c.candidate == question.in_force), None)
        if change is None:
            merge = Merge(_workspace(lane, changes), "", Scope(), 0, False)
            data = stored.dump(merge)
            change = Change(
                "merge", lane.project, lane.name, lane.id, press.place, press.user, False, data
            )
            change = await gates.record_applied(tx, replace(change, candidate=question.in_force))
        await _undo(tx, lane, change, press.place, press.user)
    return None


async def _find_unrecorded(
    app: AppContext, lane: Lane, changes: Sequence[Change], *, wait: bool
) -> UnrecordedMerge | None:
    """What to ask, if the base has a merge that the database lacks, after the one to undo."""
    if not lane.workspace.branch or _busy_notice(changes):
        return None
    repo, workspace = app.host_of(lane.project, wait=wait).repo, _workspace(lane, changes)
    found, latest = await merge_commits.on_base(repo, workspace), _latest_in_force(changes)
    later = takewhile(lambda merge: not (latest and merge == latest.candidate), found)
    recorded = {change.candidate for change in changes}
    unrecorded = next((merge for merge in later if merge not in recorded), "")
    if not unrecorded:
        return None
    tip = await repo.tip(workspace.project, workspace.base)
    for merge in found:
        if not await repo.reverts(workspace.project, (merge,), tip):
            return UnrecordedMerge(
                "in_force" if merge == unrecorded else "other",
                lane.id,
                workspace.base,
                unrecorded,
                merge,
            )
    return UnrecordedMerge("all_undone", lane.id, workspace.base, unrecorded, "")


def _busy_notice(changes: Sequence[Change]) -> Notice | None:
    """Refuse during a merge or a rollback, when an older merge than was meant would be undone."""
    if any(change.stage in (Stage.UNDOING, Stage.REDEPLOYING) for change in changes):
        return DeliveryNote("rolling_back")
    if any(change.stage is Stage.UNDO_PROPOSED for change in changes):
        return PullNote("reverting")
    if any(change.stage in (Stage.ACCEPTED, Stage.APPLYING) for change in changes):
        return DeliveryNote("landing")
    return None


def _latest_in_force(changes: Sequence[Change]) -> Change | None:
    return next((change for change in changes if change.stage in IN_FORCE), None)


def _workspace(lane: Lane, changes: Sequence[Change]) -> Workspace:
    """The lane's present workspace, with the base that its latest merge landed on."""
    if change := _latest_in_force(changes):
        return replace(lane.workspace, base=change.data["workspace"]["base"])
    return lane.workspace


async def _undo(tx: Transaction, lane: Lane, change: Change, place: int, user: int) -> None:
    data = change.data | {"workspace": stored.dump(_workspace(lane, [change]))}
    await gates.set_data(tx, change, data)
    await gates.undo(tx, change, place, user)
    await updates.follow_rollback(tx, change)
    await tx.outbox.add(place, DeliveryNote("rolling_back"))
    await pending_actions.cancel_merge(tx, lane.id)


COMMAND = Command("rollback", ("!rollback",), _on_command, needs="iteration")
