"""The report, on request and weekly, and the daily overview."""

from __future__ import annotations

from typing import Literal

from router import places
from router.calls import Call
from router.core import Core
from router.notices import Listed
from router.observe import anomalies, points, rolling
from router.observe.notices import DailyOverview, ProposalsWaiting, Report, Row
from router.observe.sheet import WEEK
from router.observe.store import Episodes, Overrides
from router.proposals.desk import LISTED
from router.proposals.store import Proposals
from router.store.database import Transaction

FOR_THE_USER = ("waiting", "held")


async def on_command(call: Call) -> None:
    await call.reply(await _report(call.core, "now"))


async def weekly(core: Core) -> None:
    report = await _report(core, "weekly")
    async with core.store.transaction() as tx:
        if place := await places.for_news(core.settings, tx):
            await tx.outbox.add(place, report)


async def _report(core: Core, why: Literal["now", "weekly"]) -> Report:
    sheet = await rolling.sheet(core)
    async with core.store.transaction() as tx:
        past = await Episodes(tx).since(tx.now - WEEK) if why == "weekly" else []
        overrides = tuple(await Overrides(tx).all())
    # Memory that has been cleared since is no longer yellow.
    earlier = (episode.anomaly for episode in past if episode.anomaly.why != "memory_full")
    found = tuple({a.target: a for a in (*earlier, *anomalies.find(sheet))}.values())
    return Report(why, tuple(map(Row.of, points.readings(sheet, found))), found, overrides)


async def daily(core: Core) -> None:
    async with core.store.transaction() as tx:
        for project in dict.fromkeys(binding.project for binding in await tx.bindings.all()):
            rows = await _iterations(core, tx, project)
            waiting = tuple(row for row in rows if row.state in FOR_THE_USER)
            others = tuple(row for row in rows if row not in waiting)
            if rows and (place := await places.for_news(core.settings, tx, project)):
                await tx.outbox.add(place, DailyOverview(project, waiting, others))
        names = tuple(p.name for p in await Proposals(tx).recent(LISTED) if p.state == "open")
        if names and (place := await places.for_news(core.settings, tx)):
            await tx.outbox.add(place, ProposalsWaiting(names))


async def _iterations(core: Core, tx: Transaction, project: str) -> list[Listed]:
    """Those that are open, and any lane with work in it."""
    fronts = {task.lane: task for task in await tx.tasks.fronts()}
    busy = [lane for key in fronts if (lane := await tx.lanes.get(key)).project == project]
    rows = []
    for lane in {lane.id: lane for lane in (*busy, *await tx.lanes.iterations(project))}.values():
        if lane.id in fronts:
            state: str = fronts[lane.id].state
        elif lane.standing == "active":
            state = next(filter(None, [await e.doing(tx, lane.id) for e in core.errands]), "idle")
        else:
            continue
        rows.append(Listed(lane.name or project, state, lane.active_at, lane.place))
    return rows
