"""One attempt at a pending review or finish. It may write only while that is still wanted."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal

from router.api import AppContext, Lane, Notice, TaskState, Transaction
from router.features.delivery import pending_actions
from router.features.delivery.message import updates
from router.features.delivery.message.store import Return
from router.features.delivery.notices import DeliveryNote, Halted, HaltReason, Reviewed
from router.features.delivery.store import Blocker, Deliveries, Delivery
from router.features.gates.changes import Finding

MAX_ROUNDS = 2  # of sending the work back to Claude, before the user has to decide


class SupersededError(Exception):
    """The pending action was cancelled, or replaced by one that gets its own attempt."""


@dataclass(frozen=True)
class Attempt:
    app: AppContext
    lane: Lane
    delivery: Delivery  # as it was when the attempt began

    @property
    def is_finishing(self) -> bool:
        return self.delivery.pending_action == "finish"

    def is_waived(self, what: str, commit: str) -> bool:
        return f"{what}:{commit}" in self.delivery.waived

    async def should_cancel(self) -> bool:
        """Whether to cancel this attempt.

        A new request alone does not cancel a review that has started: its tokens are spent.
        """
        async with self.app.store.transaction() as tx:
            now = await Deliveries(tx).get(self.lane.id)
        if not now.pending_action or now.waived != self.delivery.waived:
            return True
        is_review_waiting = bool(self.app.side_runs.waiting_in(self.lane.id))
        return is_review_waiting and now.action_serial != self.delivery.action_serial

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Open a transaction, or raise `SupersededError` if the action is no longer wanted."""
        async with self.app.store.transaction() as tx:
            now = await Deliveries(tx).get(self.lane.id)
            if not now.pending_action or now.action_serial != self.delivery.action_serial:
                raise SupersededError
            if not (why := await self._reason_to_cancel(tx)):
                yield tx
                return
            await pending_actions.cancel(tx, now)
            await self.tell(tx, DeliveryNote(why))
        raise SupersededError

    @asynccontextmanager
    async def completing(self) -> AsyncIterator[Transaction]:
        """As `transaction`, and clears the pending action: the attempt's last write."""
        async with self.transaction() as tx:
            await Deliveries(tx).move(self.lane.id, "", None)
            yield tx

    async def tell(self, tx: Transaction, notice: Notice) -> None:
        await tx.outbox.add(self.delivery.place, notice, self.delivery.user)

    async def end_with(self, tx: Transaction, notice: Notice) -> None:
        """Put `notice` in place of the delivery's message, and ping the user."""
        await updates.end(tx, self.lane.id, self.delivery.place, self.delivery.user, notice)

    async def send_back(
        self,
        tx: Transaction,
        why: HaltReason,
        blocker: Blocker,
        *findings: Finding,
        review: Reviewed | None = None,
    ) -> None:
        """Have Claude fix the problem. After `MAX_ROUNDS`, ask the user instead."""
        if (rounds := self.delivery.rounds + 1) > MAX_ROUNDS:
            await self.halt(tx, why, blocker, *findings, review=review)
        else:
            rejected = review.commit if review else ""
            await pending_actions.send_back(
                tx, await Deliveries(tx).get(self.lane.id), blocker, rounds
            )
            await updates.show_return(tx, self.delivery, Return(rejected, findings))

    async def halt(
        self,
        tx: Transaction,
        why: HaltReason,
        blocker: Blocker,
        *findings: Finding,
        review: Reviewed | None = None,
    ) -> None:
        """Tell the user what stopped the work, with buttons for what they can do."""
        choices = await pending_actions.offer(tx, self.lane.id, blocker)
        await self.end_with(tx, Halted(choices, why, findings, review))

    async def _reason_to_cancel(
        self, tx: Transaction
    ) -> Literal["overtaken", "work_failed"] | None:
        """A finish is cancelled by a newer request, or if the task that it waited for failed."""
        if not (self.is_finishing and (task := await tx.tasks.latest(self.lane.id))):
            return None
        if task.id > self.delivery.last_task:
            return "overtaken"
        return "work_failed" if self.delivery.waited and task.state is TaskState.FAILED else None
