"""Lists old work and takes it up again: an iteration by its name, or a session by its id."""

from __future__ import annotations

import re
from dataclasses import replace

from router.inbound import iterations, requests
from router.model import grammar, naming
from router.model.events import SessionBegun
from router.model.notices import Attached, Brief, IterationList, Listed, OpenThread, Unknown
from router.model.records import Lane, TaskState
from router.runtime.command import Call
from router.runtime.context import Core

SESSION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


async def list_iterations(call: Call) -> None:
    async with call.settle() as tx:
        doing = {task.lane: task.state.value for task in await tx.tasks.fronts()}
        rows = tuple(
            Listed(lane.name, doing.get(lane.id, lane.standing), lane.active_at, lane.place)
            for lane in await tx.lanes.iterations(call.project)
        )
        notice = IterationList(call.project, rows) if rows else Brief("no_iterations")
        await tx.outbox.add(call.message.place, notice)


async def suggest(core: Core, channel: int) -> list[str]:
    async with core.store.transaction() as tx:
        binding = await tx.bindings.find(channel)
        return [lane.name for lane in await tx.lanes.iterations(binding.project)] if binding else []


async def means_resume(call: Call) -> bool:
    """`继续` is also an everyday word, above all inside an iteration."""
    if not (call.binding or call.found_lane):
        return False
    name = grammar.fold(grammar.name_in(grammar.first_line(call.argument)[0]))
    if call.message.origin == "slash" or naming.FULL_NAME.fullmatch(name):
        return True
    if call.message.in_thread and call.found_lane and not naming.DATE.match(name):
        return False
    return bool(naming.matching(name, await _candidates(call)))


async def resume(call: Call) -> None:
    message = call.message
    line, request = grammar.first_line(call.argument)
    has_request = bool(request) or message.has_enclosures
    name, lanes = grammar.name_in(line), await _candidates(call)
    match naming.matching(name, lanes):
        case []:
            close = grammar.nearest(name, (lane.name for lane in lanes))
            await call.reply(Unknown("iteration", name, close, has_request))
        case [lane] if not message.in_thread:
            # The same command, made unambiguous, is handled again inside the thread.
            text = f"resume {lane.name}\n{request}"
            errand = OpenThread(replace(message, text=text, mention=""), lane.name, lane.place)
            await call.reply(errand)
        case [lane]:
            await _take_up(call, lane, request if has_request else None)
        case several:
            names = tuple(lane.name for lane in several)
            await call.reply(Unknown("ambiguous", name, names, has_request))


async def _take_up(call: Call, lane: Lane, request: str | None) -> None:
    await iterations.open_workspace(call, lane)
    transaction = call.settle() if request is None else call.core.store.transaction()
    async with transaction as tx:
        await iterations.greet(tx, replace(lane, channel=call.message.channel), call.message.place)
    if request is not None:
        await requests.accept(replace(call, found_lane=lane), request, "send")


async def _candidates(call: Call) -> list[Lane]:
    projects = {call.project, call.binding.project if call.binding else call.project}
    async with call.core.store.transaction() as tx:
        return [lane for name in sorted(projects) for lane in await tx.lanes.iterations(name)]


async def means_attach(call: Call) -> bool:
    """Also for an id that was cut short, whose sender should hear so."""
    return bool(re.fullmatch(r"[0-9a-f]{6}[0-9a-z-]*|", _session_in(call)))


async def attach(call: Call) -> None:
    if not SESSION_ID.fullmatch(session := _session_in(call)):
        await call.reply(Brief("bad_session_id"))
        return
    lane = await iterations.enter(call)
    async with call.settle() as tx:
        if any(
            t.state is TaskState.RUNNING or t.sent for t in await tx.tasks.unfinished(lane.id, 1)
        ):
            await tx.outbox.add(call.message.place, Brief("busy"))
            return
        fresh = {"session_began": tx.now, "session_used": tx.now, "untold_reset": None}
        await tx.lanes.touch(lane, session=session, cut=None, handoff="", **fresh)
        await tx.events.add(SessionBegun(session, "attached"), lane)
        await tx.outbox.add(call.message.place, Attached(session))


def _session_in(call: Call) -> str:
    return grammar.fold(grammar.name_in(call.argument))
