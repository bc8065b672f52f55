"""`!stash`: moves aside the user's uncommitted files that stopped a merge, sync or rollback.

`!unstash` puts them back.
"""

from __future__ import annotations

from relay.host import HostError
from router.api import Action, Command, Lane, MessageContext, Transaction
from router.features.delivery.notices import Stashed, StashPutBack
from router.features.delivery.upstream import fast_forward
from router.features.delivery.upstream import handler as sync
from router.features.delivery.upstream.notices import SYNC
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, Change, Stage


async def _on_stash(ctx: MessageContext) -> None:
    lane, workspace = ctx.lane, ctx.lane.workspace
    repo = ctx.app.host_of(lane.project, wait=False).repo
    async with ctx.app.store.transaction() as tx:
        change = await _blocked(tx, lane)
    try:
        if paths := await fast_forward.shown_in_the_way(ctx.app, lane):
            retry = SYNC
        elif change:
            paths, retry = _in_the_way(change), _retry(lane, change)
        else:
            await ctx.reply(Stashed("nothing"))
            return
        files = await repo.stash(workspace.project, workspace.base, paths, _message(lane))
    except HostError as error:
        await ctx.reply(Stashed("failed", str(error)))
        return
    await ctx.reply(Stashed("done" if files else "gone", "\n".join(files), retry))


async def _on_unstash(ctx: MessageContext) -> None:
    lane, workspace = ctx.lane, ctx.lane.workspace
    async with ctx.app.store.transaction() as tx:
        stages = {change.stage for change in await gates.of_lane(tx, lane.id)}
        synced = await gates.latest(tx, sync.KIND, sync.title(lane))
    if (stages | {synced.stage} if synced else stages) - {*ENDED, Stage.OBSERVING, Stage.STUCK}:
        await ctx.reply(StashPutBack("busy"))
        return
    try:
        repo = ctx.app.host_of(lane.project, wait=False).repo
        result = await repo.unstash(workspace.project, workspace.base, _message(lane))
    except HostError as error:
        await ctx.reply(StashPutBack("failed", str(error)))
        return
    await ctx.reply(StashPutBack(result.outcome, "\n".join(result.files)))


def _message(lane: Lane) -> str:
    return f"Set aside for {lane.name}"


async def _blocked(tx: Transaction, lane: Lane) -> Change | None:
    """The lane's latest merge, rollback or sync, among those that files have stopped."""
    own = await gates.of_lane(tx, lane.id)
    stuck = [change for change in own if change.stage is Stage.STUCK]
    synced = await gates.latest(tx, sync.KIND, sync.title(lane))
    blocked = [change for change in (*own[:1], *stuck, synced) if change and _in_the_way(change)]
    return max(blocked, key=lambda change: change.id, default=None)


def _in_the_way(change: Change) -> tuple[str, ...]:
    """The files that the user was shown."""
    finding = change.undo_error if change.stage is Stage.STUCK else None
    if change.stage is Stage.FAILED:
        finding = change.checks[-1].finding
    return tuple(finding.detail.split("\n")) if finding and finding.why == "in_the_way" else ()


def _retry(lane: Lane, change: Change) -> Action:
    if change.stage is Stage.STUCK:
        return Action("undo_merge", lane.id, change.id)
    return SYNC if change.kind == sync.KIND else Action.for_command("finish")


COMMANDS = (
    Command("stash", ("!stash",), _on_stash, needs="iteration"),
    Command("unstash", ("!unstash",), _on_unstash, needs="iteration"),
)
