"""The periodic check: runs probes, counts leftover processes, then alerts and proposes."""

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
from router.features.observe.snapshot import TREND_DAYS, midnight
from router.features.observe.store import Episode, Episodes, MetricRows
from router.features.proposals import api as proposals

PROBE_TIMEOUT = 30  # seconds
EPISODE_GAP = HOUR  # an episode ends once its anomaly has been gone for this long


@dataclass
class Monitor:
    adviser: Adviser
    _previous_pids: set[int] = field(default_factory=set)  # left over at the last check

    async def check(self, app: AppContext) -> None:
        async with anyio.create_task_group() as probes:
            for name, probe in app.settings.observe.probes.items():
                probes.start_soon(_probe, app, name, probe)
        await self._count_leftovers(app)
        found = anomalies.find(await rollup.take_snapshot(app))
        async with app.store.transaction() as tx:
            await MetricRows(tx).add([MetricRow("awake", midnight(app.settings, tx.now), "")])
            recent = await Episodes(tx).since(tx.now - TREND_DAYS * DAY)
            for anomaly in found:
                episodes = [e for e in recent if e.anomaly.target == anomaly.target]
                await self._track(app, tx, anomaly, episodes)
            for episode in await Episodes(tx).since(tx.now):
                if episode.seen <= tx.now - EPISODE_GAP:
                    await Episodes(tx).update(episode, open=False)

    async def _count_leftovers(self, app: AppContext) -> None:
        async with app.store.transaction() as tx:
            if not await tx.events.last(events.RequestSent):
                return
        found = await app.host.leftovers()
        # Count a process only if the last check saw it too. A new one may just be exiting.
        staying = [process for process in found if process.pid in self._previous_pids]
        self._previous_pids = {process.pid for process in found}
        counted = events.LeftoversCounted(
            browsers="\n".join(sorted(p.name for p in staying if p.is_browser)),
            others="\n".join(sorted(p.name for p in staying if not p.is_browser)),
        )
        async with app.store.transaction() as tx:
            last = await tx.events.last(events.LeftoversCounted)
            if last is None or last.event != counted:
                await tx.events.add(counted)

    async def _track(
        self, app: AppContext, tx: Transaction, anomaly: Anomaly, episodes: list[Episode]
    ) -> None:
        """Alert once per episode, and propose a change if the anomaly persists or recurs."""
        settings = app.settings
        if (place := await channel_for_news(settings, tx, anomaly.project)) is None:
            return  # its episode begins when there is someone to tell
        episode = next((one for one in episodes if one.open), None)
        if episode:
            await Episodes(tx).update(episode, anomaly=anomaly, seen=tx.now)
        else:
            episode = await Episodes(tx).put(Episode(anomaly, began=tx.now, seen=tx.now))
            episodes.append(episode)
            if not anomaly.already_reported:
                await tx.outbox.add(place, Alert(anomaly))
        persists = tx.now - episode.began >= settings.observe.propose_after
        recurs = len(episodes) >= settings.observe.propose_at
        if (persists or recurs) and (proposal := await self.adviser.advise(settings, tx, anomaly)):
            await proposals.propose(tx, proposal, place)


async def _probe(app: AppContext, name: str, probe: str) -> None:
    """Run a URL or shell probe. Neither it nor its output is recorded: either may hold a key."""
    try:
        if probe.startswith(("http://", "https://")):
            fault = await app.host.reach(probe)
        else:
            code = (await app.host.shell("/", probe, PROBE_TIMEOUT)).code
            fault = {0: "", None: "timed out"}.get(code, f"exit status {code}")
    except (HostError, ValueError) as error:
        fault = type(error).__name__
    async with app.store.transaction() as tx:
        await tx.events.add(events.ProbeRun(fault, name))
