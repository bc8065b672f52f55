"""`!fork`: a second iteration with the same files and the same conversation.

The new iteration is stored first, archived, so that a restart continues with the same name and
worktree. It becomes active, and is announced, in the transaction that marks the command handled.
"""

from __future__ import annotations

from dataclasses import replace

from relay.masking import HIDDEN
from relay.slug import slugify
from router.commands.branching.notices import ForkRefused
from router.execution.instructions.store import SessionPrompts
from router.execution.turns.store import Turns
from router.model import naming
from router.model.events import IterationBegun
from router.model.notices import ForkAnnounced
from router.model.records import ForkOrigin, Lane, SessionCut
from router.runtime import env_secrets
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.lanes import Closing, Closings
from router.store.signals import NEVER

MAX_TITLE = 80  # characters
MAX_LEFT_OUT = 20  # files that are named


async def on_command(ctx: MessageContext) -> None:
    app = ctx.app
    async with app.store.transaction() as tx:
        is_busy = bool(await tx.tasks.count(ctx.lane.id))
    if is_busy or not ctx.lane.workspace.branch:
        await ctx.reply(ForkRefused("busy" if ctx.lane.workspace.branch else "in_place"))
        return
    await _wait_for_undo(app, ctx.lane.id)
    async with app.worktrees.lock(ctx.lane.id):  # so that no run changes what is being copied
        fork = await _reserve(ctx)
        async with app.worktrees.lock(fork.id):
            left_out = await _copy_files(app, ctx.lane, fork)
            cut = await _end_of_conversation(app, ctx.lane.id)
            async with ctx.mark_handled() as tx:
                await _activate(tx, fork, cut)
                await tx.outbox.add(fork.channel, _announcement(ctx, fork, left_out))


async def _wait_for_undo(app: AppContext, lane: int) -> None:
    async def is_over() -> bool:
        async with app.store.transaction() as tx:
            return not await Turns(tx).is_restoring(lane)

    await app.store.changed.until(is_over, NEVER)


async def _reserve(ctx: MessageContext) -> Lane:
    """Store the new iteration, unless an earlier try at this command has."""
    app, source, command = ctx.app, ctx.lane, ctx.inbox_message.id
    async with app.store.transaction() as tx:
        for lane in await tx.lanes.forks(source.project):
            is_ours = lane.forked_from and lane.forked_from.pending_command == command
            if is_ours and lane.state == "archived" and not await tx.tasks.latest(lane.id):
                return lane
    await env_secrets.learn_secrets(app, source.project, source.workspace)
    title = " ".join(app.mask(ctx.argument).split())[:MAX_TITLE]
    undated = naming.DATE.sub("", title or source.name)
    slug = slugify(undated.replace(HIDDEN, " "))
    info = await app.host_of(source.project).project_info(source.workspace.project)
    async with app.store.transaction() as tx:
        taken = {*await tx.lanes.names(source.project), *info.taken, *info.adoptable}
        name = naming.unique(app.settings.local(tx.now).date(), slug, taken)
        earlier = source.forked_from.worktrees if source.forked_from else ()
        origin = ForkOrigin(source.id, (*earlier, source.workspace.root), pending_command=command)
        workspace = naming.worktree(source.workspace.project, info, name, source.workspace.base)
        workspace = replace(workspace, files=source.workspace.files)  # the conversation names them
        fork = Lane(source.project, ctx.message.channel, None, workspace, tx.now, name, title)
        fork = await tx.lanes.put(replace(fork, state="archived", forked_from=origin))
        await Closings(tx).put(Closing(fork.id))  # in case the command is never completed
        return fork


async def _copy_files(app: AppContext, source: Lane, fork: Lane) -> tuple[str, ...]:
    """Give the fork the source's commits and files. Returns those that were left out."""
    host = app.host_of(source.project)
    await host.open_workspace(source.workspace)
    checkpoint = await host.repo.checkpoint(source.workspace, f"fork-{fork.id}")
    await host.open_workspace(fork.workspace, app.settings.project(source.project).env_files)
    await host.repo.restore(fork.workspace, checkpoint)
    await host.inherit_copied_work(fork.workspace, source.workspace.iteration)
    return checkpoint.left_out


async def _end_of_conversation(app: AppContext, lane_id: int) -> SessionCut | None:
    """Where the lane's conversation stands now, so that its later turns stay out of the fork."""
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(lane_id)
    if lane.cut or not lane.session:
        return lane.cut
    points = await app.host_of(lane.project).session_points(lane.session, "")
    return SessionCut(lane.session, points.end) if points.end else None


async def _activate(tx: Transaction, fork: Lane, cut: SessionCut | None) -> None:
    assert fork.forked_from
    source = await tx.lanes.get(fork.forked_from.lane)
    await tx.events.add(IterationBegun(fork.title, fork.name), fork)
    [begun] = await tx.events.latest(fork.id, [IterationBegun], 1)
    if prompt := await SessionPrompts(tx).find(source.id):  # the provider has cached it
        await SessionPrompts(tx).put(replace(prompt, id=fork.id))
    await tx.lanes.touch(
        fork,
        forked_from=replace(fork.forked_from, before_event=begun.id, pending_command=0),
        session=cut.session if cut else None,
        cut=cut,
        session_began=tx.now,
        session_used=tx.now,
        handoff=source.handoff,
        provider=source.provider,
        model=source.model,
        last_provider=source.last_provider,
    )


def _announcement(ctx: MessageContext, fork: Lane, left_out: tuple[str, ...]) -> ForkAnnounced:
    resume = replace(ctx.message, text=f"resume {fork.name}", mention="", quotes=())
    title = fork.title or fork.name
    return ForkAnnounced(fork.name, ctx.lane.name, title, resume, left_out[:MAX_LEFT_OUT])
