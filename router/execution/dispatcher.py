"""Decides which tasks run now, and ends the runs of tasks that were stopped."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import anyio
from anyio.abc import TaskGroup

from relay.host import Link
from router.execution import outcomes
from router.execution.providers import outages, selection
from router.execution.remote import hosts
from router.execution.remote.store import RemoteRuns
from router.execution.runner import Runner
from router.model.notices import Interrupted
from router.model.records import Breaker, Lane, Task, TaskState
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.database import Transaction
from router.store.signals import NEVER


class Dispatcher:
    def __init__(self, app: AppContext, features: Sequence[Feature]) -> None:
        self._app, self._features = app, features
        self._runners: dict[int, Runner] = {}  # by lane, until the process has exited

    async def serve(self) -> None:
        await self._recover(crashed=True)
        try:
            async with anyio.create_task_group() as runs:
                await self._app.store.changed.follow(lambda: self._step(runs), is_urgent=True)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                await self._recover(crashed=False)
            raise

    async def _step(self, runs: TaskGroup) -> float:
        """Start what can run now. Returns the time at which a parked task is next due."""
        async with self._app.store.transaction() as tx:
            heads = await tx.tasks.queue_heads()
            for runner in self._runners.values():
                if (await tx.tasks.get(runner.task_id)).state is TaskState.STOPPED:
                    runner.scope.cancel()
            running = [task for task in heads if task.state is TaskState.RUNNING]
            new_runners: list[Runner | None] = []
            wake_at = NEVER
            remote = await self._with_remote_run(tx)
            is_any_down = await tx.breakers.any_open()
            slots = self._app.settings.claude.max_parallel
            for task in sorted(heads, key=lambda task: (task.id not in remote, task.start_order)):
                link = await self._link(tx, task)
                task = await hosts.unpark(tx, task, link)
                if link and task.lane not in self._runners and link.state == "away":
                    await hosts.park(self._app, tx, task)
                elif link and task.lane not in self._runners and task.id in remote:
                    new_runners.append(await self._rejoin(tx, task, running))
                elif task.state is TaskState.PARKED and task.wake_at:
                    if task.wake_at <= tx.now:
                        await tx.tasks.move(task, TaskState.QUEUED)
                    else:
                        wake_at = min(wake_at, task.wake_at)
                elif task.state is TaskState.QUEUED and (is_any_down or len(running) < slots):
                    new_runners.append(await self._admit(tx, task, running))
            steers = await tx.tasks.unsent_steers()
        # Start them only now that their tasks' new state is committed.
        for runner in filter(None, new_runners):
            runs.start_soon(self._run, runner)
        for task in steers:
            if task.lane in self._runners:
                runs.start_soon(self._runners[task.lane].steer, task.id)
        return wake_at

    async def _admit(self, tx: Transaction, task: Task, running: list[Task]) -> Runner | None:
        """Move the task to running if it may. Returns its runner, if it needs a new one."""
        settings = self._app.settings
        if runner := self._runners.get(task.lane):
            if runner.awaits_approval(task) and selection.has_slot(
                self._app, runner.provider, running
            ):
                running.append(await tx.tasks.move(task, TaskState.RUNNING))
            return None
        lane = await tx.lanes.get(task.lane)
        breaker = await selection.choose(tx, selection.candidate_providers(settings, lane))
        if isinstance(breaker, selection.Unavailable):
            await outages.park_or_hold(tx, task, breaker)
            return None
        if (
            not selection.has_slot(self._app, breaker.id, running)
            or _has_trial_run(breaker, running)
            or any(_conflict(lane, r.lane) for r in self._runners.values())
        ):
            return None
        task = await tx.tasks.move(
            task, TaskState.RUNNING, provider=breaker.id, began=task.began or tx.now
        )
        running.append(task)
        self._runners[lane.id] = Runner(self._app, self._features, lane, task)
        return self._runners[lane.id]

    async def _rejoin(self, tx: Transaction, task: Task, running: list[Task]) -> Runner | None:
        """Reattach to a remote run. It is under way, so breakers and slots do not apply."""
        if task.state is TaskState.PARKED:  # its host has not been heard from yet
            return None
        if task.state is TaskState.QUEUED:
            running.append(task := await tx.tasks.move(task, TaskState.RUNNING))
        self._runners[task.lane] = Runner(
            self._app, self._features, await tx.lanes.get(task.lane), task
        )
        return self._runners[task.lane]

    async def _run(self, runner: Runner) -> None:
        await runner.run()
        async with self._app.store.transaction():  # not while a step is iterating over them
            del self._runners[runner.lane.id]
        self._app.store.changed.notify()

    async def _recover(self, *, crashed: bool) -> None:
        """Requeue the tasks that are stored as running, except those on another machine."""
        async with self._app.store.transaction() as tx:
            remote = await self._with_remote_run(tx)
            for task in await tx.tasks.in_state(TaskState.RUNNING):
                if not (task.id in remote and await self._link(tx, task)):
                    await outcomes.interrupt(tx, task, Interrupted(task.tool), crashed=crashed)

    async def _with_remote_run(self, tx: Transaction) -> Collection[int]:
        """The ids of the tasks that have a live run on another machine."""
        return await RemoteRuns(tx).live() if self._app.links else ()

    async def _link(self, tx: Transaction, task: Task) -> Link | None:
        app = self._app
        return app.link_of((await tx.lanes.get(task.lane)).project) if app.links else None


def _has_trial_run(breaker: Breaker, running: list[Task]) -> bool:
    """Whether a task is already testing this provider after an outage. Others wait for it.

    A run from before the outage does not count: it may be inside a tool call for an hour.
    """
    trials = (t for t in running if t.provider == breaker.id and t.since >= breaker.retry_at)
    return bool(breaker.fault and breaker.failures and any(trials))


def _conflict(one: Lane, other: Lane) -> bool:
    """Whether two lanes would write to one session, or to one directory."""
    writes = not (one.is_chat or other.is_chat)
    same_session = one.session is not None and one.session == other.session
    return same_session or (writes and one.workspace.workdir == other.workspace.workdir)
