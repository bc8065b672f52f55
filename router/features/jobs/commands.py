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

LISTED = control.MOST_IN_ALL
LOG_SHOWN = 200_000  # characters

_CHANGES = ("stop", "start")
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
    seen_from = await tx.lanes.get(lane)
    live = [job for job in await Jobs(tx).latest_in(seen_from, LISTED) if job.is_live]
    return await _list(tx, seen_from, live) if live else None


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
    subcommand = _SUBCOMMANDS.parse(ctx.argument)
    # In a channel, the latest job may be of any iteration, so it is not changed without a number.
    if subcommand is None or (
        ctx.lane.is_chat and subcommand.verb in _CHANGES and not subcommand.operand
    ):
        await ctx.reply(Misused("jobs"))
        return
    async with ctx.app.store.transaction() as tx:
        latest = await Jobs(tx).latest_in(ctx.lane, LISTED)
        listing, job = await _list(tx, ctx.lane, latest), next(iter(latest), None)
        if subcommand.operand:
            job = await Jobs(tx).find_in(ctx.lane, subcommand.number)
    if job is None:
        await ctx.reply(JobNote("unknown", subcommand.number) if latest else JobNote("none"))
    elif subcommand.verb == "log":
        await ctx.reply(await _log(ctx.app, job))
    elif subcommand.verb in _CHANGES:
        place, user = ctx.message.place, ctx.message.user
        async with ctx.mark_handled() as tx:
            if note := await _change(ctx.app, tx, job.id, subcommand.verb, place, user):
                await tx.outbox.add(place, note)
    else:
        await ctx.reply(listing)


async def _on_press(app: AppContext, press: Press) -> Notice | None:
    async with app.store.transaction() as tx:
        if (job := await Jobs(tx).find(press.action.ref)) is None:
            return SimpleReply("too_late")
        if press.action.verb != notices.LOG:
            verb = "stop" if press.action.verb == notices.STOP else "start"
            return await _change(app, tx, job.id, verb, press.place, press.user)
    log = await _log(app, job)
    async with app.store.transaction() as tx:
        await tx.outbox.add(press.place, log)
    return None


async def _change(
    app: AppContext, tx: Transaction, number: int, verb: str, place: int, user: int
) -> JobNote | None:
    """Stop or restart a job. Its thread is told the result, so another place gets a note."""
    job = await Jobs(tx).get(number)
    if refusal := await (_stop(tx, job) if verb == "stop" else _start_again(app, tx, job, user)):
        return refusal
    is_here = place == control.place_of(await tx.lanes.get(job.lane))
    return None if is_here else JobNote("stopping" if verb == "stop" else "restarting", number)


async def _log(app: AppContext, job: Job) -> JobLog:
    async with app.store.transaction() as tx:
        lane = await tx.lanes.get(job.lane)
    try:
        text = await control.read_log(app, lane, job, LOG_SHOWN)
    except HostError as error:
        text = job.output or str(error)
    return JobLog(job.id, job.command, text)


async def _stop(tx: Transaction, job: Job) -> JobNote | None:
    if not job.is_live:
        return JobNote("not_running", job.id)
    await control.stop(tx, job, "by_user")
    return None


async def _start_again(app: AppContext, tx: Transaction, job: Job, user: int) -> JobNote | None:
    """Repeat a job under a new number. A dev server gets the `dev` command as it is now."""
    lane = await tx.lanes.get(job.lane)
    command = app.settings.project(lane.project).dev.strip() if job.is_dev else job.command
    if not command:
        return JobNote("no_dev")
    again = Job(
        lane.id, user, command, job.is_dev, is_approved=True, needs_no_sandbox=job.needs_no_sandbox
    )
    started = await control.start(tx, again)
    if isinstance(started, JobNote):
        return started
    await activate_lane(app.settings, tx, lane)
    return None


async def _list(tx: Transaction, seen_from: Lane, jobs: list[Job]) -> JobList:
    rows = []
    for job in jobs:
        name = (await tx.lanes.get(job.lane)).name if seen_from.is_chat else ""
        port, code = job.first_port, job.code or 0
        rows.append(JobRow(job.id, job.command, job.began, port, job.ending, code, name))
    return JobList(tuple(rows))


COMMAND = Command("jobs", ("!jobs", "!job"), _on_command, takes="text")
BUTTONS: dict[str, Button] = dict.fromkeys((notices.LOG, notices.STOP, notices.START), _on_press)
