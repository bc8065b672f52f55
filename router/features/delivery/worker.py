"""Carries out pending reviews and finishes: the closing check, the review, then the gates."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from relay.repo import BranchStatus
from relay.runs import ProviderDown
from router.api import (
    AppContext,
    Breaker,
    KeyedWorkerPool,
    Transaction,
    ask_confinement,
    events,
    stored,
    user_to_ping,
)
from router.features.delivery import base_branch, closing_check, pending_actions, review
from router.features.delivery.attempt import Attempt, SupersededError
from router.features.delivery.conflicts import comparing
from router.features.delivery.landing import merge_commits
from router.features.delivery.message import updates
from router.features.delivery.notices import (
    ChooseBase,
    DeliveryNote,
    Reviewed,
    ReviewRefused,
    ReviewWaits,
)
from router.features.delivery.pulls.store import Pulls
from router.features.delivery.store import Blocker, Deliveries, Merge, Review, Reviews
from router.features.delivery.upstream import fetching
from router.features.gates import api as gates
from router.features.gates.changes import Change, Finding, finding_for
from router.features.spec import api as spec_kit

REJECTED = (
    "That is the verdict of {reviewer}, an independent reviewer, on your delivery: the user did "
    "not write it. Fix what it found, commit, and call `deliver`. Where it is wrong, say why."
)

_ReviewResult = Review | Finding | ProviderDown | None


async def serve(app: AppContext) -> None:
    async def due() -> list[int]:
        async with app.store.transaction() as tx:
            return await Deliveries(tx).due()

    async def work(lane_id: int) -> None:
        async with app.store.transaction() as tx:
            if lane_id not in await Deliveries(tx).due():
                return
            attempt = Attempt(app, await tx.lanes.get(lane_id), await Deliveries(tx).get(lane_id))
        await app.store.changed.unless(attempt.should_cancel, _run(attempt))

    await KeyedWorkerPool(app.store.changed, due, work).serve()


async def _run(attempt: Attempt) -> None:
    with suppress(SupersededError):
        try:
            await _check_and_review(attempt)
        except SupersededError:
            raise
        except Exception as error:  # noqa: BLE001
            async with attempt.completing() as tx:
                why = finding_for(error)
                await attempt.halt(
                    tx, "gate" if attempt.is_finishing else "unreviewed", Blocker(), why
                )


async def _check_and_review(attempt: Attempt) -> None:
    host, lane = attempt.app.host_of(attempt.lane.project), attempt.lane
    async with attempt.transaction() as tx:
        recorded = await gates.of_lane(tx, lane.id)
    await host.open_workspace(lane.workspace)
    if attempt.is_finishing:
        if await _ask_if_base_is_gone(attempt):
            return
        await fetching.refresh(attempt.app, lane, attempt.delivery.place)
    await host.repo.share_submodule_commits(lane.workspace)
    earlier = await merge_commits.with_unrecorded(host.repo, lane.workspace, recorded)
    status, comparison = await comparing.compare(attempt, earlier)
    if comparison.found.landed:
        await comparing.mark_merged(attempt, comparison)
    elif problem := await comparing.problem_in(attempt, comparison):
        await comparing.stop_at(attempt, problem)
    else:
        await _check_work(attempt, status, earlier)


async def _check_work(attempt: Attempt, status: BranchStatus, earlier: tuple[str, ...]) -> None:
    host, lane, delivery = attempt.app.host_of(attempt.lane.project), attempt.lane, attempt.delivery
    project, head = lane.workspace.project, status.head
    origin = delivery.scope.origin or status.fork
    has_work = bool(
        await host.repo.changed(project, origin, head)
        or await host.repo.reverts(project, earlier, lane.workspace.base, head)
    )
    may_have_work = has_work or status.uncommitted or not status.on_branch
    specs = await spec_kit.documents(attempt.app, lane)
    findings = (
        await closing_check.check(host, lane, delivery.scope, status, specs)
        if may_have_work
        else ()
    )
    if findings and (status.leaked or not attempt.is_waived("closing", head)):
        async with attempt.completing() as tx:
            text = closing_check.instructions(findings)
            await tx.events.add(events.ClosingCheckFailed(text), lane)
            # A leak cannot be waived: a secret in the base's history cannot be taken back.
            blocker = Blocker(
                "" if status.leaked else f"closing:{head}",
                text,
                pending_action=delivery.pending_action,
            )
            await attempt.send_back(tx, "closing", blocker, *findings)
    elif has_work:
        result = await _review_if_due(attempt, origin, head)
        await _ask_if_checks_are_unconfined(attempt, result)
        merge = await _merge_change(attempt, origin, head) if attempt.is_finishing else None
        async with attempt.completing() as tx:
            await _act_on_review(attempt, tx, result, head, merge)
    else:
        async with attempt.completing() as tx:
            if attempt.is_finishing:
                note = DeliveryNote("already_merged" if lane.merged else "nothing_to_merge")
                await tx.events.add(events.FinishedWithoutMerge(), lane)
                await attempt.tell(tx, note)
            elif delivery.asked:
                await attempt.tell(tx, DeliveryNote("nothing_to_review"))


async def _ask_if_base_is_gone(attempt: Attempt) -> bool:
    """Ask for another base if this one is missing, before paying for a review. True if it asked."""
    lane, names = attempt.lane, await base_branch.branches(attempt.app, attempt.lane, wait=True)
    if lane.workspace.base in names:
        return False
    async with attempt.completing() as tx:
        offered = base_branch.suggestions(lane, names)
        await attempt.end_with(tx, ChooseBase("gone", lane.id, lane.workspace.base, offered))
    return True


async def _ask_if_checks_are_unconfined(attempt: Attempt, result: _ReviewResult) -> None:
    """Wait for the user's consent before the merge is queued, so that it holds up no other."""
    app, lane, delivery = attempt.app, attempt.lane, attempt.delivery
    project = app.settings.project(lane.project)
    will_merge = attempt.is_finishing and (
        result is None or (isinstance(result, Review) and result.passed)
    )
    if will_merge and (project.load_check or project.smoke_check or project.setup):
        await ask_confinement(app, lane, delivery.place, delivery.user)


