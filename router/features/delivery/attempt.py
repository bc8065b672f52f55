"""One attempt at a wish, which may change the store only for as long as the wish stands."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from router.api import AppContext, Lane, Notice, TaskState, Transaction
from router.features.delivery import pending_actions
from router.features.delivery.notices import DeliveryNote, Halt, Halted, SentBack
from router.features.delivery.store import Blocker, Deliveries, Delivery
from router.features.gates.changes import Finding

MAX_ROUNDS = 2


class OverriddenError(Exception):
    """The wish is called off, or another has been made and gets a step of its own."""


@dataclass(frozen=True)
class Attempt:
    app: AppContext
    lane: Lane
    delivery: Delivery  # as it was when the step began

    @property
    def is_finishing(self) -> bool:
        return self.delivery.pending_action == "finish"

    def is_waived(self, what: str, commit: str) -> bool:
        return f"{what}:{commit}" in self.delivery.waived

    async def is_moot(self) -> bool:
        """A mere new wish lets a review run on, if it has begun: it is paid for, and wanted."""
        async with self.app.store.transaction() as tx:
            now, mine = await Deliveries(tx).get(self.lane.id), self.delivery
        waits = bool(self.app.side_runs.waiting_in(mine.id))
        return (
            not now.pending_action or now.waived != mine.waived or (waits and now.made != mine.made)
        )

    @asynccontextmanager
    async def current(self) -> AsyncIterator[Transaction]:
        """A transaction, provided that the wish still stands."""
        async with self.app.store.transaction() as tx:
            now = await Deliveries(tx).get(self.lane.id)
            if not now.pending_action or now.made != self.delivery.made:
                raise OverriddenError
            if not (why := await self._why_called_off(tx)):
                yield tx
                return
            await pending_actions.cancel(tx, now)
            await self.tell(tx, DeliveryNote(why))
        raise OverriddenError

    @asynccontextmanager
    async def ending(self) -> AsyncIterator[Transaction]:
        async with self.current() as tx:
            await Deliveries(tx).move(self.lane.id, "", None)
            yield tx

    async def tell(self, tx: Transaction, notice: Notice) -> None:
        await tx.outbox.add(self.delivery.place, notice, self.delivery.user)

    async def send_back(
        self, tx: Transaction, why: Halt, blocker: Blocker, *findings: Finding
    ) -> None:
        """Claude mends it, unless it has had its rounds."""
        if (rounds := self.delivery.rounds + 1) > MAX_ROUNDS:
            await self.halt(tx, why, blocker, *findings)
        else:
            await self.tell(tx, SentBack(rounds, findings))
            await pending_actions.send_back(
                tx, await Deliveries(tx).get(self.lane.id), blocker, rounds
            )

    async def halt(self, tx: Transaction, why: Halt, blocker: Blocker, *findings: Finding) -> None:
        choices = await pending_actions.offer(tx, self.lane.id, blocker)
        await self.tell(tx, Halted(choices, why, findings))

    async def _why_called_off(self, tx: Transaction) -> Literal["overtaken", "work_failed"] | None:
        if not (self.is_finishing and (task := await tx.tasks.latest(self.lane.id))):
            return None
        if task.id > self.delivery.last_task:
            return "overtaken"
        return "work_failed" if self.delivery.waited and task.state is TaskState.FAILED else None
