"""The buttons under a task's answer or failure. Each runs a command, unless it is stale."""

from __future__ import annotations

from router.commands.results import changes
from router.commands.results.notices import StaleResult
from router.execution.turns.store import Turns
from router.model.events import WorkMerged
from router.model.messages import Press
from router.model.notices import Notice, SimpleReply
from router.model.records import Lane, Task
from router.runtime.command_buttons import run_command
from router.runtime.context import AppContext
from router.store.database import Transaction

# These only look, so they are never out of date.
_READING = {"result_changes": "!diff", "result_diff": "!diff", "result_status": "status"}
_ACTING = {
    "result_undo": "!undo #{task}",
    "result_finish": "finish iteration",
    "result_review": "!review",
    "result_fork": "!fork",
    "result_abandon": "abandon iteration",
}
VERBS = (*_READING, *_ACTING)
# What the user would have typed. Claude answers in the language of the request.
_CONTINUE = {"en": "continue", "zh": "继续"}


async def on_press(app: AppContext, press: Press) -> Notice | None:
    verb = press.action.verb
    async with app.store.transaction() as tx:
        task, thread = await tx.tasks.find(press.action.ref), await tx.threads.find(press.place)
        if not (task and thread and thread.lane == task.lane):
            return StaleResult("moved")
        lane = await tx.lanes.get(task.lane)
        if verb in _ACTING and (stale := await _since(tx, lane, task, verb == "result_undo")):
            return stale
        text = (_READING | _ACTING)[verb].format(task=task.id)
        if verb == "result_changes":
            turns = [turn.id for turn in await Turns(tx).numbered(lane.id)]
            text = changes.typed(turns.index(task.id) + 1 if task.id in turns else 0)
        await run_command(tx, press, text)
    return None


async def on_continue(app: AppContext, press: Press) -> Notice | None:
    """Ask Claude to continue a failed task, unless the user has moved on since."""
    async with app.store.transaction() as tx:
        task = await tx.tasks.find(press.action.ref)
        if task is None or task != await tx.tasks.latest(task.lane):
            return SimpleReply("too_late")
        if (thread := await tx.threads.find(press.place)) and thread.lane != task.lane:
            return StaleResult("moved")
        if (turn := await Turns(tx).find(task.id)) and turn.state != "standing":
            return StaleResult("undone")
        await run_command(tx, press, f"!send {_CONTINUE[app.settings.language]}")
    return None


async def _since(tx: Transaction, lane: Lane, task: Task, is_undo: bool) -> StaleResult | None:
    """What has happened since the task's answer that the user may not have had in mind."""
    turns = await Turns(tx).of(lane.id)
    later = [turn for turn in turns if turn.id > task.id and turn.state != "undone"]
    if lane.state == "abandoned":
        return StaleResult("abandoned")
    if any(turn.id == task.id and turn.state != "standing" for turn in turns):
        return StaleResult("undone")
    if lane.merged:
        merges = await tx.events.latest(lane.id, [WorkMerged], 1)
        return StaleResult("merged", merges[0].at if merges else lane.active_at)
    if unfinished := await tx.tasks.unfinished(lane.id, 1):
        return StaleResult("working", request=unfinished[0].request.text)
    if changed := [turn for turn in later if turn.changed_files]:
        return StaleResult("changed", (await tx.tasks.get(changed[-1].id)).since)
    if later and is_undo:
        return StaleResult("answered", request=(await tx.tasks.get(later[-1].id)).request.text)
    return None