async def _review_if_due(attempt: Attempt, origin: str, head: str) -> _ReviewResult:
    """The commit's earlier review, or else a new one. None if no review is due."""
    if attempt.is_waived("review", head):
        return None
    delivery = attempt.delivery
    async with attempt.transaction() as tx:
        if earlier := await Reviews(tx).find(review.key(attempt.lane, head)):
            return earlier
    is_wanted = attempt.is_finishing or delivery.asked
    reviewer = await review.choose(attempt.app, attempt.lane)
    if reviewer and (is_wanted or not reviewer.spends_coding_quota):
        return await _run_review(attempt, reviewer, origin, head)
    if delivery.asked and not attempt.is_finishing:
        async with attempt.transaction() as tx:
            await attempt.tell(tx, DeliveryNote("review_off"))
    return None


async def _run_review(
    attempt: Attempt, reviewer: review.Reviewer, origin: str, head: str
) -> _ReviewResult:
    async def on_outage(tx: Transaction, state: Breaker) -> None:
        assert state.fault
        if (await Deliveries(tx).get(lane.id)).action_serial != attempt.delivery.action_serial:
            return  # this attempt is about to be cancelled, and the next one tells the user
        waiver = f"review:{head}" if attempt.is_finishing else ""
        choices = await pending_actions.offer(tx, lane.id, Blocker(waiver))
        choices = replace(choices, verbs=("retry", *choices.verbs))
        waits = ReviewWaits(choices, reviewer.name, state.fault.message, state.retry_at)
        user = await user_to_ping(tx, attempt.delivery.user, state)
        await updates.pause(tx, attempt.delivery, waits, user)

    app, lane, scope = attempt.app, attempt.lane, attempt.delivery.scope
    async with attempt.transaction() as tx:
        await updates.show(tx, attempt.delivery, reviewer=reviewer.name, head=head, tier=scope.tier)
    result = await review.run(app, lane, reviewer, scope, (origin, head), on_outage)
    if isinstance(result, Review):
        async with app.store.transaction() as tx:
            await Reviews(tx).put(result)
            given = events.VerdictGiven(
                result.text, result.verdict.verdict, scope.tier, result.reviewer
            )
            await tx.events.add(given, lane)
    return result


