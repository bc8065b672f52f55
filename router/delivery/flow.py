"""From a wish to the gates: the closing check, the review, and the way back to Claude."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from typing import Literal

from relay.history import Standing
from router.core import Core
from router.delivery import closing, review, wishes
from router.delivery.merge import Merge
from router.delivery.notices import DeliveryNote, Halted, Reviewed, Reviewing, ReviewWaits, SentBack
from router.delivery.store import Deliveries, Delivery, Obstacle, Review, Reviews
from router.gates import keeper
from router.gates.changes import Change, Finding
from router.notices import Notice
from router.records import Breaker, Lane, TaskState
from router.store.database import Transaction
from router.workers import Crew

MAX_ROUNDS = 2
REJECTED = (
    "That is the verdict of {reviewer}, an independent reviewer, on your delivery: the user did "
    "not write it. Mend what it found, commit, and call `deliver`. Where it is wrong, say why."
)


async def serve(core: Core) -> None:
    async def due() -> list[int]:
        async with core.store.transaction() as tx:
            return await Deliveries(tx).due()

    async def work(lane_id: int) -> None:
        async with core.store.transaction() as tx:
            if lane_id not in await Deliveries(tx).due():
                return
            step = _Step(core, await tx.lanes.get(lane_id), await Deliveries(tx).get(lane_id))
        await core.store.changed.unless(step.is_moot, step.take())

    await Crew(core.store.changed, due, work).serve()


class _OverriddenError(Exception):
    """Another wish has been made since this step began, and gets a step of its own."""


class _Step:
    def __init__(self, core: Core, lane: Lane, delivery: Delivery) -> None:
        self._core, self._lane, self._delivery = core, lane, delivery
        self._is_finishing = delivery.wish == "finish"

    async def is_moot(self) -> bool:
        """A mere new wish lets a review run on: it will be wanted, and is paid for."""
        async with self._core.store.transaction() as tx:
            now = await Deliveries(tx).get(self._lane.id)
        return not now.wish or now.waived != self._delivery.waived

    async def take(self) -> None:
        with suppress(_OverriddenError):
            try:
                await self._check()
            except _OverriddenError:
                raise
            except Exception as error:  # noqa: BLE001
                async with self._ending() as tx:
                    await self._halt(tx, "gate", Obstacle(), keeper.explained(error))

    async def _check(self) -> None:
        host, lane, delivery = self._core.host, self._lane, self._delivery
        async with self._current():  # before any work, in case the wish no longer holds
            pass
        await host.open_workspace(lane.workspace)
        standing = await host.history.standing(lane.workspace)
        origin = delivery.scope.origin or standing.fork
        is_empty = not await host.history.changed(lane.workspace.project, origin, standing.head)
        findings = await closing.check(host, lane, delivery.scope, standing)
        if is_empty and standing.on_branch and not standing.uncommitted:
            async with self._ending() as tx:
                if self._is_finishing or delivery.asked:
                    await self._tell(
                        tx,
                        DeliveryNote(
                            "nothing_to_merge" if self._is_finishing else "nothing_to_review"
                        ),
                    )
        elif findings and not self._is_waived("closing", standing):
            async with self._ending() as tx:
                await tx.events.add("closing_failed", lane, text := closing.for_claude(findings))
                obstacle = Obstacle(f"closing:{standing.head}", text, wish=delivery.wish)
                await self._object(tx, "closing", obstacle, findings, may_send=True)
        else:
            await self._review(standing, origin)

    async def _review(self, standing: Standing, origin: str) -> None:
        core, lane, delivery = self._core, self._lane, self._delivery
        async with core.store.transaction() as tx:
            found: Review | Finding | None = await Reviews(tx).find(review.key(lane, standing.head))
        if self._is_waived("review", standing):
            found = None
        elif isinstance(found, Review):
            async with self._current() as tx:
                if delivery.asked and not (self._is_finishing and found.verdict.verdict == "pass"):
                    await self._tell(tx, self._reviewed(found, standing, is_repeat=True))
        elif reviewer := await self._reviewer():
            found = await self._ask(reviewer, standing, origin)
        async with self._ending() as tx:
            await self._decide(tx, found, standing, origin)

    async def _reviewer(self) -> review.Reviewer | None:
        delivery = self._delivery
        is_due = self._is_finishing or delivery.asked
        if not (is_due or delivery.scope.tier != "T1" or delivery.rounds):
            return None
        reviewer = await review.choose(self._core, self._lane)
        if reviewer is None and delivery.asked and not self._is_finishing:
            async with self._current() as tx:
                await self._tell(tx, DeliveryNote("review_off"))
        return reviewer if reviewer and (is_due or not reviewer.spends_coding_quota) else None

    async def _ask(
        self, reviewer: review.Reviewer, standing: Standing, origin: str
    ) -> Review | Finding:
        async def on_outage(tx: Transaction, state: Breaker) -> None:
            assert state.fault
            now = await Deliveries(tx).get(self._lane.id)
            waiver = f"review:{standing.head}" if now.wish == "finish" else ""
            choices = await wishes.offer(tx, now, Obstacle(waiver))
            choices = replace(choices, verbs=("retry", *choices.verbs))
            await self._tell(
                tx, ReviewWaits(choices, reviewer.name, state.fault.words, state.retry_at)
            )

        async with self._current() as tx:
            await self._tell(tx, Reviewing(reviewer.name))
        commits, scope = (origin, standing.head), self._delivery.scope
        found = await review.run(self._core, self._lane, reviewer, scope, commits, on_outage)
        if isinstance(found, Review):
            async with self._core.store.transaction() as tx:
                await Reviews(tx).put(found)
                about = {"verdict": found.verdict.verdict, "tier": scope.tier, "by": found.reviewer}
                await tx.events.add("verdict", self._lane, found.text, **about)
                await self._tell(tx, self._reviewed(found, standing, is_repeat=False))
        return found

    async def _decide(
        self, tx: Transaction, found: Review | Finding | None, standing: Standing, origin: str
    ) -> None:
        delivery, waiver = self._delivery, f"review:{standing.head}"
        if isinstance(found, Finding):
            await self._halt(
                tx, "unreviewed", Obstacle(waiver if self._is_finishing else ""), found
            )
        elif found and found.verdict.verdict == "reject":
            note = REJECTED.format(reviewer=found.reviewer)
            obstacle = Obstacle(waiver, found.text, note, delivery.wish)
            await Reviews(tx).update(found, sent_back=True)
            await self._object(tx, "rejected", obstacle, (), may_send=not found.sent_back)
        elif self._is_finishing:
            scope = replace(delivery.scope, origin=origin)
            merge = Merge(
                self._lane.workspace,
                standing.head,
                scope,
                delivery.last_task,
                self._is_waived("protected", standing),
            )
            lane, where = self._lane, (delivery.place, delivery.user)
            change = Change(
                "merge", lane.project, lane.name, lane.id, *where, not delivery.asked, asdict(merge)
            )
            await keeper.submit(tx, change)

    async def _object(
        self,
        tx: Transaction,
        why: Literal["closing", "rejected"],
        obstacle: Obstacle,
        findings: tuple[Finding, ...],
        *,
        may_send: bool,
    ) -> None:
        rounds = self._delivery.rounds + 1
        if may_send and rounds <= MAX_ROUNDS:
            await self._tell(tx, SentBack(rounds, findings))
            await wishes.send_back(tx, await Deliveries(tx).get(self._lane.id), obstacle, rounds)
        else:
            await self._halt(tx, why, obstacle, *findings)

    async def _halt(
        self,
        tx: Transaction,
        why: Literal["closing", "rejected", "unreviewed", "gate"],
        obstacle: Obstacle,
        *findings: Finding,
    ) -> None:
        choices = await wishes.offer(tx, await Deliveries(tx).get(self._lane.id), obstacle)
        await self._tell(tx, Halted(choices, why, findings))

    @asynccontextmanager
    async def _current(self) -> AsyncIterator[Transaction]:
        """A transaction, provided that the wish still stands."""
        mine = self._delivery
        async with self._core.store.transaction() as tx:
            now, task = await Deliveries(tx).get(mine.id), await tx.tasks.latest(mine.id)
            if (now.wish, now.since, now.last_task, now.asked) != (
                mine.wish,
                mine.since,
                mine.last_task,
                mine.asked,
            ):
                raise _OverriddenError
            has_failed = task and task.state is TaskState.FAILED and task.since >= mine.since
            is_overtaken = task and task.id > mine.last_task
            if not (self._is_finishing and (has_failed or is_overtaken)):
                yield tx
                return
            await wishes.make(tx, now, "")
            await self._tell(tx, DeliveryNote("overtaken" if is_overtaken else "work_failed"))
        raise _OverriddenError

    @asynccontextmanager
    async def _ending(self) -> AsyncIterator[Transaction]:
        async with self._current() as tx:
            await Deliveries(tx).update(self._delivery, wish="", obstacle=None)
            yield tx

    async def _tell(self, tx: Transaction, notice: Notice) -> None:
        await tx.outbox.add(self._delivery.place, notice, self._delivery.user)

    def _is_waived(self, what: str, standing: Standing) -> bool:
        return f"{what}:{standing.head}" in self._delivery.waived

    def _reviewed(self, found: Review, standing: Standing, *, is_repeat: bool) -> Reviewed:
        tier = self._delivery.scope.tier
        return Reviewed(found.reviewer, standing.head[:7], found.verdict, tier, is_repeat)
