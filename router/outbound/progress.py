"""Keeps each slow task's status message up to date.

It is drawn from the store alone, so however a run ends, even in a crash, no "running" is left.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from dataclasses import replace

from router.model.notices import Progress, Summary
from router.model.records import Task, TaskState
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.signals import NEVER

log = logging.getLogger(__name__)

DEPTH = 4  # further back in a lane's queue, a request has its reaction and `!queue`
MAX_PAUSE = 2.0  # seconds between two rounds of edits


class StatusBoard:
    def __init__(self, app: AppContext) -> None:
        self._app = app

    async def serve(self) -> None:
        await self._app.store.changed.follow(self._step)

    async def _step(self) -> float:
        app, next_look = self._app, NEVER
        async with app.store.transaction() as tx:
            lanes: defaultdict[int, list[Task]] = defaultdict(list)
            for task in await tx.tasks.queue_heads(DEPTH):
                lanes[task.lane].append(task)
            for tasks in lanes.values():
                for ahead, task in enumerate(tasks):
                    next_look = min(next_look, await self._show(tx, task, ahead, tasks[0]))
            showing = await tx.tasks.with_status()
        for task in showing:
            if task.state.finished:
                await self._show_summary(task)
        if showing:
            await app.clock.sleep_until(tx.now + min(MAX_PAUSE, app.settings.status_after))
        return next_look

    async def _show(self, tx: Transaction, task: Task, ahead: int, front: Task) -> float:
        """Returns when the task will be due a status message, if it has none."""
        blocked_by = front.state if ahead else ""
        began = task.began or task.since
        notice = Progress(
            task.id,
            task.state,
            began,
            ahead,
            blocked_by,
            task.tool,
            task.todos,
            task.parts,
            task.narration,
            self._app.setups.awaited(task.lane),
        )
        if task.has_status:
            await tx.outbox.revise(_edit_key(task), notice)
        elif task.state in (TaskState.QUEUED, TaskState.RUNNING):
            if (due := task.since + self._app.settings.status_after) > tx.now:
                return due
            await tx.outbox.add(task.place, notice, edit_key=_edit_key(task))
            await tx.tasks.update(task, has_status=True)
        return NEVER

    async def _show_summary(self, task: Task) -> None:
        async with self._app.store.transaction() as tx:
            lane = await tx.lanes.get(task.lane)
        files = None
        if task.worked and not lane.is_chat:
            try:
                diff = await self._app.host_of(lane.project, wait=False).diff(lane.workspace)
                files = len(diff.files) if diff else None
            except Exception as error:  # noqa: BLE001  # or every restart would fail here
                log.warning("the changes of %s were not counted: %r", lane.name, error)
        cost = self._app.settings.observe.cost_of(task.provider, task.usage.counts)
        summary = Summary(task.state, task.worked, files, replace(task.usage, cost=cost))
        async with self._app.store.transaction() as tx:
            await tx.outbox.revise(_edit_key(task), summary)
            await tx.tasks.update(task, has_status=False)


def _edit_key(task: Task) -> str:
    return f"status:{task.id}"
