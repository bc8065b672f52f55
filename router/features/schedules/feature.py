"""The `!schedule` command, and the sending of each schedule's request when it is due."""

from __future__ import annotations

from functools import partial

from relay.runs import Prompt
from router.api import (
    AppContext,
    Command,
    Feature,
    Lane,
    MessageContext,
    Misused,
    Notice,
    Origin,
    Periodic,
    ScheduledRun,
    Settings,
    Subcommand,
    Subcommands,
    TaskState,
    Transaction,
    activate_lane,
    cron,
    enqueue,
    enter_lane,
    grammar,
)
from router.features.schedules import cron_lines, scheduled_commands
from router.features.schedules.notices import (
    Scheduled,
    ScheduleList,
    ScheduleNote,
    SchedulePaused,
    ScheduleRow,
)
from router.features.schedules.scheduled_commands import Schedulable
from router.features.schedules.store import Schedule, Schedules

MAX_SCHEDULES = 20  # in a project
MAX_LENGTH = 4000  # characters
MAX_FAILURES = 3  # in a row, after which a schedule is paused

_SUBCOMMANDS = Subcommands(
    alone=("list",),
    with_number=("remove", "resume"),
    synonyms={
        "列出": "list",
        "删除": "remove",
        "刪除": "remove",
        "恢复": "resume",
        "恢復": "resume",
    },
)


async def _on_command(allowed: Schedulable, ctx: MessageContext) -> None:
    subcommand = _SUBCOMMANDS.parse(ctx.argument)
    if ctx.message.has_files_or_forwards:
        await ctx.reply(ScheduleNote("files"))
    elif grammar.is_blank(ctx.argument) or subcommand == Subcommand("list"):
        await _list(ctx)
    elif subcommand:
        await _resume_or_remove(ctx, subcommand.number, resume=subcommand.verb == "resume")
    elif parts := cron_lines.split(ctx.argument):
        await _add(allowed, ctx, *parts)
    else:
        await ctx.reply(Misused("schedule"))


async def _add(allowed: Schedulable, ctx: MessageContext, line: str, text: str) -> None:
    app, message = ctx.app, ctx.message
    async with app.store.transaction() as tx:
        count = len(await Schedules(tx).in_project(ctx.project))
    if refusal := cron_lines.validate(line, app.clock.now()):
        await ctx.reply(refusal)
    elif len(text) > MAX_LENGTH:
        await ctx.reply(ScheduleNote("too_long", str(MAX_LENGTH)))
    elif count >= MAX_SCHEDULES:
        await ctx.reply(ScheduleNote("too_many", str(MAX_SCHEDULES)))
    elif isinstance(command := await scheduled_commands.prepare(app, allowed, text), Notice):
        await ctx.reply(command)
    else:
        lane = await enter_lane(ctx)
        async with ctx.mark_handled() as tx:
            schedule = await Schedules(tx).put(Schedule(lane.id, message.user, line, text, tx.now))
            notice = Scheduled("added", schedule.id, line, text, _next_run(app.settings, schedule))
            await tx.outbox.add(message.place, notice)


