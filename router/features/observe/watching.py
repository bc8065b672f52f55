"""The observer's round: probes, leftovers, then an alert or a proposal for what is amiss."""

from __future__ import annotations

from dataclasses import dataclass, field

import anyio

from relay.host import HostError
from router.api import DAY, HOUR, AppContext, Transaction, channel_for_news, events
from router.features.observe import anomalies, rollup
from router.features.observe.advice import Adviser
from router.features.observe.anomalies import Anomaly
from router.features.observe.metric_rows import MetricRow
from router.features.observe.notices import Alert
from router.features.observe.readings import DAYS
from router.features.observe.snapshot import midnight
from router.features.observe.store import Episode, Episodes, MetricRows
from router.features.proposals import api as proposals

PROBE_LIMIT = 30  # seconds
CALM = HOUR  # away for this long, an anomaly's episode is over


@dataclass
class Watcher:
    adviser: Adviser
    _pids: set[int] = field(default_factory=set)  # left over at the last round

    async def round(self, app: AppContext) -> None:
        async with anyio.create_task_group() as probes:
            for name, probe in app.settings.observe.probes.items():
                probes.start_soon(_probe, app, name, probe)
        await self._census(app)
        found = anomalies.find(await rollup.sheet(app))
        async with app.store.transaction() as tx:
            await MetricRows(tx).add([MetricRow("awake", midnight(app.settings, tx.now), "")])
            episodes = await Episodes(tx).since(tx.now - DAYS * DAY)
            for anomaly in found:
                alike = [e for e in episodes if e.anomaly.target == anomaly.target]
                await self._follow(app, tx, anomaly, alike)
            for episode in await Episodes(tx).since(tx.now):
                if episode.seen <= tx.now - CALM:
                    await Episodes(tx).update(episode, open=False)

    async def _census(self, app: AppContext) -> None:
        async with app.store.transaction() as tx:
            if not await tx.events.last(events.RequestSent):
                return
        found = await app.host.leftovers()
        # One that is there only once was on its way out.
        staying = [process for process in found if process.pid in self._pids]
        self._pids = {process.pid for process in found}
        counted = events.LeftoversCounted(
            browsers="\n".join(sorted(p.name for p in staying if p.is_browser)),
            others="\n".join(sorted(p.name for p in staying if not p.is_browser)),
        )
        async with app.store.transaction() as tx:
            last = await tx.events.last(events.LeftoversCounted)
            if last is None or last.event != counted:
                await tx.events.add(counted)

    async def _follow(
        self, app: AppContext, tx: Transaction, anomaly: Anomaly, alike: list[Episode]
    ) -> None:
        settings = app.settings
        if (place := await channel_for_news(settings, tx, anomaly.project)) is None:
            return  # its episode begins when there is someone to tell
        episode = next((one for one in alike if one.open), None)
        if episode:
            await Episodes(tx).update(episode, anomaly=anomaly, seen=tx.now)
        else:
            alike.append(episode := await Episodes(tx).put(Episode(anomaly, tx.now, tx.now)))
            if not anomaly.is_told:
                await tx.outbox.add(place, Alert(anomaly))
        lasts = tx.now - episode.began >= settings.observe.propose_after
        recurs = len(alike) >= settings.observe.propose_at
        if (lasts or recurs) and (proposal := await self.adviser.advise(settings, tx, anomaly)):
            await proposals.propose(tx, proposal, place)


async def _probe(app: AppContext, name: str, probe: str) -> None:
    """Neither the probe nor its output is stored: either may hold a key."""
    try:
        if probe.startswith(("http://", "https://")):
            fault = await app.host.reach(probe)
        else:
            code = (await app.host.shell("/", probe, PROBE_LIMIT)).code
            fault = "" if code == 0 else "timed out" if code is None else f"exit status {code}"
    except (HostError, ValueError) as error:
        fault = type(error).__name__
    async with app.store.transaction() as tx:
        await tx.events.add(events.ProbeRun(fault, name))
