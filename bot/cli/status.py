"""`hermes-router status`: the connection, the providers, the tasks and what waits for the user."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import psutil

from bot import config, invocation
from bot.features import features
from bot.render.catalogue import Catalogue
from relay.masking import LearningMask, Mask
from relay.worktrees.removal import kept_in
from router.api import (
    AgendaRow,
    Breaker,
    Settings,
    Store,
    SystemClock,
    WaitingSource,
    queries,
    read_waiting,
    storage_errors,
)


async def main(arguments: Namespace) -> int:
    settings = config.load(config.locate(arguments.config))
    translate = Catalogue(settings)
    with storage_errors(settings.database):
        if not settings.database.exists():
            print(invocation.runnable(translate("status.never", path=settings.state_dir)))
            return 0
    mask = LearningMask(settings.secrets, settings.state_dir)
    bot = _lock_holder(settings.state_dir / "lock")
    started, hosts = (bot.create_time(), settings.hosts) if bot else (0, {})
    async with Store.open(settings.database, SystemClock(), read_only=True) as store:
        states = await queries.connections(store, started, settings.every_provider, hosts)
        queues = await queries.queues(store)
        unsent = await queries.unsent_count(store)
        waiting = await read_waiting(store, _sources(settings), mask)
    lines = [
        _gateway(translate, states, bot),
        *(_provider(translate, breaker, states.now) for breaker in states.breakers),
        *(translate(f"host.{status}", name=name) for name, status in states.hosts.items()),
        translate("status.tasks", count=str(sum(queue.length for queue in queues))),
        *(_queue(translate, queue, mask) for queue in queues),
        translate("status.waiting", count=len(waiting)),
        *(_waiting(translate, row) for row in waiting),
        translate("status.unsent", count=unsent),
        translate("status.kept", size=sum(kept_in(settings.data_dir).values())),
    ]
    print(mask("\n".join(filter(None, lines))))
    return 0


def _sources(settings: Settings) -> list[WaitingSource]:
    """Nothing waits on the memory server, and this shell may not have its key."""
    memory = settings.memory.model_copy(update={"hindsight_url": ""})
    local = settings.model_copy(update={"memory": memory})
    return [feature.waiting for feature in features(local) if feature.waiting]


def _lock_holder(lock: Path) -> psutil.Process | None:
    """The running bot, found by its open lock file. Taking the lock could stop one starting."""
    path = str(lock.resolve())
    for process in psutil.process_iter(["open_files", "create_time"]):
        if any(file.path == path for file in process.info["open_files"] or ()):
            return process
    return None


def _gateway(
    translate: Catalogue, states: queries.ConnectionStates, bot: psutil.Process | None
) -> str:
    if bot is None:
        return translate("status.stopped")
    return translate(f"status.{states.gateway}", pid=bot.pid, since=states.gateway_since)


def _provider(translate: Catalogue, breaker: Breaker, now: float) -> str:
    if breaker.fault is None:
        key = "status.good" if breaker.good_at else "status.untried"
        return translate(key, name=breaker.id, at=breaker.good_at)
    next_try = breaker.retry_at if breaker.retry_at > now else None
    return translate("status.out", name=breaker.id, message=breaker.fault.message, at=next_try)


def _waiting(translate: Catalogue, row: AgendaRow) -> str:
    facts = (
        "/".join(filter(None, (row.project, row.name))),
        translate("status.waits", state=row.kind, since=row.since),
        translate("status.about", text=row.text),
    )
    return "  " + " · ".join(filter(None, facts))


def _queue(translate: Catalogue, queue: queries.LaneQueue, mask: Mask) -> str:
    lane, task = queue.lane, queue.first
    return "  " + translate(
        "status.task",
        lane="/".join(filter(None, (lane.project, lane.name))),
        state=task.state.value,
        since=task.since,
        text=mask(task.request.text),  # before it is truncated
        behind=queue.length - 1,
    )
