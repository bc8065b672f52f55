"""Lists iterations, and resumes one by its name."""

from __future__ import annotations

from dataclasses import replace

from router.inbound import iterations, requests
from router.model import grammar, naming
from router.model.messages import Press
from router.model.notices import (
    IterationChoice,
    IterationList,
    IterationRow,
    Notice,
    OpenThread,
    ResumeAnnounced,
    SimpleReply,
    Unknown,
)
from router.model.records import Lane
from router.runtime.command import MessageContext
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext

MOST_IN_MENU = 25


async def list_iterations(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        doing = {task.lane: task.state.value for task in await tx.tasks.queue_heads()}
        lanes = await tx.lanes.iterations(ctx.project)
        rows = tuple(
            IterationRow(
                lane.name, doing.get(lane.id, lane.display_state), lane.active_at, lane.place
            )
            for lane in lanes
        )
        # In a thread, resuming would take that thread away from its own iteration.
        latest = [] if ctx.message.in_thread else lanes[:MOST_IN_MENU]
        offered = tuple(IterationChoice(lane.id, lane.name) for lane in latest)
        notice = IterationList(ctx.project, rows, offered) if rows else SimpleReply("no_iterations")
        await tx.outbox.add(ctx.message.place, notice)


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        lane, binding = await tx.lanes.find(press.action.ref), await tx.bindings.find(press.place)
        if not (lane and binding and binding.project == lane.project):
            return SimpleReply("too_late")
        await run_command(tx, press, f"resume {lane.name}")
    return None


async def suggest(app: AppContext, channel: int) -> list[str]:
    async with app.store.transaction() as tx:
        binding = await tx.bindings.find(channel)
        return [lane.name for lane in await tx.lanes.iterations(binding.project)] if binding else []


async def means_resume(ctx: MessageContext) -> bool:
    """Whether it is the command. `继续` is also an everyday word, above all in an iteration."""
    if not (ctx.binding or ctx.found_lane):
        return False
    name = grammar.fold(grammar.clean_name(grammar.first_line(ctx.argument)[0]))
    if ctx.message.origin == "slash" or naming.FULL_NAME.fullmatch(name):
        return True
    if ctx.message.in_thread and ctx.found_lane and not naming.DATE.match(name):
        return False
    return bool(naming.matching(name, await _candidates(ctx)))


async def resume(ctx: MessageContext) -> None:
    message = ctx.message
    line, request = grammar.first_line(ctx.argument)
    has_request = bool(request) or message.has_files_or_forwards
    name, lanes = grammar.clean_name(line), await _candidates(ctx)
    match naming.matching(name, lanes):
        case []:
            close = grammar.nearest(name, (lane.name for lane in lanes))
            await ctx.reply(Unknown("iteration", name, close, has_request))
        case [lane] if not message.in_thread:
            # The same command, made unambiguous, is handled again inside the thread.
            carried = replace(message, text=f"resume {lane.name}\n{request}", mention="")
            if message.origin == "button":
                await ctx.reply(ResumeAnnounced(lane.name, carried, lane.place))
            else:
                await ctx.reply(OpenThread(carried, lane.name, lane.place))
        case [lane]:
            await _resume_here(ctx, lane, request if has_request else None)
        case several:
            names = tuple(lane.name for lane in several)
            await ctx.reply(Unknown("ambiguous", name, names, has_request))


async def _resume_here(ctx: MessageContext, lane: Lane, request: str | None) -> None:
    await iterations.open_workspace(ctx.app, lane)
    transaction = ctx.mark_handled() if request is None else ctx.app.store.transaction()
    async with transaction as tx:
        await iterations.greet(tx, replace(lane, channel=ctx.message.channel), ctx.message.place)
    if request is not None:
        await requests.accept(replace(ctx, found_lane=lane), request, "send")


async def _candidates(ctx: MessageContext) -> list[Lane]:
    projects = {ctx.project, ctx.binding.project if ctx.binding else ctx.project}
    async with ctx.app.store.transaction() as tx:
        return [lane for name in sorted(projects) for lane in await tx.lanes.iterations(name)]
