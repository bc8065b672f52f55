"""`hermes-router status`: the connection, the providers and the tasks, read from the database."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import AsyncIterator
from pathlib import Path

import psutil

from bot import config, invocation
from bot.render.catalogue import Catalogue
from relay.masking import LearningMask, Mask
from relay.worktrees.removal import kept_in
from router.api import Store, SystemClock, Transaction, events, explained


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    translate = Catalogue(settings)
    with explained(settings.database):
        if not settings.database.exists():
            print(invocation.runnable(translate("status.never", path=settings.state_dir)))
            return 0
    mask = LearningMask(settings.secrets, settings.state_dir)
    bot = _holder(settings.state_dir / "lock")
    async with (
        Store.open(settings.database, SystemClock(), read_only=True) as store,
        store.transaction() as tx,
    ):
        lines = [await _connection(translate, tx, bot)]
        lines += [await _provider(translate, tx, name) for name in settings.every_provider]
        for name in settings.hosts if bot else ():
            status = await tx.events.host_status(name) or "unknown"
            lines.append(translate(f"host.{status}", name=name))
        lines += [line async for line in _tasks(translate, tx, mask)]
    lines.append(translate("status.kept", size=sum(kept_in(settings.data_dir).values())))
    print(mask("\n".join(filter(None, lines))))
    return 0


def _holder(lock: Path) -> psutil.Process | None:
    """Who has the lock open. Trying the lock itself could turn away a bot that is starting."""
    path = str(lock.resolve())
    for process in psutil.process_iter(["open_files", "create_time"]):
        if any(file.path == path for file in process.info["open_files"] or ()):
            return process
    return None


async def _connection(translate: Catalogue, tx: Transaction, bot: psutil.Process | None) -> str:
    if bot is None:
        return translate("status.stopped")
    last = await tx.events.last(events.GatewayChanged)
    if last is None or last.at < bot.create_time():  # an earlier process's news
        return translate("status.connecting", pid=bot.pid)
    key = "connected" if last.text == "connected" else "disconnected"
    return translate(f"status.{key}", pid=bot.pid, since=last.at)


async def _provider(translate: Catalogue, tx: Transaction, name: str) -> str:
    state = await tx.breakers.of(name)
    if state.fault is None:
        return translate(
            "status.good" if state.good_at else "status.untried", name=name, at=state.good_at
        )
    next_try = state.retry_at if state.retry_at > tx.now else None
    return translate("status.out", name=name, message=state.fault.message, at=next_try)


async def _tasks(translate: Catalogue, tx: Transaction, mask: Mask) -> AsyncIterator[str]:
    yield translate("status.tasks", count=str((await tx.tasks.census()).total()))
    for task in await tx.tasks.fronts():
        lane = await tx.lanes.get(task.lane)
        yield "  " + translate(
            "status.task",
            lane="/".join(filter(None, (lane.project, lane.name))),
            state=task.state.value,
            since=task.since,
            text=mask(task.request.text),  # before it is cut short
            behind=await tx.tasks.count(lane.id) - 1,
        )
    yield translate("status.unsent", count=await tx.outbox.count())
