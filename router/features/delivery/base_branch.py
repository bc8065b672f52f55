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
    number_of,
)
from router.features.delivery.store import Deliveries, Merge
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, IN_FORCE, Stage

MOST_OFFERED = 5


async def branches(app: AppContext, lane: Lane, *, wait: bool = False) -> list[str]:
    """Those that the iteration could land on."""
    survey = await app.host_of(lane.project, wait=wait).project_info(lane.workspace.project)
    return [branch for branch in survey.branches if branch != lane.workspace.branch]


def likeliest(lane: Lane, names: Sequence[str]) -> tuple[str, ...]:
    """The usual trunks first, then those with the latest commits."""
    others = [
        name
        for name in names
        if name != lane.workspace.base and not name.startswith(("iteration/", "worktree-agent-"))
    ]
    others.sort(key=lambda name: name not in ("main", "master", "trunk", "develop"))
    return tuple(others[:MOST_OFFERED])


async def _typed(ctx: MessageContext) -> None:
    if not ctx.message.in_thread:
        await ctx.reply(SimpleReply("thread_only"))
        return
    lane = await enter_lane(ctx)
    if not lane.workspace.branch:
        await ctx.reply(DeliveryNote("in_place"))
        return
    names, typed = await branches(ctx.app, lane), grammar.name_in(ctx.argument)
    if base := grammar.pick(typed, names):
        notice = await _change(ctx.app, lane, base, names)
    elif typed:
        notice = ChooseBase("unknown", lane.id, ctx.app.mask(typed)[:100], likeliest(lane, names))
    else:
        notice = ChooseBase("asked", lane.id, lane.workspace.base, likeliest(lane, names))
    await ctx.reply(notice)


async def pressed(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.find(press.action.ref)
    if lane is None:
        return SimpleReply("too_late")
    try:
        names = await branches(app, lane)
        if not (base := next((n for n in names if number_of(n) == press.action.index), "")):
            return SimpleReply("too_late")
        notice = await _change(app, lane, base, names)
    except HostError as error:
        notice = BaseConflict("failed", lane.workspace.base, str(error))
    async with app.store.transaction() as tx:
        await tx.outbox.add(press.place, notice, press.user)
    return None


async def _change(app: AppContext, lane: Lane, base: str, names: Sequence[str]) -> Notice:
    """Repeating it, as after a crash, changes nothing more."""
    async with app.store.transaction() as tx:
        since = await _start_of_work(tx, lane) if base != lane.workspace.base else ""
        if await _is_landing(tx, lane) or app.worktrees.is_locked(lane.id):
            return DeliveryNote("base_busy")
    async with app.worktrees.lock(lane.id):
        host = app.host_of(lane.project, wait=False)
        done = await host.change_base(lane.workspace, base, since)
        if done.conflict:
            return BaseConflict("conflict", base, done.conflict, done.start)
        async with app.store.transaction() as tx:
            await _record(tx, lane, base, done, is_old_gone=lane.workspace.base not in names)
    return BaseChanged(base, done.commits, done.kept)


async def _is_landing(tx: Transaction, lane: Lane) -> bool:
    stages = {change.stage for change in await gates.of_lane(tx, lane.id)}
    return bool(
        (await Deliveries(tx).of(lane.id)).pending_action or stages - {*ENDED, Stage.OBSERVING}
    )


async def _start_of_work(tx: Transaction, lane: Lane) -> str:
    """Where a merge hides from git which commits are the iteration's own."""
    merges = [change for change in await gates.of_lane(tx, lane.id) if change.stage in IN_FORCE]
    if lane.merged and merges:
        return str(stored.load(Merge, merges[0].data).scope.origin)
    return (await Deliveries(tx).of(lane.id)).scope.origin


async def _record(
    tx: Transaction, lane: Lane, base: str, done: BaseChange, *, is_old_gone: bool
) -> None:
    lane = await set_base(tx, lane, base, merged=lane.merged and not done.commits)
    if done.commits:  # the new base lacks them, so git can tell where they start
        delivery = await Deliveries(tx).of(lane.id)
        await Deliveries(tx).update(delivery, scope=replace(delivery.scope, origin=""))
    for change in await gates.of_lane(tx, lane.id) if is_old_gone else ():
        # If it was renamed, a rollback finds the merge under the new name.
        await gates.set_data(tx, change, change.data | {"workspace": stored.dump(lane.workspace)})


COMMAND = Command("base", ("!base",), _typed, "text", "project")
