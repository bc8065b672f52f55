"""Finds or creates a thread's iteration."""

from __future__ import annotations

import logging
from typing import Literal

from relay.host import HostError
from relay.masking import HIDDEN
from relay.slug import slugify
from router.execution import questions
from router.model import grammar, naming
from router.model.events import IterationBegun, IterationResumed, RequestAccepted
from router.model.notices import BindingReceipt
from router.model.records import Binding, Lane, Thread
from router.runtime import env_secrets
from router.runtime.command import MessageContext
from router.runtime.context import AppContext
from router.store.database import Transaction

log = logging.getLogger(__name__)


async def enter_lane(ctx: MessageContext) -> Lane:
    """The lane that a request here belongs to. A thread's first request makes it."""
    if not ctx.message.in_thread:
        return ctx.lane
    lane = ctx.found_lane or await _adopt_or_create(ctx)
    async with ctx.app.store.transaction() as tx:
        thread = await tx.threads.get(ctx.message.place)
    if not thread.greeted:
        await open_workspace(ctx.app, lane)
        async with ctx.app.store.transaction() as tx:
            await greet(tx, lane, thread.id)
    return lane


async def open_workspace(app: AppContext, lane: Lane) -> None:
    try:
        await app.host_of(lane.project, wait=False).open_workspace(lane.workspace)
    except HostError as error:  # the first run tries again, and holds its task with the reason
        log.warning("no workspace for %s: %s", lane.name, error)


async def greet(tx: Transaction, lane: Lane, thread: int) -> None:
    """Make this the iteration's thread, and post the binding receipt."""
    is_new = lane.state == "active" and not await tx.events.latest(lane.id, [RequestAccepted], 1)
    if before := await tx.threads.find(thread):
        former = await tx.lanes.get(before.lane)
        if former.place == thread:  # or resuming it would take this thread back
            await tx.lanes.update(former, place=None)
    await tx.threads.put(Thread(thread, lane.id, greeted=True))
    await tx.lanes.touch(lane, place=thread, channel=lane.channel)
    where = lane.workspace
    why: Literal["new", "resumed"] = "new" if is_new else "resumed"
    await tx.outbox.add(
        thread, BindingReceipt(why, lane.name, where.workdir, where.branch, where.base)
    )
    if not is_new:
        await tx.events.add(IterationResumed(), lane)
    for task in await tx.tasks.unfinished(lane.id):
        await tx.tasks.update(task, place=thread)
    await questions.show_again(tx, lane, thread)


async def _title(ctx: MessageContext, binding: Binding) -> str:
    """The iteration's title, with secrets masked: its name and branch are made from it."""
    app, message = ctx.app, ctx.message
    async with app.store.transaction() as tx:
        chat = await tx.lanes.get(binding.chat)
        starter = await tx.inbox.original(message.channel, message.place)
    await env_secrets.learn_secrets(app, binding.project, chat.workspace)
    sources = filter(None, (starter.message if starter else None, message))
    title = message.title or message.text.strip()[:40]
    for whole in (source.text.strip() for source in sources):
        if whole.startswith(title):  # it was cut from a message, perhaps in the middle of a secret
            return app.mask(whole)[: len(title)].strip()
    return app.mask(title)


async def _adopt_or_create(ctx: MessageContext) -> Lane:
    app, message, binding = ctx.app, ctx.message, ctx.binding
    assert binding
    title = await _title(ctx, binding)
    async with app.store.transaction() as tx:
        if name := grammar.pick(title, await tx.lanes.names(binding.project)):
            lane = await tx.lanes.named(binding.project, name)
            assert lane
            await tx.threads.put(Thread(message.place, lane.id))
            return lane
    slug = slugify(naming.DATE.sub("", title).replace(HIDDEN, " "))
    info = await app.host_of(binding.project).project_info(binding.path)
    async with app.store.transaction() as tx:
        taken = {*await tx.lanes.names(binding.project), *info.taken, *info.adoptable}
        name = naming.unique(app.settings.local(tx.now).date(), slug, taken)
        project = app.settings.project(binding.project)
        workspace = naming.workspace(binding.path, info, name, project)
        lane = Lane(binding.project, binding.id, message.place, workspace, tx.now, name, title)
        lane = await tx.lanes.put(lane)
        await tx.threads.put(Thread(message.place, lane.id))
        await tx.events.add(IterationBegun(title, name, workspace.base in info.tracking), lane)
    return lane
