"""Binds a channel to a project."""

from __future__ import annotations

import re
from datetime import datetime

from relay.host import HostError
from router.commands import relocation
from router.model import grammar, naming
from router.model.events import ProjectBound
from router.model.notices import Bound, Unknown
from router.model.records import Binding, Lane
from router.runtime.command import Call
from router.runtime.context import Core


async def known(core: Core) -> dict[str, str]:
    """Every project that may be bound, with its path unless only its host knows that."""
    named = {n: str(p.path or "") for n, p in core.settings.projects.items() if p.path or p.host}
    return await core.host.projects() | named


async def suggest(core: Core, _channel: int) -> list[str]:
    return sorted(await known(core))


async def means_bind(call: Call) -> bool:
    """`绑定项目 shpo` is a slip, but `绑定项目的逻辑有bug` is a request."""
    name = grammar.name_in(call.argument)
    set_apart = call.argument[:1].isspace() or name.isascii()
    if call.message.origin == "slash" or (set_apart and not re.search(r"\s", name)):
        return True
    return grammar.pick(name, await known(call.core)) is not None


async def bind(call: Call) -> None:
    core, channel = call.core, call.message.channel
    projects = await known(core)
    if (name := grammar.pick(call.argument, projects)) is None:
        typed = grammar.name_in(call.argument)
        await call.reply(Unknown("project", typed, grammar.nearest(typed, projects)))
        return
    host = core.host_of(name, wait=False)  # or every thread of the channel would wait behind this
    if not (path := projects[name] or (await host.projects()).get(name)):
        where = core.settings.project(name).host
        raise HostError(f"{where} has no {name}. Check `project_roots` in its worker's config.")
    survey = await host.survey(path)
    moved = await relocation.stranded(call, host, name, path, survey)
    async with call.settle() as tx:
        for lane in moved:
            await relocation.repoint(tx, lane, name, path, survey)
        if not (call.binding and (call.binding.project, call.binding.path) == (name, path)):
            chat = Lane(name, channel, channel, naming.chat_workspace(path, survey), tx.now)
            await tx.bindings.put(Binding(channel, name, path, (await tx.lanes.put(chat)).id))
        adopted = sorted(set(survey.adoptable) - await tx.lanes.names(name))
        for old in adopted:
            workspace = naming.workspace(path, survey, old, core.settings.project(name))
            began = min(_date_of(old, core) or tx.now, tx.now)
            await tx.lanes.put(Lane(name, channel, None, workspace, began, old, state="archived"))
        await tx.events.add(ProjectBound(path, name, str(channel)))
        await tx.outbox.add(call.message.place, Bound(name, path, len(adopted), len(moved)))


def _date_of(name: str, core: Core) -> float | None:
    zone = core.settings.local(core.clock.now()).tzinfo
    try:
        return datetime.fromisoformat(name[:10]).replace(tzinfo=zone).timestamp()
    except ValueError:
        return None
