"""Background work after a task: state files, deliverables and subagents' worktrees."""

from __future__ import annotations

import logging
from contextlib import suppress
from itertools import groupby

import anyio

from relay.host import HostError
from router.api import (
    NEVER,
    AppContext,
    EventRecord,
    KeyedWorkerPool,
    Lane,
    Task,
    ToolError,
    events,
    forget_subagents,
    learn_secrets,
    post_file,
)
from router.features.delivery import state_files, store
from router.features.delivery.notices import (
    DeliverablesLeft,
    SubagentBranchesKept,
    SubagentFilesKept,
)

log = logging.getLogger(__name__)

CURSOR, BATCH = "delivery:events", 500
BEFORE_FIRST_EVENT = 0.5  # as a cursor it counts as 0, but 0 itself means that no mark is stored
MAX_FILES = 10  # posted after one task
_LANE_EVENTS = (
    events.ProjectBound,
    events.IterationBegun,
    events.IterationResumed,
    events.IterationArchived,
    events.WorkMerged,
    events.WorkRolledBack,
)
_TASK_EVENTS = (events.RequestAccepted, events.RequestSent, events.TaskMoved, events.RequestErased)


async def follow_events(app: AppContext) -> None:
    """Follow the event log once for each machine, so that an offline one holds up no other."""
    async with anyio.create_task_group() as machines:
        for host in ("", *app.links):
            machines.start_soon(_follow, app, host)


async def _follow(app: AppContext, host: str) -> None:
    mark = f"{CURSOR}:{host}" if host else CURSOR
    written: dict[str, str] = {}  # each project's block of STATE.md, as it was last written
    async with app.store.transaction() as tx:
        # A new host starts where this machine has got to.
        cursor = int(await tx.marks.get(mark) or await tx.marks.get(CURSOR))
        await tx.marks.advance(mark, cursor or BEFORE_FIRST_EVENT)

    async def step() -> float:
        nonlocal cursor
        async with app.store.transaction() as tx:
            logged = await tx.events.after(cursor, BATCH)
        relevant = sorted(
            (e for e in logged if isinstance(e.event, _LANE_EVENTS + _TASK_EVENTS)), key=_project
        )
        for project, group in groupby(relevant, _project):
            if app.settings.project(project).host != host and app.links:
                continue
            try:
                await _catch_up(app, project, list(group), written)
            except HostError as error:
                log.warning("the state files of %s were not written: %s", project, error)
        cursor = logged[-1].id if logged else cursor
        # Writing a file twice is harmless, so save the cursor seldom: a commit can delay a run.
        if len(logged) == BATCH or any(
            isinstance(event.event, events.RunEnded) for event in logged
        ):
            async with app.store.transaction() as tx:
                await tx.marks.advance(mark, cursor)
        return NEVER

    await app.store.changed.follow(step)


def _project(event: EventRecord) -> str:
    return event.project


async def _catch_up(
    app: AppContext, project: str, logged: list[EventRecord], written: dict[str, str]
) -> None:
    """Post the deliverables and rewrite the state files that these events affect."""
    async with app.store.transaction() as tx:
        tasks = [await tx.tasks.get(task) for task in sorted({e.task for e in logged if e.task})]
        pairs = [(t, lane) for t in tasks if not (lane := await tx.lanes.get(t.lane)).is_chat]
        outcomes = {task.id: await tx.events.outcome(task) for task, _ in pairs}
        is_state_stale = any(isinstance(event.event, _LANE_EVENTS) for event in logged) or any(
            state_files.state_row(lane) not in written.get(project, "") for _, lane in pairs
        )
        lanes = await tx.lanes.iterations(project) if is_state_stale else []
    for task, lane in pairs:
        kinds = {type(event.event) for event in logged if event.task == task.id}
        if events.RequestAccepted in kinds:
            # The task's file is written before its run has read the env files, and needs masking.
            await learn_secrets(app, project, lane.workspace)
        if kinds != {events.RequestErased} and task.state.finished and task.began:
            await _post_deliverables(app, lane, task)
    state = state_files.state_block(lanes) if lanes else None
    state = None if state == written.get(project) else state
    if state or pairs:
        texts = {
            t.id: state_files.task_file(*app.mask((t, lane, outcomes[t.id]))) for t, lane in pairs
        }
        await app.host_of(project).write_state_files(
            (pairs[0][1] if pairs else lanes[0]).workspace.project, state, texts
        )
        written[project] = state or written.get(project, "")


async def _post_deliverables(app: AppContext, lane: Lane, task: Task) -> None:
    folder = f"features/{lane.name}/deliverables"
    found = await app.host_of(lane.project).list_files(lane.workspace, folder, task.began or 0)
    async with app.store.transaction() as tx:
        new = [file for file in found.items() if not await store.is_posted(tx, lane.id, *file)]
    for file in new[:MAX_FILES]:
        with suppress(HostError, ToolError):  # private, or too large, which the user is told
            await post_file(app, lane, task.place, file[0])
        async with app.store.transaction() as tx:
            await store.mark_posted(tx, lane.id, *file)
    if left := new[MAX_FILES:]:
        async with app.store.transaction() as tx:
            for file in left:
                await store.mark_posted(tx, lane.id, *file)
            await tx.outbox.add(task.place, DeliverablesLeft(len(left), folder))


async def remove_subagent_worktrees(app: AppContext) -> None:
    """Remove finished tasks' subagent worktrees, and tell the user of any work that was kept."""

    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return await tx.tasks.finished_with_subagents()

    async def work(task_id: int) -> None:
        async with app.store.transaction() as tx:
            task = await tx.tasks.get(task_id)
            lane = await tx.lanes.get(task.lane)
        kept = []
        async with app.worktrees.lock(lane.id):  # the run holds it until its process has ended
            for agent in dict.fromkeys(task.agents):
                try:
                    kept.append(
                        await app.host_of(lane.project).remove_subagent_worktree(
                            lane.workspace, agent
                        )
                    )
                except HostError as error:
                    log.info("the worktree of subagent %s was not removed: %s", agent, error)
        async with app.store.transaction() as tx:
            await forget_subagents(tx, task)
            if branches := tuple(one.branch for one in kept if one.branch):
                await tx.outbox.add(task.place, SubagentBranchesKept(branches))
            if folders := tuple(one.folder for one in kept if one.folder):
                await tx.outbox.add(task.place, SubagentFilesKept(folders))

    await KeyedWorkerPool(app.store.changed, due, work).serve()
