"""Attaches a session that was begun elsewhere, and offers to copy in its uncommitted work."""

from __future__ import annotations

import re

from relay.host import HostError
from relay.starting.results import CopiedWork, TerminalSession
from relay.workspace import Workspace
from router.commands.starting import cards
from router.commands.starting.notices import CopyEnded, CopyOffered, SessionMenu
from router.execution.instructions.store import SessionPrompts
from router.execution.turns.store import Turns
from router.inbound import iterations
from router.model import grammar
from router.model.events import SessionBegun
from router.model.messages import Press
from router.model.notices import Attached, Notice, SimpleReply
from router.model.records import Lane, TaskState
from router.runtime import env_secrets
from router.runtime.command import Command, MessageContext
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext
from router.runtime.feature import Button
from router.store.database import Transaction

SESSION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHORT_ID = re.compile(r"[0-9a-f]{8}")  # as the menu shows it
MENU_SIZE = 10


async def _means_attach(ctx: MessageContext) -> bool:
    """Whether the argument is empty or looks like a session id, even a truncated one."""
    return bool(re.fullmatch(r"[0-9a-f]{6}[0-9a-z-]*|", _session_in(ctx)))


async def _on_attach(ctx: MessageContext) -> None:
    if not (typed := _session_in(ctx)):
        sessions = tuple(map(ctx.app.mask, (await _recent(ctx))[:MENU_SIZE]))
        await cards.post(ctx, SessionMenu(cards.number(ctx), sessions))
        return
    if _SHORT_ID.fullmatch(typed):
        matching = [one.id for one in await _recent(ctx) if one.id.startswith(typed)]
        typed = matching[0] if len(matching) == 1 else typed
    if SESSION_ID.fullmatch(typed):
        await _attach(ctx, typed)
    else:
        await ctx.reply(SimpleReply("bad_session_id"))


async def _recent(ctx: MessageContext) -> tuple[TerminalSession, ...]:
    workspace = await _workspace(ctx)
    await env_secrets.learn_secrets(ctx.app, ctx.project, workspace)  # a prompt may quote one
    return await ctx.app.host_of(ctx.project).terminal_sessions(workspace)


async def _workspace(ctx: MessageContext) -> Workspace:
    """The lane's workspace, or else the channel's, so that listing sessions makes no iteration."""
    if ctx.found_lane:
        return ctx.lane.workspace
    assert ctx.binding
    async with ctx.app.store.transaction() as tx:
        return (await tx.lanes.get(ctx.binding.chat)).workspace


async def _attach(ctx: MessageContext, session: str) -> None:
    lane = await iterations.enter_lane(ctx)
    async with ctx.app.store.transaction() as tx:
        is_busy = await _is_busy(tx, lane)
    offer = None if is_busy else await _offer_to_copy(ctx.app, lane, session)
    async with ctx.mark_handled() as tx:
        if is_busy or await _is_busy(tx, lane):
            await tx.outbox.add(ctx.message.place, SimpleReply("busy"))
            return
        fresh = {"session_began": tx.now, "session_used": tx.now, "unreported_reset": None}
        await tx.lanes.touch(lane, session=session, cut=None, handoff="", **fresh)
        await SessionPrompts(tx).delete(lane.id)
        await tx.events.add(SessionBegun(session, "attached"), lane)
        await tx.outbox.add(ctx.message.place, Attached(session))
        if offer:
            await tx.outbox.add(ctx.message.place, offer)


async def _offer_to_copy(app: AppContext, lane: Lane, session: str) -> Notice | None:
    if not lane.workspace.branch:
        return None
    try:
        host = app.host_of(lane.project, wait=False)
        work = await host.uncommitted_work(lane.workspace, session)
    except HostError as error:  # the session is of use without its files
        return CopyEnded("unread", detail=str(error))
    return CopyOffered(work) if work else None


async def _on_copy(ctx: MessageContext) -> None:
    app, lane = ctx.app, ctx.lane
    async with app.store.transaction() as tx:
        is_busy = await _is_busy(tx, lane) or await Turns(tx).is_restoring(lane.id)
    if not lane.workspace.branch:
        await ctx.reply(CopyEnded("in_place"))
    elif is_busy:
        await ctx.reply(CopyEnded("busy"))
    elif not lane.session:
        await ctx.reply(CopyEnded("nothing"))
    else:
        async with app.worktrees.lock(lane.id):
            copied = await app.host_of(lane.project).copy_work(lane.workspace, lane.session)
        await ctx.reply(_report(copied))


def _report(copied: CopiedWork) -> CopyEnded:
    if copied.conflicts:
        return CopyEnded("conflict", files=copied.conflicts, branch=copied.branch)
    if not (copied.count or copied.left_out):
        return CopyEnded("nothing")
    return CopyEnded("copied", copied.count, copied.left_out, copied.branch)


async def _is_busy(tx: Transaction, lane: Lane) -> bool:
    front = await tx.tasks.unfinished(lane.id, 1)
    return any(task.state is TaskState.RUNNING or task.sent for task in front)


async def _on_pick(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        menu = await cards.pressed(tx, press)
        if not (isinstance(menu, SessionMenu) and press.action in menu.actions):
            return SimpleReply("too_late")
        await run_command(tx, press, f"resume:{menu.sessions[press.action.index].id}")
    return None


def _session_in(ctx: MessageContext) -> str:
    return grammar.fold(grammar.clean_name(ctx.argument))


ATTACH = Command("attach", ("resume:",), _on_attach, "name", "project", _means_attach)
COPY = Command("copy_work", ("!copy",), _on_copy, needs="iteration")
BUTTONS: dict[str, Button] = {"attach_session": _on_pick}
