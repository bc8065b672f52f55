"""Updates the iteration and tells the user each time its merge reaches a new stage."""

from __future__ import annotations

from dataclasses import replace

from router.api import Lane, ProjectSettings, Transaction, events, offer_settings, set_merged
from router.features.delivery import pending_actions
from router.features.delivery.conflicts import resolving
from router.features.delivery.message import updates
from router.features.delivery.notices import DeliveryNote, Halted, RolledBack
from router.features.delivery.pulls.landing import on_proposed
from router.features.delivery.store import Blocker, Deliveries, Merge, Scope, Tier
from router.features.gates import api as gates
from router.features.gates.changes import Change, Stage

_FIX = "Fix it on this iteration's branch, commit, and call `deliver`."
_STOPPED = f"That stopped the merge of this iteration into `{{base}}`, which is untouched. {_FIX}"
_REVERTED = (
    "That is why the merge of this iteration was reverted. This branch still has the work, and the "
    f"router will bring it all back with the next merge. {_FIX}"
)
_CLAUDE_CANNOT_FIX = ("error", "no_snapshot", "moved", "not_applied", "in_the_way")


async def report(tx: Transaction, change: Change, merge: Merge, settings: ProjectSettings) -> None:
    assert change.lane
    lane = await tx.lanes.get(change.lane)
    has_newer_task = await _has_task_after(tx, lane, merge.last_task)
    match change.stage:
        case Stage.TRYING if has_newer_task and not change.tries:
            # The user asked for more while the merge was queued.
            await gates.stop(tx, change)
            await tx.outbox.add(change.place, DeliveryNote("overtaken"), change.user)
        case Stage.FAILED:
            if has_newer_task or not await _send_conflict(tx, lane, change):
                await _failed(tx, lane, change, merge)
        case Stage.PROPOSED | Stage.UNDO_PROPOSED:
            await on_proposed(tx, change, merge)
        case Stage.DEPLOYING:
            await record_merge(tx, lane, merge.scope.summary, change.candidate, merge.last_task)
        case Stage.OBSERVING:
            observe_for = (
                settings.observe_for if settings.health_check and change.was_healthy else 0
            )
            await updates.post_again(tx, change, change.user, observe_for=observe_for)
            if not (settings.load_check and settings.smoke_check):  # so a gate was unverified
                await offer_settings(tx, lane, change.place)
        case Stage.UNDOING:
            await pending_actions.cancel_merge(tx, lane.id)
        case Stage.REDEPLOYING:
            await _reverted(tx, lane, change, merge)
        case Stage.UNDONE | Stage.STUCK:
            await _rolled_back(tx, lane, change, merge)


async def _send_conflict(tx: Transaction, lane: Lane, change: Change) -> bool:
    """The base may have moved since the check before the review, as when two merges queue."""
    finding = change.checks[-1].finding
    assert finding
    return await resolving.send_once(tx, lane.id, finding, "finish", change.id)


async def _failed(tx: Transaction, lane: Lane, change: Change, merge: Merge) -> None:
    finding = change.checks[-1].finding
    assert finding
    blocker = Blocker()
    if is_protected := finding.why == "protected":
        blocker = Blocker(f"protected:{merge.head}")
    elif finding.why not in _CLAUDE_CANNOT_FIX:
        note = finding.advice or _STOPPED.format(base=lane.workspace.base)
        waiver = f"syntax:{merge.head}" if finding.why == "syntax" else ""
        blocker = Blocker(waiver, finding.detail, note)
    choices = await pending_actions.offer(tx, lane.id, blocker)
    notice = Halted(
        choices, "protected" if is_protected else "gate", (finding,), checks=change.checks
    )
    await updates.end(tx, lane.id, change.place, change.user, notice, change.id)


async def record_merge(
    tx: Transaction, lane: Lane, summary: str, commit: str, last_task: int
) -> None:
    """Record that the base has the lane's work up to `last_task`, and begin a new scope."""
    await tx.events.add(events.WorkMerged(summary, commit), lane)
    delivery, event = await Deliveries(tx).of(lane.id), await tx.events.last(events.WorkMerged)
    scope = Scope(first_event=event.id if event else 0)
    if has_newer_task := await _has_task_after(tx, lane, last_task):
        scope = replace(delivery.scope, tier=await _tier_after(tx, lane, last_task), origin="")
    await Deliveries(tx).update(delivery, scope=scope)
    await set_merged(tx, lane, merged=not has_newer_task)


async def _has_task_after(tx: Transaction, lane: Lane, task: int) -> bool:
    latest = await tx.tasks.latest(lane.id)
    return latest is not None and latest.id > task


async def _tier_after(tx: Transaction, lane: Lane, task: int) -> Tier:
    """The highest tier that later tasks have delivered."""
    tier: Tier = "T1"
    for record in await tx.events.latest(lane.id, [events.WorkDelivered], 100):
        if (record.task or 0) > task and isinstance(record.event, events.WorkDelivered):
            tier = max(tier, record.event.tier)
    return tier


async def _reverted(tx: Transaction, lane: Lane, change: Change, merge: Merge) -> None:
    """Mark the work unmerged before the redeploy, or a request during it would pull the revert."""
    await set_merged(tx, lane, merged=False)
    delivery = await Deliveries(tx).of(lane.id)
    scope = replace(merge.scope, tier=max(merge.scope.tier, delivery.scope.tier))
    await Deliveries(tx).update(delivery, scope=scope)
    why = change.cause.why if change.cause else "asked"
    await tx.events.add(events.WorkRolledBack(_failure_output(change), why), lane)


async def _rolled_back(tx: Transaction, lane: Lane, change: Change, merge: Merge) -> None:
    is_undone = change.stage is Stage.UNDONE
    blocker = Blocker("", _failure_output(change), _REVERTED) if is_undone else Blocker()
    notice = RolledBack(
        await pending_actions.offer(tx, lane.id, blocker),
        "undone" if is_undone else "stuck",
        change.reason,
        merge.workspace.base,
        tuple(filter(None, (change.cause, change.undo_error))),
        change.samples if change.cause else (),
        rollback_ref(change) if change.rollback else f"{change.candidate[:7]}^",
        can_push=is_undone and merge.can_push,
    )
    await tx.outbox.add(change.place, notice, change.user)


def rollback_ref(change: Change) -> str:
    return f"refs/hermes/rollback/{change.id}"


def _failure_output(change: Change) -> str:
    """The output that caused a rollback. Empty if the user asked for it."""
    if not change.cause:
        return ""
    failures = [sample.finding for sample in change.samples if sample.finding]
    return failures[-1].detail if failures else change.cause.detail
