"""Looks after the other machines: which are there, who waits for one, and what each may let go."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import anyio

from relay.host import HostAwayError, Link
from router.model.events import HostChanged
from router.model.notices import Brief, HostAway, HostSecretWrong
from router.model.records import Task, TaskState
from router.runtime.context import Core
from router.runtime.feature import Feature
from router.store.database import Transaction
from router.store.remote_runs import Tethers
from router.store.signals import NEVER, Crew

STUCK_AFTER = 3  # seconds; a message that needs no host has been handled by then


def _absence(core: Core, host: str) -> HostAway | HostSecretWrong:
    return HostSecretWrong(host) if core.links[host].status == "wrong_secret" else HostAway(host)


async def park(core: Core, tx: Transaction, task: Task) -> None:
    """With no time to wake at: it goes on when its host is back."""
    if task.state in (TaskState.QUEUED, TaskState.RUNNING):
        await tx.tasks.move(task, TaskState.PARKED, wake_at=None)
        host = core.settings.project((await tx.lanes.get(task.lane)).project).host
        await tx.outbox.add(task.place, _absence(core, host), task.user)


async def unpark(tx: Transaction, task: Task, link: Link | None) -> Task:
    """With no link, its project has been given back to this machine."""
    if task.state is not TaskState.PARKED or task.wake_at or (link and link.state != "here"):
        return task
    await tx.outbox.add(task.place, Brief("host_back"))
    return await tx.tasks.move(task, TaskState.QUEUED)


async def _watch(core: Core) -> None:
    async def tell(name: str, _state: str) -> None:
        status = core.links[name].status
        async with core.store.transaction() as tx:
            await tx.events.add(HostChanged(status, name))
            if status == "wrong_secret":
                await _tell_parked(core, tx, name)

    async with anyio.create_task_group() as watches:
        for name, link in core.links.items():
            watches.start_soon(link.watch, partial(tell, name))


async def _tell_parked(core: Core, tx: Transaction, host: str) -> None:
    """They were told that the host is away, and would wait for it in vain."""
    for task in await tx.tasks.in_state(TaskState.PARKED):
        project = (await tx.lanes.get(task.lane)).project
        if not task.wake_at and core.settings.project(project).host == host:
            await tx.outbox.add(task.place, HostSecretWrong(host), task.user)


async def _release(core: Core) -> None:
    """End and forget the runs that no longer matter, such as those of stopped tasks."""

    async def due() -> list[tuple[str, str]]:
        found = []
        async with core.store.transaction() as tx:
            for tether in await Tethers(tx).all():
                task = await tx.tasks.get(tether.task)
                link = core.link_of(project := (await tx.lanes.get(task.lane)).project)
                if link and link.state != "away" and (tether.cut or task.state.finished):
                    found.append((tether.id, project))
        return found

    async def work(key: tuple[str, str]) -> None:
        run, link = key[0], core.link_of(key[1])
        assert link
        with suppress(HostAwayError):
            await link.release(run)
            async with core.store.transaction() as tx:
                await Tethers(tx).delete(run)

    await Crew(core.store.changed, due, work).serve()


async def _explain_waits(core: Core) -> None:
    """A thread's first request, an attachment and `!diff` need the host before any task does."""
    told_at: dict[int, float] = {}
    told: dict[int, str] = {}  # the host's status, as each message's sender last heard it

    async def step() -> float:
        nonlocal told_at
        if all(link.state != "away" for link in core.links.values()):
            return NEVER
        async with core.store.transaction() as tx:
            told_at = {n: told_at.get(n, tx.now + STUCK_AFTER) for n in await tx.inbox.due()}
            for number in [n for n, when in told_at.items() if when <= tx.now]:
                entry = await tx.inbox.get(number)
                thread = await tx.threads.find(entry.place)
                owner = await (
                    tx.lanes.find(thread.lane) if thread else tx.bindings.find(entry.channel)
                )
                host = core.settings.project(owner.project).host if owner else ""
                link = core.links.get(host)
                is_away = link and link.state == "away"
                if link and is_away and entry.message and told.get(number) != link.status:
                    told[number] = link.status
                    await tx.outbox.add(entry.place, _absence(core, host), entry.message.user)
        return min((when for when in told_at.values() if when > tx.now), default=NEVER)

    await core.store.changed.follow(step)


HOSTS = Feature(workers=[_watch, _release, _explain_waits])
