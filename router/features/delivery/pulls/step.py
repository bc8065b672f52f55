"""One step of following a pull request. It cannot write once `Pulls.instruct` replaces it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from router.api import AppContext, Lane, Transaction
from router.features.delivery.attempt import SupersededError
from router.features.delivery.message import updates
from router.features.delivery.pulls import status
from router.features.delivery.pulls.store import Pull, Pulls
from router.features.gates import api as gates
from router.features.gates.changes import Change, Finding


class BlockedError(Exception):
    """The step cannot be done until the user acts."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.why)
        self.finding = finding


@dataclass
class Step:
    app: AppContext
    lane: Lane
    change: Change
    pull: Pull

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Open a transaction, or raise `SupersededError` if there is a newer instruction."""
        async with self.app.store.transaction() as tx:
            now = await Pulls(tx).get(self.pull.id)
            if now.serial == self.pull.serial:
                self.pull = now
                yield tx
                return
        raise SupersededError

    async def save(self, tx: Transaction, **fields: object) -> None:
        self.pull = await Pulls(tx).update(self.pull, **fields)

    async def announce(self, tx: Transaction) -> None:
        """Ping the user, once, if the pull request has come to need them."""
        now = await status.of(tx, self.pull)
        state = f"{now.phase}:{now.commit}"
        needs_user = now.phase in status.NEEDS_USER or now.phase == "pushed"
        if needs_user and state != self.pull.announced:
            await self.save(tx, announced=state, since=tx.now)
            await updates.post_again(tx, self.change, self.change.user)


async def change_of(tx: Transaction, pull: Pull) -> Change:
    return next(one for one in await gates.of_lane(tx, pull.lane) if one.id == pull.change)
