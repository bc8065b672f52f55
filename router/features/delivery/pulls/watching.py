"""Polls an open pull request: its state, its checks and its comments."""

from __future__ import annotations

from dataclasses import replace

from relay.forges.base import Forge, PullComment, PullRequest, PullState
from router.api import Transaction, stored
from router.features.delivery import pending_actions
from router.features.delivery.pulls import endings, prompts, remote, status
from router.features.delivery.pulls.notices import PullCommented
from router.features.delivery.pulls.step import BlockedError, Step
from router.features.delivery.pulls.store import Pull
from router.features.delivery.store import Blocker, Deliveries, Merge
from router.features.gates.changes import Change, Finding

MAX_FIXES = 2  # times that failed checks go to Claude, before the user has to decide
CI_GRACE = 120  # seconds for a first check to appear, before the commit counts as having none
MAX_LOGS = 5  # failed checks in one request to Claude
MAX_SHOWN, MAX_UNSENT = 5, 50  # comments in one message, and kept for Claude
MAX_COMMENT = 1000  # characters: as many as are shown, so Claude gets nothing that the user missed


async def poll(step: Step, forge: Forge) -> None:
    found = await forge.pull(step.pull.number)
    if await end_if_over(step, found):
        return
    await read_checks(step, forge, found)
    comments = await forge.comments(found.number)
    async with step.transaction() as tx:
        await _show_comments(step, tx, comments)
        is_fix_due = await _is_fix_due(step, tx)
    fix = await _request_to_fix(step, forge) if is_fix_due else None
    async with step.transaction() as tx:
        if fix and await _is_fix_due(step, tx):
            fixes = step.pull.fixes if step.pull.is_fix_wanted else step.pull.fixes + 1
            await step.save(tx, fixes=fixes, sent_head=step.pull.shown, announced="")
            await send_to_claude(tx, step.change, fix)
        if step.pull.outages:  # over only now that every call has worked
            await step.save(tx, outages=0, remark=None)
        await step.save(tx, is_fix_wanted=False, wake_at=tx.now + forge.poll)
        await step.announce(tx)


async def poll_for_end(step: Step, forge: Forge) -> None:
    """Poll a blocked pull request, only to notice a merge or a close on the forge."""
    found = await forge.pull(step.pull.number)
    if found.state is PullState.OPEN:
        async with step.transaction() as tx:
            await step.save(tx, outages=0, remark=None, wake_at=tx.now + forge.poll)
    else:
        await end_if_over(step, found)


async def end_if_over(step: Step, found: PullRequest) -> bool:
    """Act on a merge or a close. Returns whether there was one."""
    if found.state is PullState.CLOSED:
        await endings.closed(step)
    elif found.base != step.pull.target:
        raise BlockedError(Finding("pull_retargeted", found.base))
    elif found.state is PullState.MERGED:
        await endings.merged(step, found)
    return found.state is not PullState.OPEN


async def read_checks(step: Step, forge: Forge, found: PullRequest) -> None:
    pull, now = step.pull, step.app.clock.now()
    # Just after a push, the forge may still name the commit before it.
    head = pull.head if found.head in pull.earlier_heads else found.head
    checks = step.app.mask(await forge.checks(head))
    since = pull.shown_since if head == pull.shown else now
    conflicts = min(pull.conflicts + 1, status.CONFLICTING_POLLS) if found.has_conflicts else 0
    async with step.transaction() as tx:
        await step.save(
            tx,
            step=pull.step if head == pull.shown else "open",  # a merge was for the other commit
            shown=head,
            shown_since=since,
            checks=checks,
            has_no_ci=not checks and now - since >= CI_GRACE,
            conflicts=conflicts,
            remark=pull.remark if head == pull.shown else None,
        )


async def send_to_claude(tx: Transaction, change: Change, request: Blocker) -> None:
    """What Claude then commits goes through the review and the gates, and is pushed."""
    assert change.lane
    delivery = await Deliveries(tx).of(change.lane)
    delivery = await Deliveries(tx).update(delivery, place=change.place, user=change.user)
    await pending_actions.send_back(tx, delivery, request, rounds=0)


async def _is_fix_due(step: Step, tx: Transaction) -> bool:
    pull = step.pull
    phase = (await status.of(tx, replace(pull, is_fix_wanted=False))).phase
    if pull.is_fix_wanted:
        return phase in ("red", "conflicts")
    # A fix is pushed with all that the branch has, so there must be nothing else on it.
    latest = await tx.tasks.latest(pull.lane)
    is_untouched = not latest or latest.id <= stored.load(Merge, step.change.data).last_task
    is_ours = not (pull.reverts or pull.is_foreign)
    has_tries = pull.fixes < MAX_FIXES and pull.sent_head != pull.shown
    return phase == "red" and is_ours and is_untouched and has_tries


async def _request_to_fix(step: Step, forge: Forge) -> Blocker:
    if status.phase_of(step.pull) == "conflicts":
        return prompts.conflict(await remote.base_tip(step.app, step.lane, step.pull.base))
    logs = [(check, await forge.log(check)) for check in step.pull.failed_checks[:MAX_LOGS]]
    return prompts.failed_checks([(check, step.app.mask(log)) for check, log in logs])


async def _show_comments(step: Step, tx: Transaction, comments: tuple[PullComment, ...]) -> None:
    pull, seen = step.pull, set(step.pull.seen_comments)
    masked = (step.app.mask(one) for one in comments if one.id not in seen)
    if not (new := tuple(replace(one, text=one.text[:MAX_COMMENT]) for one in masked)):
        return
    await step.save(
        tx,
        seen_comments=(*pull.seen_comments, *(one.id for one in new)),
        unsent_comments=() if pull.reverts else (*pull.unsent_comments, *new)[-MAX_UNSENT:],
        since=tx.now,
    )
    for notice in _comment_notices(pull, new):
        await tx.outbox.add(step.change.place, notice, step.change.user if notice.is_last else None)


def _comment_notices(pull: Pull, new: tuple[PullComment, ...]) -> list[PullCommented]:
    """Every comment that a tap would send is shown, a few to a message."""
    shown, seen = new[-MAX_UNSENT:], len(pull.seen_comments) + len(new)
    starts = range(0, len(shown), MAX_SHOWN)
    return [
        PullCommented(
            pull.id,
            pull.number,
            shown[start : start + MAX_SHOWN],
            more=0 if start else len(new) - len(shown),
            seen=seen,
            is_last=start == starts[-1],
            can_send=not pull.reverts,
        )
        for start in starts
    ]
