"""Sends the user's own words as a request, at the times that a crontab line names."""

from __future__ import annotations

from relay.runs import Prompt
from router.api import (
    AppContext,
    Command,
    Feature,
    Job,
    Lane,
    MessageContext,
    Misused,
    Notice,
    Origin,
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
from router.features.schedules import cron_lines
from router.features.schedules.store import (
    Schedule,
    Scheduled,
    ScheduleList,
    ScheduleNote,
    SchedulePaused,
    ScheduleRow,
    Schedules,
)

MAX_SCHEDULES = 20  # in a project
MAX_LENGTH = 4000  # characters
MAX_FAILURES = 3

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


async def _on_command(ctx: MessageContext) -> None:
    subcommand = _SUBCOMMANDS.parse(ctx.argument)
    if ctx.message.has_enclosures:
        await ctx.reply(ScheduleNote("files"))
    elif grammar.is_blank(ctx.argument) or subcommand == Subcommand("list"):
        await _list(ctx)
    elif subcommand:
        await _resume_or_remove(ctx, subcommand.number, resume=subcommand.verb == "resume")
    elif parts := cron_lines.split(ctx.argument):
        await _add(ctx, *parts)
    else:
        await ctx.reply(Misused("schedule"))


async def _add(ctx: MessageContext, line: str, text: str) -> None:
    app, message = ctx.app, ctx.message
    async with app.store.transaction() as tx:
        count = len(await Schedules(tx).of(ctx.project))
    if refusal := cron_lines.validate(line, app.clock.now()):
        await ctx.reply(refusal)
    elif len(text) > MAX_LENGTH:
        await ctx.reply(ScheduleNote("too_long", str(MAX_LENGTH)))
    elif count >= MAX_SCHEDULES:
        await ctx.reply(ScheduleNote("too_many", str(MAX_SCHEDULES)))
    else:
        lane = await enter_lane(ctx)
        async with ctx.mark_handled() as tx:
            one = await Schedules(tx).put(Schedule(lane.id, message.user, line, text, tx.now))
            notice = Scheduled("added", one.id, line, text, _next_run(app.settings, one))
            await tx.outbox.add(message.place, notice)


async def _list(ctx: MessageContext) -> None:
    async with ctx.mark_handled() as tx:
        rows = []
        for one in await Schedules(tx).of(ctx.project):
            next_at = None if one.paused else _next_run(ctx.app.settings, one)
            place = _place(await tx.lanes.get(one.lane))
            rows.append(ScheduleRow(one.id, one.line, one.text, place, next_at))
        notice = ScheduleList(tuple(rows)) if rows else ScheduleNote("none")
        await tx.outbox.add(ctx.message.place, notice)


async def _resume_or_remove(ctx: MessageContext, number: int, *, resume: bool) -> None:
    settings = ctx.app.settings
    async with ctx.mark_handled() as tx:
        one = next((s for s in await Schedules(tx).of(ctx.project) if s.id == number), None)
        notice: Notice = ScheduleNote("unknown", str(number))
        if one and resume:
            since = tx.now if one.paused else one.since
            fresh = {"paused": False, "failures": 0, "since": since, "user": ctx.message.user}
            one = await Schedules(tx).update(one, **fresh)
            notice = Scheduled("resumed", number, one.line, one.text, _next_run(settings, one))
        elif one:
            await Schedules(tx).delete(number)
            notice = Scheduled("removed", number, one.line, one.text, 0)
        await tx.outbox.add(ctx.message.place, notice)


async def _tick(app: AppContext) -> None:
    audience = await app.surface.audience()
    async with app.store.transaction() as tx:
        for one in await Schedules(tx).running():
            one = await _record_outcome(tx, one)
            if one.failures >= MAX_FAILURES:
                await _pause(tx, one, SchedulePaused("failures", one.id, one.text))
            elif one.user not in audience:
                await _pause(tx, one, SchedulePaused("author", one.id, one.text))
            elif _next_run(app.settings, one) <= tx.now:
                # However many turns have passed, this one stands for them all.
                one = await Schedules(tx).update(one, since=tx.now)
                if one.task is None:
                    await _send(app.settings, tx, one)


async def _skip_due_runs(app: AppContext, tx: Transaction) -> list[int]:
    due = [one for one in await Schedules(tx).running() if _next_run(app.settings, one) <= tx.now]
    for one in due:
        await Schedules(tx).update(one, since=tx.now)
    return [_place(await tx.lanes.get(one.lane)) for one in due]


async def _record_outcome(tx: Transaction, one: Schedule) -> Schedule:
    if one.task is None or not (state := (await tx.tasks.get(one.task)).state).finished:
        return one
    failures = 0 if state is TaskState.DONE else one.failures + (state is TaskState.FAILED)
    return await Schedules(tx).update(one, task=None, failures=failures)


async def _send(settings: Settings, tx: Transaction, one: Schedule) -> None:
    lane = await tx.lanes.get(one.lane)
    if lane.is_chat:
        # Binding a channel anew gives it a new chat, even if the project is the same.
        binding = await tx.bindings.get(lane.channel)
        if binding.project != lane.project:
            await _pause(tx, one, SchedulePaused("rebound", one.id, one.text))
            return
        lane = await tx.lanes.get(binding.chat)
    place = _place(lane)
    await tx.outbox.add(
        place, Scheduled("sent", one.id, one.line, one.text, _next_run(settings, one))
    )
    await activate_lane(settings, tx, lane)
    task = await enqueue(
        tx, lane.id, Prompt(one.text), Origin.SCHEDULE, place=place, user=one.user, schedule=one.id
    )
    await Schedules(tx).update(one, task=task.id, lane=lane.id)


async def _pause(tx: Transaction, one: Schedule, notice: SchedulePaused) -> None:
    await Schedules(tx).update(one, paused=True)
    user = None if notice.why == "author" else one.user
    await tx.outbox.add(_place(await tx.lanes.get(one.lane)), notice, user)


def _next_run(settings: Settings, one: Schedule) -> float:
    return cron(settings, one.line, one.since)


def _place(lane: Lane) -> int:
    return lane.place or lane.channel


SCHEDULES = Feature(
    # It takes a name, not a text, so that a quote may follow the word with no space between.
    commands=[
        Command(
            "schedule",
            ("!schedules", "!schedule"),
            _on_command,
            "name",
            "project",
            carries_files=True,
        )
    ],
    jobs=[Job("schedules", lambda last: last // 60 * 60 + 60, _tick)],
    after_restore=_skip_due_runs,
)
