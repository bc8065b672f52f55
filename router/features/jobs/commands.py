"""The `!jobs` command, a job's buttons, and its part in `status` and `stop`."""

from __future__ import annotations

from relay.host import HostError
from router.api import (
    AppContext,
    Button,
    Command,
    Lane,
    MessageContext,
    Misused,
    Notice,
    Press,
    SimpleReply,
    Subcommands,
    Transaction,
    activate_lane,
)
from router.features.jobs import control, notices
from router.features.jobs.notices import JobList, JobLog, JobNote, JobRow
from router.features.jobs.store import Job, Jobs

LISTED = 6
LOG_SHOWN = 200_000  # characters

_SUBCOMMANDS = Subcommands(
    alone=("", "list", "log", "stop", "start"),
    with_number=("log", "stop", "start"),
    synonyms={
        "列出": "list",
        "logs": "log",
        "日志": "log",
        "日誌": "log",
        "停止": "stop",
        "restart": "start",
        "启动": "start",
        "啟動": "start",
    },
    number_first=True,
)


async def running_jobs(tx: Transaction, lane: int) -> Notice | None:
    live = await Jobs(tx).live_in(lane)
    return JobList(tuple(map(_row, live))) if live else None


class JobWork:
    async def doing(self, tx: Transaction, lane: int) -> str:
        """Nothing: a job does not keep its iteration busy."""
        return ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        """After `stop`, nothing runs in the thread, and no job's end wakes the agent."""
        for job in await Jobs(tx).news():
            if job.lane == lane:
                await Jobs(tx).update(job, is_news=False)
        live = await Jobs(tx).live_in(lane)
        for job in live:
            await control.stop(tx, job, "by_user")
        return len(live)


async def _on_command(ctx: MessageContext) -> None:
    if (subcommand := _SUBCOMMANDS.parse(ctx.argument)) is None:
        await ctx.reply(Misused("jobs"))
        return
    async with ctx.app.store.transaction() as tx:
        latest = await Jobs(tx).latest_in(ctx.lane.id, LISTED)
        job = next(iter(latest), None)
        if subcommand.operand:
            job = await Jobs(tx).find_in(ctx.lane.id, subcommand.number)
    if job is None:
        await ctx.reply(JobNote("unknown", subcommand.number) if latest else JobNote("none"))
    elif subcommand.verb in ("", "list"):
        await ctx.reply(JobList(tuple(map(_row, latest))))
    elif subcommand.verb == "log":
        await ctx.reply(await _log(ctx.app, ctx.lane, job))
    else:
        async with ctx.mark_handled() as tx:
            if subcommand.verb == "stop":
                refusal = await _stop(tx, job.id)
            else:
                refusal = await _start_again(ctx.app, tx, job, ctx.message.user)
            if refusal:
                await tx.outbox.add(ctx.message.place, refusal)


async def _on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        if (job := await Jobs(tx).find(press.action.ref)) is None:
            return SimpleReply("too_late")
        if press.action.verb == notices.STOP:
            return await _stop(tx, job.id)
        if press.action.verb == notices.START:
            return await _start_again(app, tx, job, press.user)
        lane = await tx.lanes.get(job.lane)
    log = await _log(app, lane, job)
    async with app.store.transaction() as tx:
        await tx.outbox.add(press.place, log)
    return None


async def _log(app: AppContext, lane: Lane, job: Job) -> JobLog:
    try:
        text = await control.read_log(app, lane, job, LOG_SHOWN)
    except HostError as error:
        text = job.output or str(error)
    return JobLog(job.id, job.command, text)


async def _stop(tx: Transaction, number: int) -> JobNote | None:
    if not (job := await Jobs(tx).get(number)).is_live:
        return JobNote("not_running", number)
    await control.stop(tx, job, "by_user")
    return None


async def _start_again(app: AppContext, tx: Transaction, job: Job, user: int) -> JobNote | None:
    """Repeat a job under a new number. A dev server gets the `dev` command as it is now."""
    lane = await tx.lanes.get(job.lane)
    command = app.settings.project(lane.project).dev.strip() if job.is_dev else job.command
    if not command:
        return JobNote("no_dev")
    started = await control.start(
        tx, Job(lane.id, user, command, job.is_dev, True, job.needs_no_sandbox)
    )
    if isinstance(started, JobNote):
        return started
    await activate_lane(app.settings, tx, lane)
    return None


def _row(job: Job) -> JobRow:
    return JobRow(job.id, job.command, job.began, job.first_port, job.ending, job.code or 0)


COMMAND = Command("jobs", ("!jobs", "!job"), _on_command, "text", "iteration")
BUTTONS: dict[str, Button] = dict.fromkeys((notices.LOG, notices.STOP, notices.START), _on_press)
