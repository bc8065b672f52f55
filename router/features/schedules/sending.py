"""Sends each schedule's request when it is due, and pauses a schedule that cannot run."""

from __future__ import annotations

from relay.runs import Prompt
from router.api import (
    AppContext,
    Notice,
    Origin,
    ScheduledRun,
    Settings,
    TaskState,
    Transaction,
    activate_lane,
    enqueue,
)
from router.features.schedules import scheduled_commands
from router.features.schedules.notices import PauseReason, Scheduled, SchedulePaused
from router.features.schedules.scheduled_commands import Schedulable
from router.features.schedules.store import Schedule, Schedules, place_of

MAX_FAILURES = 3  # in a row, after which a schedule is paused


async def send_due(allowed: Schedulable, app: AppContext) -> None:
    """Send the requests that are due, except where the previous one has not finished."""
    audience = await app.surface.audience()
    async with app.store.transaction() as tx:
        due = await _due(app.settings, tx)
    commands = {s.id: await scheduled_commands.prepare(app, allowed, s.text) for s in due}
    async with app.store.transaction() as tx:
        for schedule in await Schedules(tx).unpaused():
            schedule = await _record_outcome(tx, schedule)
            if schedule.failures >= MAX_FAILURES:
                await _pause(tx, schedule, "failures")
            elif schedule.user not in audience:
                await _pause(tx, schedule, "author")
            elif schedule.id in commands:
                # However many runs were missed, only one request is sent.
                schedule = await Schedules(tx).update(schedule, since=tx.now)
                if schedule.task is None:
                    await _send(app.settings, tx, schedule, commands[schedule.id])


async def _due(settings: Settings, tx: Transaction) -> list[Schedule]:
    return [one for one in await Schedules(tx).unpaused() if one.next_run(settings) <= tx.now]


async def skip_due_runs(app: AppContext, tx: Transaction) -> list[int]:
    """Skip the runs that a restored backup shows as due, and return the place of each."""
    due = await _due(app.settings, tx)
    for schedule in due:
        await Schedules(tx).update(schedule, since=tx.now)
    return [place_of(await tx.lanes.get(schedule.lane)) for schedule in due]


async def _record_outcome(tx: Transaction, schedule: Schedule) -> Schedule:
    """Update the count of failures, if the schedule's latest task has finished."""
    if schedule.task is None or not (state := (await tx.tasks.get(schedule.task)).state).finished:
        return schedule
    failures = schedule.failures
    if state is TaskState.DONE:
        failures = 0
    elif state is TaskState.FAILED:
        failures += 1
    return await Schedules(tx).update(schedule, task=None, failures=failures)


async def _send(
    settings: Settings, tx: Transaction, schedule: Schedule, command: ScheduledRun | Notice | None
) -> None:
    """Run the schedule's command, or if it has none, send its text as a request."""
    if isinstance(command, Notice):
        await _pause(tx, schedule, "command")
        return
    lane = await tx.lanes.get(schedule.lane)
    if lane.state == "abandoned":
        await _pause(tx, schedule, "abandoned")
        return
    if lane.is_chat:
        # Binding a channel again gives it a new chat, even if the project is the same.
        binding = await tx.bindings.find(lane.channel)
        if binding is None or binding.project != lane.project:
            await _pause(tx, schedule, "rebound")
            return
        lane = await tx.lanes.get(binding.chat)
    place = place_of(lane)
    await tx.outbox.add(
        place,
        Scheduled("sent", schedule.id, schedule.line, schedule.text, schedule.next_run(settings)),
    )
    if command:
        await command(tx, lane, place, schedule.user)
        return
    await activate_lane(settings, tx, lane)
    task = await enqueue(
        tx,
        lane.id,
        Prompt(schedule.text),
        Origin.SCHEDULE,
        place=place,
        user=schedule.user,
        schedule=schedule.id,
    )
    await Schedules(tx).update(schedule, task=task.id, lane=lane.id)


async def _pause(tx: Transaction, schedule: Schedule, why: PauseReason) -> None:
    await Schedules(tx).update(schedule, paused=True)
    notice = SchedulePaused(why, schedule.id, schedule.text)
    user = None if why == "author" else schedule.user
    await tx.outbox.add(place_of(await tx.lanes.get(schedule.lane)), notice, user)
