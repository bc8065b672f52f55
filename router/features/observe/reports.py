"""Builds `!report`, the weekly report, the daily overview and the workbench's indicators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from router.api import (
    WEEK,
    Agenda,
    AppContext,
    IterationRow,
    Lane,
    MessageContext,
    Misused,
    Notice,
    ScheduledRun,
    Transaction,
    channel_for_news,
    overrides,
    queries,
    read_agenda,
)
from router.features.observe import anomalies, rollup
from router.features.observe.anomalies import Anomaly
from router.features.observe.indicators import DEFINITIONS, Indicator, IndicatorName, IndicatorState
from router.features.observe.notices import DailyOverview, ProposalsWaiting, Report, ReportRow
from router.features.observe.snapshot import MetricsSnapshot
from router.features.observe.store import Episodes


async def on_command(ctx: MessageContext) -> None:
    await ctx.reply(await _report(ctx.app, "now"))


async def prepare_scheduled(app: AppContext, argument: str) -> ScheduledRun | Notice:
    """`!report` for a schedule."""
    if argument:
        return Misused("report")
    report = await _report(app, "now")

    async def run(tx: Transaction, _lane: Lane, place: int, user: int) -> None:
        await tx.outbox.add(place, report, user)

    return run


async def post_weekly(app: AppContext) -> None:
    report = await _report(app, "weekly")
    async with app.store.transaction() as tx:
        if place := await channel_for_news(app.settings, tx):
            await tx.outbox.add(place, report)


async def _report(app: AppContext, why: Literal["now", "weekly"]) -> Report:
    snapshot = await rollup.take_snapshot(app)
    async with app.store.transaction() as tx:
        past = await Episodes(tx).since(tx.now - WEEK) if why == "weekly" else []
        # A setting from the chat is news only where the file says something else.
        changed = tuple(
            one for one in await overrides.current(tx) if one.proposal or one.was_in_file
        )
    # A memory file that was full earlier in the week needs no warning once it has room.
    earlier = (episode.anomaly for episode in past if episode.anomaly.why != "memory_full")
    found = tuple({a.target: a for a in (*earlier, *anomalies.find(snapshot))}.values())
    return Report(why, tuple(map(ReportRow.of, _indicators(snapshot, found))), found, changed)


async def current_indicators(app: AppContext) -> tuple[Indicator, ...]:
    snapshot = await rollup.take_snapshot(app)
    return _indicators(snapshot, anomalies.find(snapshot))


def _indicators(snapshot: MetricsSnapshot, found: Sequence[Anomaly]) -> tuple[Indicator, ...]:
    return tuple(_indicator(snapshot, name, found) for name in DEFINITIONS)


def _indicator(
    snapshot: MetricsSnapshot, name: IndicatorName, found: Sequence[Anomaly]
) -> Indicator:
    measure, unit, window = DEFINITIONS[name]
    value, parts = measure(snapshot.last(window))
    kinds = {anomaly.why for anomaly in found if anomaly.indicator == name}
    state: IndicatorState = "fine"
    if kinds:
        state = "warning" if kinds == {"memory_full"} else "anomaly"
    shown = [(label, part) for label, part in parts.items() if part or unit != "count"]
    if name != "latency":  # whose parts are stages, and already in order
        shown.sort(key=lambda part: (-part[1], part[0]))
    trend = tuple(measure(day).value for day in snapshot.days)
    return Indicator(name, unit, value, trend, state, tuple(shown))


async def post_daily(app: AppContext) -> None:
    """Post each project's waiting and active iterations, and then the open proposals."""
    async with app.store.transaction() as tx:
        agenda = await read_agenda(app, tx)
        for project in await queries.projects(tx):
            notice = await _overview(tx, project.name, agenda)
            has_news = notice.waiting or notice.active
            if has_news and (place := await channel_for_news(app.settings, tx, project.name)):
                await tx.outbox.add(place, notice)
        names = tuple(row.text for row in agenda.waiting if row.kind == "proposal")
        if names and (place := await channel_for_news(app.settings, tx)):
            await tx.outbox.add(place, ProposalsWaiting(names))


async def _overview(tx: Transaction, project: str, agenda: Agenda) -> DailyOverview:
    rows = [row for row in agenda.waiting if row.project == project]
    waiting = [IterationRow(row.name or project, row.kind, row.since, row.place) for row in rows]
    active = [
        IterationRow(lane.name, agenda.state_of(lane.id) or "idle", lane.active_at, lane.place)
        for lane in await tx.lanes.active_iterations(project)
        if all(row.lane != lane.id for row in rows)
    ]
    return DailyOverview(project, tuple(waiting), tuple(active))
