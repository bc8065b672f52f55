"""Fetches before an iteration's first run, and before the first run after each merge.

The run waits two seconds at most. A slower fetch goes on beside it, so that a slow network still
gets the commits in the end.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass, field

import anyio

from relay.host import HostError
from relay.repo import Upstream
from router.api import AppContext, Lane, Task, Transaction, events
from router.features.delivery.upstream import fetching
from router.features.delivery.upstream.notices import UpstreamNote

log = logging.getLogger(__name__)

MAX_DELAY, TIME_LIMIT = 2, 300  # seconds


@dataclass
class _Fetch:
    lane: Lane
    place: int
    known: Upstream  # as it was before the fetch
    done: anyio.Event = field(default_factory=anyio.Event)
    result: Upstream | None = None
    is_late: bool = False  # the run has started without it


class StartFetcher:
    def __init__(self) -> None:
        self._waiting: list[_Fetch] = []
        self._count = anyio.Semaphore(0)

    async def before_run(self, app: AppContext, lane: Lane) -> None:
        deadline, workspace = app.clock.now() + MAX_DELAY, lane.workspace
        async with app.store.transaction() as tx:
            if not (task := await _starting_task(tx, lane)):
                return
        repo = app.host_of(lane.project, wait=False).repo
        if not (known := await repo.upstream(workspace.project, workspace.base)):
            return
        self._waiting.append(fetch := _Fetch(lane, task.place, known))
        self._count.release()
        try:
            await app.store.changed.wait(fetch.done, deadline)
        finally:
            fetch.is_late = not fetch.done.is_set()
        found = fetch.result or known
        if found.leads and not lane.merged:  # the runner catches a merged one up
            await repo.catch_up(workspace)
        async with app.store.transaction() as tx:
            await tx.marks.set(_fetched_for(lane), task.id)
            if found.leads:
                note = UpstreamNote("started", found.base, found.name, found.behind)
                await tx.outbox.add(task.place, note)

    async def serve(self, app: AppContext) -> None:
        async with anyio.create_task_group() as fetches:
            while True:
                await self._count.acquire()
                fetches.start_soon(_run, app, self._waiting.pop(0))


async def _starting_task(tx: Transaction, lane: Lane) -> Task | None:
    """The task about to run, if it starts from a base that may have an upstream."""
    if not (lane.workspace.branch and (tasks := await tx.tasks.unfinished(lane.id))):
        return None
    last = await tx.marks.get(_fetched_for(lane))
    if lane.merged:
        return tasks[0] if last != tasks[0].id else None
    begun = [record.event for record in await tx.events.latest(lane.id, [events.IterationBegun], 1)]
    has_upstream = any(isinstance(one, events.IterationBegun) and one.has_upstream for one in begun)
    return tasks[0] if has_upstream and not last else None


async def _run(app: AppContext, fetch: _Fetch) -> None:
    try:
        fetch.result = found = await fetching.fetch(app, fetch.lane, TIME_LIMIT)
    except HostError as error:  # the project cannot be read, which the run reports
        log.warning("%s was not fetched: %s", fetch.known.name, error)
        return
    finally:
        fetch.done.set()
    async with app.store.transaction() as tx:
        await fetching.report(tx, fetch.lane, fetch.place, found)
        if fetch.is_late and found and found.leads and found.tip != fetch.known.tip:
            await tx.outbox.add(fetch.place, UpstreamNote("late", found.base, found.name))


def _fetched_for(lane: Lane) -> str:
    """The mark that holds the last task for which the lane fetched."""
    return f"fetched_for:{lane.id}"
