"""The commands that show how things stand, and those that choose a lane's provider and model."""

from __future__ import annotations

import re
from contextlib import suppress

import anyio

from relay.host import HostError
from router.execution import providers
from router.inbound import iterations
from router.model import grammar
from router.model.notices import (
    Brief,
    Changes,
    Help,
    HostState,
    Listed,
    Misused,
    Overview,
    Switched,
    Unknown,
)
from router.model.records import Lane, TaskState
from router.runtime import env_secrets
from router.runtime.command import Call

_DEFAULT = ("default", "默认")


async def show_help(call: Call) -> None:
    everyday = tuple(command.name for command in call.core.commands if command.everyday)
    others = tuple(command.name for command in call.core.commands if not command.everyday)
    is_bound = call.binding or call.found_lane
    await call.reply(Help("bound" if is_bound else "unbound", everyday, others))


async def status(call: Call) -> None:
    lane, settings = call.lane, call.core.settings
    kept, claude = await _from_host(call)
    async with call.settle() as tx:
        fronts = {task.lane: task for task in await tx.tasks.fronts()}
        front = fronts.pop(lane.id, None)
        is_running = front is not None and front.state is TaskState.RUNNING
        name = front.provider if front and is_running else providers.candidates(settings, lane)[0]
        breaker = await tx.breakers.of(name)
        others = [await tx.lanes.get(other) for other in fronts] if lane.is_chat else []
        doing = [await errands.doing(tx, lane.id) for errands in call.core.errands]
        at_rest = "merged" if lane.merged else "idle"
        overview = Overview(
            lane.project,
            lane.name,
            lane.workspace.workdir,
            lane.session,
            name,
            providers.route(settings, lane, name).model,
            state=front.state if front else next(filter(None, doing), at_rest),
            queued=max(0, await tx.tasks.count(lane.id) - 1),
            outage=breaker.fault.words if breaker.fault and breaker.retry_at > tx.now else "",
            retry_at=breaker.retry_at,
            elsewhere=tuple(
                Listed(other.name, fronts[other.id].state, other.active_at, other.place)
                for other in others
                if other.project == lane.project and not other.is_chat
            ),
            host=settings.project(lane.project).host,
            hosts=tuple(HostState(name, link.status) for name, link in call.core.links.items()),
            kept_bytes=kept,
            claude=claude,
        )
        await tx.outbox.add(call.message.place, overview)


async def _from_host(call: Call) -> tuple[int, str]:
    """The kept bytes and the `claude` command. `status` answers at once, even with no host."""
    kept, claude = 0, "claude"
    with anyio.move_on_after(2), suppress(HostError):
        host = call.core.host_of(call.lane.project, wait=False)
        claude = await host.claude_command()
        kept = await host.kept_bytes(call.lane.workspace)
    return kept, claude


async def diff(call: Call) -> None:
    host = call.core.host_of(call.lane.project)
    await host.open_workspace(call.lane.workspace)
    found = await host.diff(call.lane.workspace)
    await env_secrets.learn(call.core, call.lane.project, call.lane.workspace)
    if found is None:
        await call.reply(Brief("not_git"))
    elif found.files:
        await call.reply(Changes(found.stat, found.patch, found.files_cut))
    else:
        await call.reply(Brief("no_changes"))


async def choose_model(call: Call) -> None:
    model = grammar.name_in(call.argument)
    model += "]" * (model.count("[") - model.count("]"))  # the end of `opus[1m]` is no wrapping
    if not model:
        await _switch(call)
    elif grammar.key(model) in _DEFAULT:
        await _switch(call, model="")
    elif re.fullmatch(r"\w[\w./:@\[\]-]{0,99}", model, re.ASCII):
        await _switch(call, model=model)
    else:
        await call.reply(Misused("model"))


async def choose_provider(call: Call) -> None:
    if not call.argument:
        await _switch(call)
        return
    lane = await iterations.enter(call)
    names = providers.permitted(call.core.settings, lane)
    if name := grammar.pick(call.argument, names):
        await _switch(call, lane, provider=name, model="", last_provider=name)
    elif grammar.key(call.argument) in _DEFAULT:
        await _switch(call, lane, provider="", model="", last_provider="")
    else:
        await call.reply(Unknown("provider", grammar.name_in(call.argument), names))


async def _switch(call: Call, lane: Lane | None = None, **choice: str) -> None:
    if not (choice or call.found_lane):  # a mere look makes no iteration
        await call.reply(Brief("no_iteration"))
        return
    lane, settings = lane or await iterations.enter(call), call.core.settings
    async with call.settle() as tx:
        if choice:
            lane = await tx.lanes.update(lane, **choice)
            for task in await tx.tasks.unfinished(lane.id, 1):
                if task.state in (TaskState.PARKED, TaskState.HELD):
                    await tx.tasks.move(task, TaskState.QUEUED, told=())
        route = providers.route(settings, lane, providers.candidates(settings, lane)[0])
        notice = Switched(route.name, route.model, providers.permitted(settings, lane))
        await tx.outbox.add(call.message.place, notice)
