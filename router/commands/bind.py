"""Binds a channel to a project."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath

from relay.host import HostError
from router.commands import relocation
from router.commands.ready import offers
from router.commands.ready.store import SettingsOffer
from router.commands.starting import cards, parsing
from router.model import grammar, naming
from router.model.events import ProjectBound
from router.model.notices import Bound, Notice, Unknown
from router.model.records import Binding, Lane
from router.model.settings import PACKAGE_SEPARATOR
from router.runtime.command import MessageContext
from router.runtime.context import AppContext


async def known_projects(app: AppContext) -> dict[str, str]:
    """Every project that may be bound, with its path unless only its host knows that."""
    named = {
        name: str(project.path or "")
        for name, project in app.settings.projects.items()
        if project.path or (project.host and PACKAGE_SEPARATOR not in name)
    }
    return await app.host.projects() | named


async def suggest(app: AppContext, _channel: int) -> list[str]:
    return sorted(await known_projects(app))


async def means_bind(ctx: MessageContext) -> bool:
    """Whether it is the command: `绑定项目 shpo` is, but `绑定项目的逻辑有bug` is a request."""
    name = grammar.clean_name(ctx.argument)
    set_apart = ctx.argument[:1].isspace() or name.isascii()
    if ctx.message.origin == "slash" or (set_apart and not re.search(r"\s", name)):
        return True
    return grammar.pick(name, await known_projects(ctx.app)) is not None


async def bind(ctx: MessageContext) -> None:
    app, typed = ctx.app, grammar.clean_name(ctx.argument)
    projects = await known_projects(app)
    if name := grammar.pick(ctx.argument, projects):
        await bind_to(ctx, name, await _path_of(app, name, projects))
    elif package := await _find_package(app, typed, projects):
        await bind_to(ctx, *package)
    else:
        card = cards.number(ctx) if not typed or parsing.is_safe_name(typed) else 0
        await cards.post(
            ctx, Unknown("project", typed, grammar.nearest(typed, projects), card=card)
        )


async def _path_of(app: AppContext, name: str, projects: dict[str, str]) -> str:
    host = app.host_of(name, wait=False)  # or every thread of the channel would wait behind this
    if not (path := projects[name] or (await host.projects()).get(name)):
        where = app.settings.project(name).host
        raise HostError(f"{where} has no {name}. Check `project_roots` in its worker's config.")
    return path


async def _find_package(
    app: AppContext, typed: str, projects: dict[str, str]
) -> tuple[str, str] | None:
    """The name and path of a directory inside a project, typed as `mono/packages/web`."""
    first, *folders = re.split(rf"[/{PACKAGE_SEPARATOR}]", typed.rstrip("/"))
    if (parent := grammar.pick(first, projects)) is None:
        return None
    top = await _path_of(app, parent, projects)
    if not (path := await app.host_of(parent, wait=False).find_package(top, tuple(folders))):
        return None
    inside = PurePosixPath(path).relative_to(top).parts
    named = (name for name, known in projects.items() if known == path)
    return next(named, PACKAGE_SEPARATOR.join((parent, *inside))), path


async def bind_to(ctx: MessageContext, name: str, path: str, news: Sequence[Notice] = ()) -> None:
    """Bind the message's channel to this project. `news` is posted before the receipt."""
    app, channel = ctx.app, ctx.message.channel
    host = app.host_of(name, wait=False)
    info = await host.project_info(path)
    moved = await relocation.stranded(ctx, host, name, path, info)
    suggested = await offers.suggest(app, name, path)
    offered = [await offer(app, name, path) for offer in app.binding_offers]
    async with ctx.mark_handled() as tx:
        for lane in moved:
            await relocation.repoint(tx, lane, name, path, info)
        if not (ctx.binding and (ctx.binding.project, ctx.binding.path) == (name, path)):
            chat = Lane(name, channel, channel, naming.chat_workspace(path, info), tx.now)
            await tx.bindings.put(Binding(channel, name, path, (await tx.lanes.put(chat)).id))
        adopted = sorted(set(info.adoptable) - await tx.lanes.names(name))
        for old in adopted:
            workspace = naming.workspace(path, info, old, app.settings.project(name))
            began = min(_date_of(old, app) or tx.now, tx.now)
            await tx.lanes.put(Lane(name, channel, None, workspace, began, old, state="archived"))
        await tx.events.add(ProjectBound(path, name, str(channel)))
        for notice in (*news, Bound(name, path, len(adopted), len(moved))):
            await tx.outbox.add(ctx.message.place, notice)
        await offers.show_at_binding(tx, SettingsOffer(name, path, ctx.message.place), suggested)
        for notice in filter(None, offered):
            await tx.outbox.add(ctx.message.place, notice)


def _date_of(name: str, app: AppContext) -> float | None:
    zone = app.settings.local(app.clock.now()).tzinfo
    try:
        return datetime.fromisoformat(name[:10]).replace(tzinfo=zone).timestamp()
    except ValueError:
        return None