async def _act_on_review(
    attempt: Attempt, tx: Transaction, result: _ReviewResult, head: str, merge: Change | None
) -> None:
    """Stop at a failed or rejecting review. Otherwise, if finishing, submit the merge."""
    delivery, waiver = attempt.delivery, f"review:{head}"
    unreviewed = Blocker(
        waiver if attempt.is_finishing else "", pending_action=delivery.pending_action
    )
    if isinstance(result, Finding):
        await attempt.halt(tx, "unreviewed", unreviewed, result)
    elif isinstance(result, ProviderDown):
        choices = await pending_actions.offer(tx, attempt.lane.id, unreviewed)
        choices = replace(choices, verbs=("review", *choices.verbs))
        await attempt.end_with(
            tx, ReviewRefused(choices, result.message, result.fix, result.command)
        )
    elif result and not result.passed:
        await _act_on_rejection(attempt, tx, result, head)
    elif merge:
        change = await gates.queue(tx, merge)
        await updates.show(tx, delivery, head=head, tier=delivery.scope.tier, change=change.id)
    elif result and delivery.asked:
        verdict = _verdict_notice(attempt, result, head)
        is_repeat = not await updates.has_shown(tx, delivery)
        await attempt.end_with(tx, replace(verdict, is_repeat=is_repeat))
    elif result:
        await updates.show(tx, delivery, head=head, tier=delivery.scope.tier)


async def _act_on_rejection(attempt: Attempt, tx: Transaction, result: Review, head: str) -> None:
    """Send a new verdict to Claude. One that Claude has had already is for the user to decide."""
    note = REJECTED.format(reviewer=result.reviewer)
    blocker = Blocker(f"review:{head}", result.text, note, attempt.delivery.pending_action)
    verdict = _verdict_notice(attempt, result, head)
    await Reviews(tx).update(result, sent_back=True)
    if result.sent_back:
        await attempt.halt(tx, "rejected", blocker, review=replace(verdict, is_repeat=True))
    else:
        await attempt.send_back(tx, "rejected", blocker, review=verdict)


async def _merge_change(attempt: Attempt, origin: str, head: str) -> Change:
    lane, delivery = attempt.lane, attempt.delivery
    scope = replace(delivery.scope, origin=origin)
    async with attempt.transaction() as tx:
        has_pull = await Pulls(tx).is_open_in(lane.id)  # its fixes go to it, whatever the setting
    by_pull_request = has_pull or attempt.app.settings.project(lane.project).landing != "merge"
    merge = Merge(
        lane.workspace,
        head,
        scope,
        delivery.last_task,
        protected_confirmed=attempt.is_waived("protected", head),
        syntax_confirmed=attempt.is_waived("syntax", head),
        by_pull_request=by_pull_request,
    )
    repo = attempt.app.host_of(lane.project).repo
    if not by_pull_request and await repo.push_of(lane.workspace.project, lane.workspace.base):
        merge = replace(merge, can_push=True)
    return Change(
        "merge",
        lane.project,
        lane.name,
        lane.id,
        delivery.place,
        delivery.user,
        automatic=not delivery.asked,
        data=stored.dump(merge),
    )


def _verdict_notice(attempt: Attempt, result: Review, head: str) -> Reviewed:
    return Reviewed(result.reviewer, head, result.verdict, attempt.delivery.scope.tier)
