"""From a wish to the gates: the closing check, the review, and the way back to Claude."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from relay.runs import ProviderDown
from router.features.delivery import base, closing, merges, pending_actions, review
from router.features.delivery.attempt import OverriddenError, Step
from router.features.delivery.notices import (
    ChooseBase,
    DeliveryNote,
    Reviewed,
    Reviewing,
    ReviewRefused,
    ReviewWaits,
)
from router.features.delivery.store import Deliveries, Merge, Obstacle, Review, Reviews
from router.features.gates import pipeline
from router.features.gates.changes import Change, Finding
from router.features.gates.stages import explained
from router.features.gates.store import Changes
from router.model import stored
from router.model.events import ClosingCheckFailed, VerdictGiven
from router.model.records import Breaker
from router.runtime.context import Core
from router.store.database import Transaction
from router.store.signals import Crew

REJECTED = (
    "That is the verdict of {reviewer}, an independent reviewer, on your delivery: the user did "
    "not write it. Mend what it found, commit, and call `deliver`. Where it is wrong, say why."
)

_Found = Review | Finding | ProviderDown | None


async def serve(core: Core) -> None:
    async def due() -> list[int]:
        async with core.store.transaction() as tx:
            return await Deliveries(tx).due()

    async def work(lane_id: int) -> None:
        async with core.store.transaction() as tx:
            if lane_id not in await Deliveries(tx).due():
                return
            step = Step(core, await tx.lanes.get(lane_id), await Deliveries(tx).get(lane_id))
        await core.store.changed.unless(step.is_moot, _take(step))

    await Crew(core.store.changed, due, work).serve()


async def _take(step: Step) -> None:
    with suppress(OverriddenError):
        try:
            await _check(step)
        except OverriddenError:
            raise
        except Exception as error:  # noqa: BLE001
            async with step.ending() as tx:
                why = explained(error)
                await step.halt(tx, "gate" if step.is_finishing else "unreviewed", Obstacle(), why)


async def _check(step: Step) -> None:
    host, lane, delivery = step.core.host_of(step.lane.project), step.lane, step.delivery
    async with step.current() as tx:
        recorded = await Changes(tx).candidates(lane.id)
    await host.open_workspace(lane.workspace)
    if step.is_finishing and await _asks_for_base(step):
        return
    await host.history.share_submodule_commits(lane.workspace)
    standing = await host.history.standing(lane.workspace)
    project, head = lane.workspace.project, standing.head
    origin = delivery.scope.origin or standing.fork
    earlier = await merges.with_unrecorded(host.history, lane.workspace, recorded)
    has_work = bool(
        await host.history.changed(project, origin, head)
        or await host.history.reverts(project, earlier, lane.workspace.base, head)
    )
    may_have_work = has_work or standing.uncommitted or not standing.on_branch
    findings = await closing.check(host, lane, delivery.scope, standing) if may_have_work else ()
    if findings and (standing.leaked or not step.is_waived("closing", head)):
        async with step.ending() as tx:
            text = closing.for_claude(findings)
            await tx.events.add(ClosingCheckFailed(text), lane)
            # A secret in the base's history cannot be taken back.
            obstacle = Obstacle(
                "" if standing.leaked else f"closing:{head}", text, wish=delivery.wish
            )
            await step.send_back(tx, "closing", obstacle, *findings)
    elif has_work:
        found = None if step.is_waived("review", head) else await _verdict(step, origin, head)
        async with step.ending() as tx:
            await _decide(step, tx, found, origin, head)
    else:
        async with step.ending() as tx:
            if step.is_finishing:
                note = DeliveryNote("already_merged" if lane.merged else "nothing_to_merge")
                await step.tell(tx, note)
            elif delivery.asked:
                await step.tell(tx, DeliveryNote("nothing_to_review"))


async def _asks_for_base(step: Step) -> bool:
    """Before a review is paid for: the base may be gone, or never have been a branch."""
    lane, names = step.lane, await base.branches(step.core, step.lane, wait=True)
    if lane.workspace.base in names:
        return False
    async with step.ending() as tx:
        offered = base.likeliest(lane, names)
        await step.tell(tx, ChooseBase("gone", lane.id, lane.workspace.base, offered))
    return True


async def _verdict(step: Step, origin: str, head: str) -> _Found:
    """None where no review is due."""
    delivery = step.delivery
    async with step.current() as tx:
        if earlier := await Reviews(tx).find(review.key(step.lane, head)):
            if delivery.asked and not (step.is_finishing and earlier.passed):
                await step.tell(tx, replace(_reviewed(step, earlier, head), is_repeat=True))
            return earlier
    is_wanted = step.is_finishing or delivery.asked
    reviewer = await review.choose(step.core, step.lane)
    if reviewer and (is_wanted or not reviewer.spends_coding_quota):
        return await _ask(step, reviewer, origin, head)
    if delivery.asked and not step.is_finishing:
        async with step.current() as tx:
            await step.tell(tx, DeliveryNote("review_off"))
    return None


async def _ask(step: Step, reviewer: review.Reviewer, origin: str, head: str) -> _Found:
    async def on_outage(tx: Transaction, state: Breaker) -> None:
        assert state.fault
        if (await Deliveries(tx).get(lane.id)).made != step.delivery.made:
            return  # this step is about to be cancelled, and the next one says it
        waiver = f"review:{head}" if step.is_finishing else ""
        choices = await pending_actions.offer(tx, lane.id, Obstacle(waiver))
        choices = replace(choices, verbs=("retry", *choices.verbs))
        await step.tell(tx, ReviewWaits(choices, reviewer.name, state.fault.words, state.retry_at))

    core, lane, scope = step.core, step.lane, step.delivery.scope
    async with step.current() as tx:
        await step.tell(tx, Reviewing(reviewer.name))
    found = await review.run(core, lane, reviewer, scope, (origin, head), on_outage)
    if isinstance(found, Review):
        async with core.store.transaction() as tx:
            await Reviews(tx).put(found)
            given = VerdictGiven(found.text, found.verdict.verdict, scope.tier, found.reviewer)
            await tx.events.add(given, lane)
            await step.tell(tx, _reviewed(step, found, head))
    return found


async def _decide(step: Step, tx: Transaction, found: _Found, origin: str, head: str) -> None:
    waiver = f"review:{head}"
    unreviewed = Obstacle(waiver if step.is_finishing else "", wish=step.delivery.wish)
    if isinstance(found, Finding):
        await step.halt(tx, "unreviewed", unreviewed, found)
    elif isinstance(found, ProviderDown):
        choices = await pending_actions.offer(tx, step.lane.id, unreviewed)
        choices = replace(choices, verbs=("review", *choices.verbs))
        await step.tell(tx, ReviewRefused(choices, found.words, found.fix, found.command))
    elif found and not found.passed:
        note = REJECTED.format(reviewer=found.reviewer)
        obstacle = Obstacle(waiver, found.text, note, step.delivery.wish)
        await Reviews(tx).update(found, sent_back=True)
        await (step.halt if found.sent_back else step.send_back)(tx, "rejected", obstacle)
    elif step.is_finishing:
        await pipeline.submit(tx, _change(step, origin, head))


def _change(step: Step, origin: str, head: str) -> Change:
    lane, delivery = step.lane, step.delivery
    scope = replace(delivery.scope, origin=origin)
    confirmed = (step.is_waived("protected", head), step.is_waived("syntax", head))
    merge = Merge(lane.workspace, head, scope, delivery.last_task, *confirmed)
    where = (lane.id, delivery.place, delivery.user)
    return Change("merge", lane.project, lane.name, *where, not delivery.asked, stored.dump(merge))


def _reviewed(step: Step, found: Review, head: str) -> Reviewed:
    return Reviewed(found.reviewer, head[:7], found.verdict, step.delivery.scope.tier)
