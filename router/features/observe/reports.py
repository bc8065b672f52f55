"""Builds `!report`, the weekly report, the daily overview and the workbench's indicators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from router.api import (
    WEEK,
    AppContext,
    IterationRow,
    MessageContext,
    Transaction,
    channel_for_news,
    overrides,
    queries,
)
from router.features.observe import anomalies, rollup
from router.features.observe.anomalies import Anomaly
from router.features.observe.indicators import DEFINITIONS, Indicator, IndicatorName, IndicatorState
from router.features.observe.notices import DailyOverview, ProposalsWaiting, Report, ReportRow
from router.features.observe.snapshot import MetricsSnapshot
from router.features.observe.store import Episodes
from router.features.proposals import api as proposals
from router.features.proposals.proposal import Proposal


async def on_command(ctx: MessageContext) -> None:
    await ctx.reply(await _report(ctx.app, "now"))


async def post_weekly(app: AppContext) -> None:
    report = await _report(app, "weekly")
    async with app.store.transaction() as tx:
        if place := await channel_for_news(app.settings, tx):
            await tx.outbox.add(place, report)


async def _report(app: AppContext, why: Literal["now", "weekly"]) -> Report:
    snapshot = await rollup.take_snapshot(app)
    async with app.store.transaction() as tx:
        past = await Episodes(tx).since(tx.now - WEEK) if why == "weekly" else []
        changed = await overrides.current(tx)
    # A memory file that was full earlier in the week needs no warning once it has room.
    earlier = (episode.anomaly for episode in past if episode.anomaly.why != "memory_full")
    found = tuple({a.target: a for a in (*earlier, *anomalies.find(snapshot))}.values())
    return Report(why, tuple(map(ReportRow.of, _indicators(snapshot, found))), found, changed)


async def recent_proposals(app: AppContext) -> tuple[Proposal, ...]:
    async with app.store.transaction() as tx:
        return tuple(await proposals.recent(tx))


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
        items = await queries.waiting_items(tx)
        for project in await queries.projects(tx):
            notice = await _overview(app, tx, project.name, items)
            has_news = notice.waiting or notice.active
            if has_news and (place := await channel_for_news(app.settings, tx, project.name)):
                await tx.outbox.add(place, notice)
        names = tuple(p.name for p in await proposals.recent(tx) if p.state == "open")
        if names and (place := await channel_for_news(app.settings, tx)):
            await tx.outbox.add(place, ProposalsWaiting(names))


async def _overview(
    app: AppContext, tx: Transaction, project: str, items: Sequence[queries.WaitingItem]
) -> DailyOverview:
    waiting, active = [], []
    for item in (item for item in items if item.project == project):
        state = "waiting" if item.why == "question" else item.why
        lane = await tx.lanes.get(item.lane)
        waiting.append(IterationRow(item.name or project, state, item.since, lane.place))
    for lane in await tx.lanes.active_iterations(project):
        if all(item.lane != lane.id for item in items):
            doing = [task.state.value for task in await tx.tasks.unfinished(lane.id, 1)]
            doing += [await work.doing(tx, lane.id) for work in app.background_work]
            activity = next(filter(None, doing), "idle")
            active.append(IterationRow(lane.name, activity, lane.active_at, lane.place))
    return DailyOverview(project, tuple(waiting), tuple(active))
