"""The commands `status`, `!model` and `!provider`."""

from __future__ import annotations

import re
from contextlib import suppress

import anyio

from relay.host import HostError
from router.commands.agenda.query import read_agenda
from router.execution.providers import selection
from router.inbound import iterations
from router.model import grammar
from router.model.agenda import Agenda
from router.model.notices import (
    HostState,
    IterationRow,
    Misused,
    Overview,
    SimpleReply,
    Switched,
    Unknown,
)
from router.model.records import Lane, TaskState
from router.runtime.command import MessageContext

_DEFAULT = ("default", "默认")


async def status(ctx: MessageContext) -> None:
    lane, settings = ctx.lane, ctx.app.settings
    kept, claude = await _from_host(ctx)
    async with ctx.mark_handled() as tx:
        agenda = await read_agenda(ctx.app, tx)
        front = next(iter(await tx.tasks.unfinished(lane.id, 1)), None)
        is_running = front is not None and front.state is TaskState.RUNNING
        name = (
            front.provider
            if front and is_running
            else selection.candidate_providers(settings, lane)[0]
        )
        breaker = await tx.breakers.of(name)
        state = front.state if front else agenda.state_of(lane.id) or _idle_state(agenda, lane)
        waits = (row.kind for row in agenda.waiting if row.lane == lane.id and row.kind != state)
        overview = Overview(
            lane.project,
            lane.name,
            lane.workspace.workdir,
            None if lane.forked_from and lane.cut else lane.session,  # still the original's
            name,
            selection.provider_route(settings, lane, name).model,
            state=state,
            queued=max(0, await tx.tasks.count(lane.id) - 1),
            outage=breaker.fault.message if breaker.fault and breaker.retry_at > tx.now else "",
            retry_at=breaker.retry_at,
            elsewhere=_iterations_in(agenda, lane.project) if lane.is_chat else (),
            waits=tuple(dict.fromkeys(waits)),
            host=settings.project(lane.project).host,
            hosts=tuple(HostState(name, link.status) for name, link in ctx.app.links.items()),
            kept_bytes=kept,
            claude=claude,
        )
        await tx.outbox.add(ctx.message.place, overview)
        for section in ctx.app.status_sections:
            if notice := await section(tx, lane.id):
                await tx.outbox.add(ctx.message.place, notice)


def _idle_state(agenda: Agenda, lane: Lane) -> str:
    """The state of a lane with nothing of its own to do. A channel shows its project's."""
    if lane.is_chat and any(row.project == lane.project for row in agenda.waiting):
        return "has_waiting"
    if lane.is_chat and any(row.project == lane.project for row in agenda.working):
        return "active"
    return "merged" if lane.merged else "idle"


def _iterations_in(agenda: Agenda, project: str) -> tuple[IterationRow, ...]:
    return tuple(
        IterationRow(row.name, row.kind, row.since, row.place)
        for row in (*agenda.waiting, *agenda.working)
        if row.project == project and row.name
    )


async def _from_host(ctx: MessageContext) -> tuple[int, str]:
    """The kept bytes and the `claude` command. `status` answers at once, even with no host."""
    kept, claude = 0, "claude"
    with anyio.move_on_after(2), suppress(HostError):
        host = ctx.app.host_of(ctx.lane.project, wait=False)
        claude = await host.claude_command()
        kept = await host.kept_bytes(ctx.lane.workspace)
    return kept, claude


async def choose_model(ctx: MessageContext) -> None:
    model = grammar.clean_name(ctx.argument)
    # Put back the end of `opus[1m]`, which was stripped as a bracket.
    model += "]" * (model.count("[") - model.count("]"))
    if not model:
        await _switch(ctx)
    elif grammar.key(model) in _DEFAULT:
        await _switch(ctx, model="")
    elif re.fullmatch(r"\w[\w./:@\[\]-]{0,99}", model, re.ASCII):
        await _switch(ctx, model=model)
    else:
        await ctx.reply(Misused("model"))


async def choose_provider(ctx: MessageContext) -> None:
    if not ctx.argument:
        await _switch(ctx)
        return
    lane = await iterations.enter_lane(ctx)
    names = selection.permitted(ctx.app.settings, lane)
    if name := grammar.pick(ctx.argument, names):
        await _switch(ctx, lane, provider=name, model="", last_provider=name)
    elif grammar.key(ctx.argument) in _DEFAULT:
        await _switch(ctx, lane, provider="", model="", last_provider="")
    else:
        await ctx.reply(Unknown("provider", grammar.clean_name(ctx.argument), names))


async def _switch(ctx: MessageContext, lane: Lane | None = None, **choice: str) -> None:
    if not (choice or ctx.found_lane):  # only showing the choice creates no iteration
        await ctx.reply(SimpleReply("no_iteration"))
        return
    lane, settings = lane or await iterations.enter_lane(ctx), ctx.app.settings
    async with ctx.mark_handled() as tx:
        if choice:
            lane = await tx.lanes.update(lane, **choice)
            for task in await tx.tasks.unfinished(lane.id, 1):
                if task.state in (TaskState.PARKED, TaskState.HELD):
                    await tx.tasks.move(task, TaskState.QUEUED, reported_outages=())
        route = selection.provider_route(
            settings, lane, selection.candidate_providers(settings, lane)[0]
        )
        notice = Switched(route.name, route.model, selection.permitted(settings, lane))
        await tx.outbox.add(ctx.message.place, notice)
