"""From a wish to the gates: the closing check, the review, and the way back to Claude."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from relay.runs import ProviderDown
from router.api import AppContext, Breaker, KeyedWorkerPool, Transaction, events, stored
from router.features.delivery import base_branch, closing_check, pending_actions, review
from router.features.delivery.attempt import Attempt, OverriddenError
from router.features.delivery.landing import merge_commits
from router.features.delivery.notices import (
    ChooseBase,
    DeliveryNote,
    Reviewed,
    Reviewing,
    ReviewRefused,
    ReviewWaits,
)
from router.features.delivery.store import Blocker, Deliveries, Merge, Review, Reviews
from router.features.gates import api as gates
from router.features.gates.changes import Change, Finding
from router.features.gates.stages import explained

REJECTED = (
    "That is the verdict of {reviewer}, an independent reviewer, on your delivery: the user did "
    "not write it. Mend what it found, commit, and call `deliver`. Where it is wrong, say why."
)

_Found = Review | Finding | ProviderDown | None


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return await Deliveries(tx).due()

    async def work(lane_id: int) -> None:
        async with app.store.transaction() as tx:
            if lane_id not in await Deliveries(tx).due():
                return
            attempt = Attempt(app, await tx.lanes.get(lane_id), await Deliveries(tx).get(lane_id))
        await app.store.changed.unless(attempt.is_moot, _take(attempt))

    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def _take(attempt: Attempt) -> None:
    with suppress(OverriddenError):
        try:
            await _check(attempt)
        except OverriddenError:
            raise
        except Exception as error:  # noqa: BLE001
            async with attempt.ending() as tx:
                why = explained(error)
                await attempt.halt(
                    tx, "gate" if attempt.is_finishing else "unreviewed", Blocker(), why
                )


async def _check(attempt: Attempt) -> None:
    host, lane, delivery = attempt.app.host_of(attempt.lane.project), attempt.lane, attempt.delivery
    async with attempt.current() as tx:
        recorded = await gates.of_lane(tx, lane.id)
    await host.open_workspace(lane.workspace)
    if attempt.is_finishing and await _asks_for_base(attempt):
        return
    await host.history.share_submodule_commits(lane.workspace)
    standing = await host.history.branch_status(lane.workspace)
    project, head = lane.workspace.project, standing.head
    origin = delivery.scope.origin or standing.fork
    earlier = await merge_commits.with_unrecorded(host.history, lane.workspace, recorded)
    has_work = bool(
        await host.history.changed(project, origin, head)
        or await host.history.reverts(project, earlier, lane.workspace.base, head)
    )
    may_have_work = has_work or standing.uncommitted or not standing.on_branch
    findings = (
        await closing_check.check(host, lane, delivery.scope, standing) if may_have_work else ()
    )
    if findings and (standing.leaked or not attempt.is_waived("closing", head)):
        async with attempt.ending() as tx:
            text = closing_check.for_claude(findings)
            await tx.events.add(events.ClosingCheckFailed(text), lane)
            # A secret in the base's history cannot be taken back.
            blocker = Blocker(
                "" if standing.leaked else f"closing:{head}",
                text,
                pending_action=delivery.pending_action,
            )
            await attempt.send_back(tx, "closing", blocker, *findings)
    elif has_work:
        found = None if attempt.is_waived("review", head) else await _verdict(attempt, origin, head)
        async with attempt.ending() as tx:
            await _decide(attempt, tx, found, origin, head)
    else:
        async with attempt.ending() as tx:
            if attempt.is_finishing:
                note = DeliveryNote("already_merged" if lane.merged else "nothing_to_merge")
                await attempt.tell(tx, note)
            elif delivery.asked:
                await attempt.tell(tx, DeliveryNote("nothing_to_review"))


async def _asks_for_base(attempt: Attempt) -> bool:
    """Before a review is paid for: the base may be gone, or never have been a branch."""
    lane, names = attempt.lane, await base_branch.branches(attempt.app, attempt.lane, wait=True)
    if lane.workspace.base in names:
        return False
    async with attempt.ending() as tx:
        offered = base_branch.likeliest(lane, names)
        await attempt.tell(tx, ChooseBase("gone", lane.id, lane.workspace.base, offered))
    return True


async def _verdict(attempt: Attempt, origin: str, head: str) -> _Found:
    """None where no review is due."""
    delivery = attempt.delivery
    async with attempt.current() as tx:
        if earlier := await Reviews(tx).find(review.key(attempt.lane, head)):
            if delivery.asked and not (attempt.is_finishing and earlier.passed):
                await attempt.tell(tx, replace(_reviewed(attempt, earlier, head), is_repeat=True))
            return earlier
    is_wanted = attempt.is_finishing or delivery.asked
    reviewer = await review.choose(attempt.app, attempt.lane)
    if reviewer and (is_wanted or not reviewer.spends_coding_quota):
        return await _ask(attempt, reviewer, origin, head)
    if delivery.asked and not attempt.is_finishing:
        async with attempt.current() as tx:
            await attempt.tell(tx, DeliveryNote("review_off"))
    return None


async def _ask(attempt: Attempt, reviewer: review.Reviewer, origin: str, head: str) -> _Found:
    async def on_outage(tx: Transaction, state: Breaker) -> None:
        assert state.fault
        if (await Deliveries(tx).get(lane.id)).made != attempt.delivery.made:
            return  # this step is about to be cancelled, and the next one says it
        waiver = f"review:{head}" if attempt.is_finishing else ""
        choices = await pending_actions.offer(tx, lane.id, Blocker(waiver))
        choices = replace(choices, verbs=("retry", *choices.verbs))
        await attempt.tell(
            tx, ReviewWaits(choices, reviewer.name, state.fault.message, state.retry_at)
        )

    app, lane, scope = attempt.app, attempt.lane, attempt.delivery.scope
    async with attempt.current() as tx:
        await attempt.tell(tx, Reviewing(reviewer.name))
    found = await review.run(app, lane, reviewer, scope, (origin, head), on_outage)
    if isinstance(found, Review):
        async with app.store.transaction() as tx:
            await Reviews(tx).put(found)
            given = events.VerdictGiven(
                found.text, found.verdict.verdict, scope.tier, found.reviewer
            )
            await tx.events.add(given, lane)
            await attempt.tell(tx, _reviewed(attempt, found, head))
    return found


async def _decide(attempt: Attempt, tx: Transaction, found: _Found, origin: str, head: str) -> None:
    waiver = f"review:{head}"
    unreviewed = Blocker(
        waiver if attempt.is_finishing else "", pending_action=attempt.delivery.pending_action
    )
    if isinstance(found, Finding):
        await attempt.halt(tx, "unreviewed", unreviewed, found)
    elif isinstance(found, ProviderDown):
        choices = await pending_actions.offer(tx, attempt.lane.id, unreviewed)
        choices = replace(choices, verbs=("review", *choices.verbs))
        await attempt.tell(tx, ReviewRefused(choices, found.message, found.fix, found.command))
    elif found and not found.passed:
        note = REJECTED.format(reviewer=found.reviewer)
        blocker = Blocker(waiver, found.text, note, attempt.delivery.pending_action)
        await Reviews(tx).update(found, sent_back=True)
        await (attempt.halt if found.sent_back else attempt.send_back)(tx, "rejected", blocker)
    elif attempt.is_finishing:
        await gates.submit(tx, _change(attempt, origin, head))


def _change(attempt: Attempt, origin: str, head: str) -> Change:
    lane, delivery = attempt.lane, attempt.delivery
    scope = replace(delivery.scope, origin=origin)
    confirmed = (attempt.is_waived("protected", head), attempt.is_waived("syntax", head))
    merge = Merge(lane.workspace, head, scope, delivery.last_task, *confirmed)
    where = (lane.id, delivery.place, delivery.user)
    return Change("merge", lane.project, lane.name, *where, not delivery.asked, stored.dump(merge))


def _reviewed(attempt: Attempt, found: Review, head: str) -> Reviewed:
    return Reviewed(found.reviewer, head[:7], found.verdict, attempt.delivery.scope.tier)