async def _list(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        rows = []
        for schedule in await Schedules(tx).in_project(ctx.project):
            next_at = None if schedule.paused else _next_run(ctx.app.settings, schedule)
            place = _place(await tx.lanes.get(schedule.lane))
            rows.append(ScheduleRow(schedule.id, schedule.line, schedule.text, place, next_at))
        notice = ScheduleList(tuple(rows)) if rows else ScheduleNote("none")
        await tx.outbox.add(ctx.message.place, notice)


async def _resume_or_remove(ctx: MessageContext, number: int, *, resume: bool) -> None:
    settings = ctx.app.settings
    async with ctx.mark_handled() as tx:
        schedule = next(
            (s for s in await Schedules(tx).in_project(ctx.project) if s.id == number), None
        )
        notice: Notice = ScheduleNote("unknown", str(number))
        if schedule and resume:
            since = tx.now if schedule.paused else schedule.since
            fresh = {"paused": False, "failures": 0, "since": since, "user": ctx.message.user}
            schedule = await Schedules(tx).update(schedule, **fresh)
            notice = Scheduled(
                "resumed", number, schedule.line, schedule.text, _next_run(settings, schedule)
            )
        elif schedule:
            await Schedules(tx).delete(number)
            notice = Scheduled("removed", number, schedule.line, schedule.text, 0)
        await tx.outbox.add(ctx.message.place, notice)


async def _send_due(allowed: Schedulable, app: AppContext) -> None:
    """Send the requests that are due, except where the previous one has not finished."""
    audience = await app.surface.audience()
    async with app.store.transaction() as tx:
        due = await _due(app.settings, tx)
    commands = {s.id: await scheduled_commands.prepare(app, allowed, s.text) for s in due}
    async with app.store.transaction() as tx:
        for schedule in await Schedules(tx).unpaused():
            schedule = await _record_outcome(tx, schedule)
            if schedule.failures >= MAX_FAILURES:
                await _pause(tx, schedule, SchedulePaused("failures", schedule.id, schedule.text))
            elif schedule.user not in audience:
                await _pause(tx, schedule, SchedulePaused("author", schedule.id, schedule.text))
            elif schedule.id in commands:
                # However many runs were missed, only one request is sent.
                schedule = await Schedules(tx).update(schedule, since=tx.now)
                if schedule.task is None:
                    await _send(app.settings, tx, schedule, commands[schedule.id])


async def _due(settings: Settings, tx: Transaction) -> list[Schedule]:
    return [one for one in await Schedules(tx).unpaused() if _next_run(settings, one) <= tx.now]


async def _skip_due_runs(app: AppContext, tx: Transaction) -> list[int]:
    """Skip the runs that a restored backup shows as due, and return the place of each."""
    due = await _due(app.settings, tx)
    for schedule in due:
        await Schedules(tx).update(schedule, since=tx.now)
    return [_place(await tx.lanes.get(schedule.lane)) for schedule in due]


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
        await _pause(tx, schedule, SchedulePaused("command", schedule.id, schedule.text))
        return
    lane = await tx.lanes.get(schedule.lane)
    if lane.state == "abandoned":
        await _pause(tx, schedule, SchedulePaused("abandoned", schedule.id, schedule.text))
        return
    if lane.is_chat:
        # Binding a channel again gives it a new chat, even if the project is the same.
        binding = await tx.bindings.get(lane.channel)
        if binding.project != lane.project:
            await _pause(tx, schedule, SchedulePaused("rebound", schedule.id, schedule.text))
            return
        lane = await tx.lanes.get(binding.chat)
    place = _place(lane)
    await tx.outbox.add(
        place,
        Scheduled("sent", schedule.id, schedule.line, schedule.text, _next_run(settings, schedule)),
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


async def _pause(tx: Transaction, schedule: Schedule, notice: SchedulePaused) -> None:
    await Schedules(tx).update(schedule, paused=True)
    user = None if notice.why == "author" else schedule.user
    await tx.outbox.add(_place(await tx.lanes.get(schedule.lane)), notice, user)


def _next_run(settings: Settings, schedule: Schedule) -> float:
    return cron(settings, schedule.line, schedule.since)


def _place(lane: Lane) -> int:
    return lane.place or lane.channel


def feature(allowed: Schedulable) -> Feature:
    """`allowed` has the only commands that a schedule may run. None may change a setting."""
    on_command, send_due = partial(_on_command, allowed), partial(_send_due, allowed)
    words = ("!schedules", "!schedule")
    return Feature(
        waiting=lambda tx: Schedules(tx).waiting_items(),
        # It takes a name, not a text, so that a quote may follow the word with no space between.
        commands=[Command("schedule", words, on_command, "name", "project", carries_files=True)],
        periodic=[Periodic("schedules", lambda _, last: last // 60 * 60 + 60, send_due)],
        after_restore=_skip_due_runs,
    )
