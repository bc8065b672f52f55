"""The report, on request and weekly, and the daily overview."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from router.api import (
    WEEK,
    AppContext,
    Listed,
    MessageContext,
    Transaction,
    channel_for_news,
    queries,
)
from router.features.observe import anomalies, rollup
from router.features.observe.anomalies import Anomaly
from router.features.observe.indicators import DEFINITIONS, Indicator, IndicatorName, IndicatorState
from router.features.observe.notices import DailyOverview, ProposalsWaiting, Report, ReportRow
from router.features.observe.snapshot import MetricsSnapshot
from router.features.observe.store import Episodes, Overrides
from router.features.proposals import api as proposals


async def on_command(ctx: MessageContext) -> None:
    await ctx.reply(await _report(ctx.app, "now"))


async def weekly(app: AppContext) -> None:
    report = await _report(app, "weekly")
    async with app.store.transaction() as tx:
        if place := await channel_for_news(app.settings, tx):
            await tx.outbox.add(place, report)


async def _report(app: AppContext, why: Literal["now", "weekly"]) -> Report:
    snapshot = await rollup.take_snapshot(app)
    async with app.store.transaction() as tx:
        past = await Episodes(tx).since(tx.now - WEEK) if why == "weekly" else []
        overrides = tuple(await Overrides(tx).all())
    # Memory that has been cleared since is no longer yellow.
    earlier = (episode.anomaly for episode in past if episode.anomaly.why != "memory_full")
    found = tuple({a.target: a for a in (*earlier, *anomalies.find(snapshot))}.values())
    return Report(why, tuple(map(ReportRow.of, _indicators(snapshot, found))), found, overrides)


async def current_indicators(app: AppContext) -> tuple[Indicator, ...]:
    snapshot = await rollup.take_snapshot(app)
    return _indicators(snapshot, anomalies.find(snapshot))


def _indicators(snapshot: MetricsSnapshot, found: Sequence[Anomaly]) -> tuple[Indicator, ...]:
    return tuple(
        _indicator(snapshot, point, [a for a in found if a.point == point]) for point in DEFINITIONS
    )


def _indicator(
    snapshot: MetricsSnapshot, point: IndicatorName, found: Sequence[Anomaly]
) -> Indicator:
    measure, unit, window = DEFINITIONS[point]
    value, parts = measure(snapshot.last(window))
    is_red = any(anomaly.why != "memory_full" for anomaly in found)
    state: IndicatorState = "anomaly" if is_red else "warning" if found else "fine"
    shown = [(name, part) for name, part in parts.items() if part or unit != "count"]
    if point != "latency":
        shown.sort(key=lambda part: (-part[1], part[0]))
    return Indicator(
        point, unit, value, tuple(measure(d).value for d in snapshot.days), state, tuple(shown)
    )


async def daily(app: AppContext) -> None:
    async with app.store.transaction() as tx:
        waits = await queries.waits(tx)
        for project in await queries.projects(tx):
            notice = await _overview(app, tx, project.name, waits)
            has_news = notice.waiting or notice.active
            if has_news and (place := await channel_for_news(app.settings, tx, project.name)):
                await tx.outbox.add(place, notice)
        names = tuple(p.name for p in await proposals.recent(tx) if p.state == "open")
        if names and (place := await channel_for_news(app.settings, tx)):
            await tx.outbox.add(place, ProposalsWaiting(names))


async def _overview(
    app: AppContext, tx: Transaction, project: str, waits: Sequence[queries.WaitingItem]
) -> DailyOverview:
    waiting, active = [], []
    for wait in (wait for wait in waits if wait.project == project):
        state = "waiting" if wait.why == "question" else wait.why
        waiting.append(
            Listed(wait.name or project, state, wait.since, (await tx.lanes.get(wait.lane)).place)
        )
    for lane in await tx.lanes.in_work(project):
        if all(wait.lane != lane.id for wait in waits):
            doing = [task.state.value for task in await tx.tasks.unfinished(lane.id, 1)]
            doing += [
                await background_work.doing(tx, lane.id) for background_work in app.background_work
            ]
            active.append(
                Listed(lane.name, next(filter(None, doing), "idle"), lane.active_at, lane.place)
            )
    return DailyOverview(project, tuple(waiting), tuple(active))
