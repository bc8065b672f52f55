"""Starts a lane's process before its request is ready to run. The user is told nothing of it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import anyio

from relay.host import HostError
from router.execution import run_spec, sandbox
from router.execution.confinement import project_config
from router.execution.providers import selection
from router.model.records import Lane, Task, TaskState
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.database import Transaction

log = logging.getLogger(__name__)


async def serve(app: AppContext, features: Sequence[Feature]) -> None:
    """Start a process for each place where a request is expected."""
    async with anyio.create_task_group() as starts:
        while True:
            starts.start_soon(_start_if_free, app, features, await app.expected.next())


async def _start_if_free(app: AppContext, features: Sequence[Feature], place: int) -> None:
    try:
        async with app.store.transaction() as tx:
            lane_id = await _lane_at(tx, place)
        if lane_id and not app.worktrees.is_locked(lane_id):
            async with app.worktrees.lock_briefly(lane_id):
                await _start(app, features, lane_id)
    except HostError as error:  # the run will meet it too, and report it
        log.debug("no process was started ahead: %s", error)
    except Exception:
        log.exception("no process was started ahead")


async def _lane_at(tx: Transaction, place: int) -> int | None:
    if thread := await tx.threads.find(place):
        return thread.lane
    return binding.chat if (binding := await tx.bindings.find(place)) else None


async def _start(app: AppContext, features: Sequence[Feature], lane_id: int) -> None:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(lane_id)
        task = next(iter(await tx.tasks.unfinished(lane_id, 1)), None)
        provider = await _provider_that_is_up(app, tx, lane)
    if not (provider and _may_start(app, lane, task)):
        return
    sandboxed = await sandbox.is_sandboxed(app, lane)
    if sandbox.is_required(app.settings, lane) and not sandboxed:
        return
    config = await project_config.copy(app, lane)
    async with app.store.transaction() as tx:
        spec = await run_spec.for_process(
            app, features, tx, lane, task, provider, sandboxed=sandboxed
        )
        tools = await run_spec.expected_tools(features, tx, lane)
    spec = replace(spec, tools=tools, project_config=config)
    await app.host_of(lane.project, wait=False).start_ahead(spec)
    if lane.session:
        app.expected.record_process(lane.id, tx.now + spec.linger)


async def _provider_that_is_up(app: AppContext, tx: Transaction, lane: Lane) -> str | None:
    chosen = await selection.choose(tx, selection.candidate_providers(app.settings, lane))
    return None if isinstance(chosen, selection.Unavailable) or chosen.fault else chosen.id


def _may_start(app: AppContext, lane: Lane, task: Task | None) -> bool:
    is_running = task is not None and task.state is TaskState.RUNNING
    is_away = (link := app.link_of(lane.project)) is not None and link.state != "here"
    is_wanted = app.settings.claude.linger > 0 and lane.state == "active" and not lane.cut
    return is_wanted and not (is_running or is_away)
