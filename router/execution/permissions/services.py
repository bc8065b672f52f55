"""Opens the ports that features ask for, such as a job's, to a lane's sandboxed commands."""

from __future__ import annotations

from collections.abc import Sequence

from relay import addresses
from relay.host import Run
from relay.runs import OpenServices, RunSpec
from router.model.records import Lane
from router.runtime.context import AppContext
from router.runtime.feature import Feature
from router.store.database import Transaction


async def of_features(
    app: AppContext, features: Sequence[Feature], tx: Transaction, lane: Lane
) -> tuple[str, ...]:
    sources = [feature.local_ports for feature in features if feature.local_ports]
    ports = [port for source in sources for port in await source(app, tx, lane)]
    return tuple(f"{addresses.LOCALHOST}:{port}" for port in ports)


class LateServices:
    """Tells one run of the ports that have been added since it began."""

    def __init__(self, app: AppContext, features: Sequence[Feature], lane: Lane) -> None:
        self._app, self._features, self._lane = app, features, lane
        self._sent: set[str] = set()

    async def send(self, run: Run, spec: RunSpec) -> None:
        async with self._app.store.transaction() as tx:
            wanted = await of_features(self._app, self._features, tx, self._lane)
        known = self._sent.union(spec.sandbox.services if spec.sandbox else ())
        if new := tuple(service for service in wanted if service not in known):
            self._sent.update(new)
            await run.send(OpenServices(new))
