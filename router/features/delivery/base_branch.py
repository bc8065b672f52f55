"""`!base`: shows or changes the branch that an iteration lands on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from relay.host import BaseChange, HostError
from router.api import (
    AppContext,
    Command,
    Lane,
    MessageContext,
    Notice,
    Press,
    SimpleReply,
    Transaction,
    Turns,
    enter_lane,
    grammar,
    set_base,
    stored,
)
from router.features.delivery.notices import (
    BaseChanged,
    BaseConflict,
    ChooseBase,
    DeliveryNote,
)
from router.features.delivery.pulls.notices import PullNote, button_index
from router.features.delivery.pulls.store import Pulls
from router.features.delivery.store import Deliveries, Merge
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, IN_FORCE, Stage

MAX_SUGGESTIONS = 5


async def branches(app: AppContext, lane: Lane, *, wait: bool = False) -> list[str]:
    """The branches that the iteration could land on."""
    info = await app.host_of(lane.project, wait=wait).project_info(lane.workspace.project)
    return [branch for branch in info.branches if branch != lane.workspace.branch]


def suggestions(lane: Lane, names: Sequence[str]) -> tuple[str, ...]:
    """The branches to offer as buttons: the usual trunks, then those with the latest commits."""
    others = [
        name
        for name in names
        if name != lane.workspace.base and not name.startswith(("iteration/", "worktree-agent-"))
    ]
    others.sort(key=lambda name: name not in ("main", "master", "trunk", "develop"))
    return tuple(others[:MAX_SUGGESTIONS])


async def ask_if_missing(app: AppContext, lane: Lane) -> Notice | None:
    """Offers other bases, if the iteration's branch cannot be made because its base is missing."""
    workspace = lane.workspace
    try:
        info = await app.host_of(lane.project, wait=False).project_info(workspace.project)
    except HostError:
        return None
    if not workspace.branch or {workspace.branch, workspace.base} & set(info.branches):
        return None
    offered = suggestions(lane, info.branches)
    return ChooseBase("missing", lane.id, workspace.base, offered) if offered else None


async def _on_command(ctx: MessageContext) -> None:
    if not ctx.message.in_thread:
        await ctx.reply(SimpleReply("thread_only"))
        return
    lane = await enter_lane(ctx)
    if not lane.workspace.branch:
        await ctx.reply(DeliveryNote("in_place"))
        return
    names, typed = await branches(ctx.app, lane), grammar.clean_name(ctx.argument)
    if base := grammar.pick(typed, names):
        notice = await _change_base(ctx.app, lane, base, names)
    elif typed:
        notice = ChooseBase("unknown", lane.id, ctx.app.mask(typed)[:100], suggestions(lane, names))
    else:
        notice = ChooseBase("asked", lane.id, lane.workspace.base, suggestions(lane, names))
    await ctx.reply(notice)


async def on_button(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.find(press.action.ref)
    if lane is None:
        return SimpleReply("too_late")
    try:
        names = await branches(app, lane)
        if not (base := next((n for n in names if button_index(n) == press.action.index), "")):
            return SimpleReply("too_late")
        notice = await _change_base(app, lane, base, names)
    except HostError as error:
        notice = BaseConflict("failed", lane.workspace.base, str(error))
    async with app.store.transaction() as tx:
        await tx.outbox.add(press.place, notice, press.user)
    return None


async def _change_base(app: AppContext, lane: Lane, base: str, names: Sequence[str]) -> Notice:
    """Move the iteration's commits to the new base. It is safe to repeat after a crash."""
    async with app.store.transaction() as tx:
        since = await _start_of_work(tx, lane) if base != lane.workspace.base else ""
        is_busy = await _is_landing(tx, lane) or await Turns(tx).is_restoring(lane.id)
        if is_busy or app.worktrees.is_locked(lane.id):
            return DeliveryNote("base_busy")
        if await Pulls(tx).is_open_in(lane.id):
            return PullNote("base_fixed")
    async with app.worktrees.lock(lane.id):
        host = app.host_of(lane.project, wait=False)
        result = await host.change_base(lane.workspace, base, since)
        if result.conflict:
            return BaseConflict("conflict", base, result.conflict, result.start)
        async with app.store.transaction() as tx:
            await _record(tx, lane, base, result, is_old_gone=lane.workspace.base not in names)
    return BaseChanged(base, result.commits, result.kept)


async def _is_landing(tx: Transaction, lane: Lane) -> bool:
    """Whether a review, a merge or a rollback is pending or under way."""
    stages = {change.stage for change in await gates.of_lane(tx, lane.id)}
    return bool(
        (await Deliveries(tx).of(lane.id)).pending_action or stages - {*ENDED, Stage.OBSERVING}
    )


async def _start_of_work(tx: Transaction, lane: Lane) -> str:
    """The commit that the iteration's own work starts from. Empty if git can tell by itself."""
    merges = [change for change in await gates.of_lane(tx, lane.id) if change.stage in IN_FORCE]
    if lane.merged and merges:
        return str(stored.load(Merge, merges[0].data).scope.origin)
    return (await Deliveries(tx).of(lane.id)).scope.origin


async def _record(
    tx: Transaction, lane: Lane, base: str, result: BaseChange, *, is_old_gone: bool
) -> None:
    lane = await set_base(tx, lane, base, merged=lane.merged and not result.commits)
    if result.commits:  # the new base lacks them, so git can tell where they start
        delivery = await Deliveries(tx).of(lane.id)
        await Deliveries(tx).update(delivery, scope=replace(delivery.scope, origin=""))
    if is_old_gone:  # if it was renamed, a rollback must find the merges under the new name
        for change in await gates.of_lane(tx, lane.id):
            await gates.set_data(
                tx, change, change.data | {"workspace": stored.dump(lane.workspace)}
            )


COMMAND = Command("base", ("!base",), _on_command, "text", "project")
