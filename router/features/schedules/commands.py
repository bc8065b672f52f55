"""The `!schedule` command, and the buttons of a paused schedule."""

from __future__ import annotations

from router.api import (
    AppContext,
    MessageContext,
    Misused,
    Notice,
    Press,
    Settings,
    Subcommand,
    Subcommands,
    Transaction,
    enter_lane,
    grammar,
)
from router.features.schedules import cron_lines, scheduled_commands
from router.features.schedules.notices import (
    RESUME,
    Scheduled,
    ScheduleList,
    ScheduleNote,
    ScheduleRow,
)
from router.features.schedules.scheduled_commands import Schedulable
from router.features.schedules.store import Schedule, Schedules, place_of

MAX_SCHEDULES = 20  # in a project
MAX_LENGTH = 4000  # characters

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


async def on_command(allowed: Schedulable, ctx: MessageContext) -> None:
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
            notice = Scheduled("added", schedule.id, line, text, schedule.next_run(app.settings))
            await tx.outbox.add(message.place, notice)


async def _list(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        rows = []
        for schedule in await Schedules(tx).in_project(ctx.project):
            next_at = None if schedule.paused else schedule.next_run(ctx.app.settings)
            place = place_of(await tx.lanes.get(schedule.lane))
            rows.append(ScheduleRow(schedule.id, schedule.line, schedule.text, place, next_at))
        notice = ScheduleList(tuple(rows)) if rows else ScheduleNote("none")
        await tx.outbox.add(ctx.message.place, notice)


async def _resume_or_remove(ctx: MessageContext, number: int, *, resume: bool) -> None:
    async with ctx.mark_handled() as tx:
        schedules = {one.id: one for one in await Schedules(tx).in_project(ctx.project)}
        notice: Notice
        if number not in schedules:
            notice = ScheduleNote("unknown", str(number))
        elif resume:
            notice = await _resume(ctx.app.settings, tx, schedules[number], ctx.message.user)
        else:
            notice = await _remove(tx, schedules[number])
        await tx.outbox.add(ctx.message.place, notice)


async def on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        if (schedule := await Schedules(tx).find(press.action.ref)) is None:
            return ScheduleNote("unknown", str(press.action.ref))
        if press.action.verb == RESUME:
            notice = await _resume(app.settings, tx, schedule, press.user)
        else:
            notice = await _remove(tx, schedule)
        await tx.outbox.add(press.place, notice)
    return None


async def _resume(settings: Settings, tx: Transaction, schedule: Schedule, user: int) -> Scheduled:
    """`user` becomes its author. The runs that it missed while it was paused are skipped."""
    since = tx.now if schedule.paused else schedule.since
    resumed = await Schedules(tx).update(schedule, paused=False, failures=0, since=since, user=user)
    return Scheduled("resumed", resumed.id, resumed.line, resumed.text, resumed.next_run(settings))


async def _remove(tx: Transaction, schedule: Schedule) -> Scheduled:
    await Schedules(tx).delete(schedule.id)
    return Scheduled("removed", schedule.id, schedule.line, schedule.text, 0)
