"""Decides which buttons stand under a task's answer, or under the notice that it ended early."""

from __future__ import annotations

import logging

from relay.host import HostError
from router.execution.turns.store import Turns
from router.model.notices import ResultButtons
from router.model.records import Lane
from router.runtime.context import AppContext
from router.store.database import Transaction

log = logging.getLogger(__name__)


async def buttons_for(app: AppContext, lane: Lane, task_id: int) -> ResultButtons | None:
    """None unless the task has changed something. Call it once the turn's end is recorded."""
    can_merge = app.settings.features.delivery
    if lane.is_chat:
        return None
    if not lane.workspace.branch:
        is_changed = await _has_changes_in_place(app, lane)
        return ResultButtons(task_id, can_finish=can_merge) if is_changed else None
    async with app.store.transaction() as tx:
        turn = await Turns(tx).find(task_id)
    if not (turn and turn.changed_files):
        return None
    return ResultButtons(task_id, can_merge, has_worktree=True, can_undo=turn.before is not None)


async def buttons_for_cut_short(tx: Transaction, task_id: int) -> ResultButtons | None:
    """For a task that failed or was stopped: its changes can be seen and undone, but not merged."""
    turn = await Turns(tx).find(task_id)
    if not (turn and turn.changed_files):
        return None
    return ResultButtons(task_id, False, has_worktree=True, can_undo=turn.before is not None)


async def _has_changes_in_place(app: AppContext, lane: Lane) -> bool:
    """The user's own directory has no checkpoints, so any uncommitted change counts."""
    try:
        diff = await app.host_of(lane.project, wait=False).diff(lane.workspace)
    except HostError as error:  # the answer matters more than its buttons
        log.warning("the changes of %s were not counted: %s", lane.name, error)
        return False
    return bool(diff and diff.files)
