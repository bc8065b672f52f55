"""Tracks which other machines are online, parks their tasks, and releases their finished runs."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import anyio

from relay.host import HostAwayError, Link
from router.execution.remote.store import RemoteRuns
from router.model.events import HostChanged, RequestDelayed
from router.model.notices import HostAway, HostSecretWrong, SimpleReply
from router.model.records import Task, TaskState
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.database import Transaction
from router.store.signals import NEVER, KeyedWorkerPool

STUCK_AFTER = 3  # seconds; a message that needs no host has been handled by then


def _offline_notice(app: AppContext, host: str) -> HostAway | HostSecretWrong:
    return HostSecretWrong(host) if app.links[host].status == "wrong_secret" else HostAway(host)


async def park(app: AppContext, tx: Transaction, task: Task) -> None:
    """Park a task until its host is back online, and tell the user."""
    if task.state in (TaskState.QUEUED, TaskState.RUNNING):
        host = app.settings.project((await tx.lanes.get(task.lane)).project).host
        is_told = any(other.user == task.user for other in await _parked_for(app, tx, host))
        await tx.events.add(RequestDelayed("", "host", host), task)
        await tx.tasks.move(task, TaskState.PARKED, wake_at=None)
        await tx.outbox.add(task.place, _offline_notice(app, host), None if is_told else task.user)


async def _parked_for(app: AppContext, tx: Transaction, host: str) -> list[Task]:
    return [
        task
        for task in await tx.tasks.in_state(TaskState.PARKED)
        if not task.wake_at
        and app.settings.project((await tx.lanes.get(task.lane)).project).host == host
    ]


async def unpark(tx: Transaction, task: Task, link: Link | None) -> Task:
    """Requeue a task whose host is back. No link means that its project is local again."""
    if task.state is not TaskState.PARKED or task.wake_at or (link and link.state != "here"):
        return task
    await tx.outbox.add(task.place, SimpleReply("host_back"))
    return await tx.tasks.move(task, TaskState.QUEUED)


async def _watch(app: AppContext) -> None:
    """Log each change in a host's status as an event."""

    async def record(name: str, _state: str) -> None:
        status = app.links[name].status
        async with app.store.transaction() as tx:
            await tx.events.add(HostChanged(status, name))
            if status == "wrong_secret":
                await _tell_parked(app, tx, name)

    async with anyio.create_task_group() as watches:
        for name, link in app.links.items():
            watches.start_soon(link.watch, partial(record, name))


async def _tell_parked(app: AppContext, tx: Transaction, host: str) -> None:
    """Tell the tasks that wait for this host that its secret is wrong, so waiting is useless."""
    pinged: set[int] = set()
    for task in await _parked_for(app, tx, host):
        user = None if task.user in pinged else task.user
        await tx.outbox.add(task.place, HostSecretWrong(host), user)
        pinged.add(task.user)


async def _release(app: AppContext) -> None:
    """End and forget the runs that no longer matter, such as those of stopped tasks."""

    async def due() -> list[tuple[str, str]]:
        found = []
        async with app.store.transaction() as tx:
            for remote_run in await RemoteRuns(tx).all():
                task = await tx.tasks.get(remote_run.task)
                link = app.link_of(project := (await tx.lanes.get(task.lane)).project)
                if (
                    link
                    and link.state != "away"
                    and (remote_run.is_released or task.state.finished)
                ):
                    found.append((remote_run.id, project))
        return found

    async def work(key: tuple[str, str]) -> None:
        run, project = key
        link = app.link_of(project)
        assert link
        with suppress(HostAwayError):
            await link.release(run)
            async with app.store.transaction() as tx:
                await RemoteRuns(tx).delete(run)

    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def _explain_waits(app: AppContext) -> None:
    """Tell the sender of a message that is waiting for an offline host.

    A thread's first request, an attachment and `!diff` need the host before any task exists.
    """
    explain_at: dict[int, float] = {}
    explained: dict[int, str] = {}  # the host's status, as each message's sender last heard it

    async def step() -> float:
        nonlocal explain_at
        if all(link.state != "away" for link in app.links.values()):
            return NEVER
        async with app.store.transaction() as tx:
            explain_at = {n: explain_at.get(n, tx.now + STUCK_AFTER) for n in await tx.inbox.due()}
            for inbox_id in [n for n, when in explain_at.items() if when <= tx.now]:
                stored = await tx.inbox.get(inbox_id)
                thread = await tx.threads.find(stored.place)
                owner = await (
                    tx.lanes.find(thread.lane) if thread else tx.bindings.find(stored.channel)
                )
                host = app.settings.project(owner.project).host if owner else ""
                link = app.links.get(host)
                is_away = link and link.state == "away"
                if link and is_away and stored.message and explained.get(inbox_id) != link.status:
                    explained[inbox_id] = link.status
                    await tx.outbox.add(
                        stored.place, _offline_notice(app, host), stored.message.user
                    )
        return min((when for when in explain_at.values() if when > tx.now), default=NEVER)

    await app.store.changed.follow(step)


HOSTS = Feature(workers=[_watch, _release, _explain_waits])
