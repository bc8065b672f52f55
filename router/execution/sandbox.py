"""Decides whether a lane's runs are sandboxed, and tells the user when that changes."""

from __future__ import annotations

from typing import Literal

from relay.runs import CannotRun, Mode
from router.model.notices import Notice
from router.model.records import Lane, Task, TaskState
from router.model.settings import Settings
from router.runtime.context import AppContext
from router.store.database import Transaction

_UNTOLD = "sandbox_untold"  # a migration sets this mark for those who used an earlier release


class SandboxNews(Notice, tag="SandboxNews"):
    """How commands run from now on. `failed` is for a sandbox that passed its trial."""

    why: Literal["on", "unavailable", "unused", "failed"]
    reason: str = ""
    install: str = ""


def is_wanted(settings: Settings, lane: Lane) -> bool:
    """Whether the settings ask for a sandbox in this lane: a worktree, in `acceptEdits`."""
    mode = settings.permission_mode(lane.project)
    has_worktree = bool(lane.workspace.branch) and not lane.is_chat
    return has_worktree and settings.claude.sandbox != "off" and mode == Mode.EDIT


def is_required(settings: Settings, lane: Lane) -> bool:
    """Whether the settings forbid a run in this lane without a sandbox."""
    return settings.claude.sandbox == "on" and is_wanted(settings, lane)


async def is_sandboxed(app: AppContext, lane: Lane) -> bool:
    """Whether the lane's runs are sandboxed. It asks the host, so call it outside a transaction."""
    if not is_wanted(app.settings, lane):
        return False
    return (await app.host_of(lane.project, wait=False).sandbox_status()).works


async def check(app: AppContext, lane: Lane) -> CannotRun | None:
    """The fault that holds the lane's task, if the settings insist on a sandbox that fails."""
    if not is_required(app.settings, lane):
        return None
    status = await app.host_of(lane.project, wait=False).sandbox_status(True)
    return None if status.works else CannotRun("sandbox", status.reason, status.command)


async def announce(app: AppContext, lane: Lane, task_id: int) -> None:
    """Tell the user of an earlier release, once, which commands now need approval."""
    if lane.is_chat or app.settings.permission_mode(lane.project) == Mode.UNRESTRICTED:
        return
    async with app.store.transaction() as tx:
        if not await tx.marks.get(_UNTOLD):
            return
    news = SandboxNews("unused")
    if is_wanted(app.settings, lane):
        status = await app.host_of(lane.project, wait=False).sandbox_status()
        news = SandboxNews("on" if status.works else "unavailable", status.reason, status.command)
    async with app.store.transaction() as tx:
        if await tx.marks.get(_UNTOLD):  # another lane may have been quicker
            await tx.marks.set(_UNTOLD, 0)
            await tx.outbox.add((await tx.tasks.get(task_id)).place, news)


async def fall_back(tx: Transaction, task: Task, fault: CannotRun) -> None:
    """Requeue a task whose sandbox did not start. The host now reports none, so it will ask."""
    await tx.tasks.move(task, TaskState.QUEUED)
    await tx.outbox.add(task.place, SandboxNews("failed", fault.detail))
