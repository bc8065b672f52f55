"""Hands a change back to the gates, or ends it, when its pull request is merged or closed."""

from __future__ import annotations

from dataclasses import replace

from relay.forges.base import PullRequest
from router.api import Transaction
from router.features.delivery import pending_actions
from router.features.delivery.message import updates
from router.features.delivery.pulls import remote
from router.features.delivery.pulls.notices import PullClosed
from router.features.delivery.pulls.step import Step
from router.features.delivery.pulls.store import Pull
from router.features.delivery.store import Deliveries
from router.features.gates import api as gates
from router.features.gates.changes import Change


async def merged(step: Step, found: PullRequest) -> None:
    pull, change = step.pull, step.change
    await remote.fetch(step.app, step.lane, pull.base)  # here, where an outage is waited out
    is_earlier = found.head != pull.head and found.head in pull.earlier_heads
    async with step.transaction() as tx:
        if is_earlier or (pull.step == "pushing" and found.head != pull.head):
            # The latest work missed the merge, so the iteration must not count as merged.
            await gates.set_data(tx, change, change.data | {"last_task": 0})
        await step.save(
            tx,
            step="merged",
            merge_commit=found.merge_commit,
            head=found.head if is_earlier else pull.head,
            shown=found.head,
            problem=None,
            remark=None,
        )
        await _cancel_update(tx, pull)
        await hand_back(tx, step.pull, change)


async def hand_back(tx: Transaction, pull: Pull, change: Change) -> None:
    """Queue the change again, for the local base to catch up and for `deploy`."""
    await gates.accept(tx, change if pull.reverts else replace(change, candidate=pull.merge_commit))


async def closed(step: Step) -> None:
    pull, change = step.pull, step.change
    async with step.transaction() as tx:
        await step.save(tx, step="closed", problem=None, remark=None)
        await _cancel_update(tx, pull)
        await gates.decline(tx, change)
        notice = PullClosed("revert" if pull.reverts else "work", pull.number, pull.url)
        if pull.reverts:  # the message goes back to showing the merge
            await tx.outbox.add(change.place, notice, change.user)
        else:
            await updates.end(tx, pull.lane, change.place, change.user, notice, change.id)


async def _cancel_update(tx: Transaction, pull: Pull) -> None:
    """Cancel a pending automatic fix, which would open another pull request."""
    delivery = await Deliveries(tx).of(pull.lane)
    if pull.reverts or delivery.asked:
        return
    await gates.stop_unapplied(tx, pull.lane)
    if delivery.pending_action == "finish":
        await pending_actions.cancel(tx, delivery)
