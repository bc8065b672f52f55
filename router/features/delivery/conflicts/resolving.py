"""Conflicts with the base. Claude gets one try at them before the user is asked."""

from __future__ import annotations

from collections.abc import Sequence

from relay.repo import MergePreview
from router.api import Transaction
from router.features.delivery import closing_check, pending_actions
from router.features.delivery.message import updates
from router.features.delivery.message.store import DeliveryMessages, Return
from router.features.delivery.store import Blocker, Deliveries, PendingAction
from router.features.gates.changes import Finding

MAX_FILES = 20  # that are named
_RESOLVE = (
    "This branch conflicts with its base. Run {commands} here, resolve the conflicts so that the "
    "work of both sides is kept, commit, and call `deliver`. Where both sides raised the version "
    "of {documents}, give it a number above both."
)
_BRING_BACK = (
    "This branch was merged into `{base}` at that commit, and was later reverted there. The user "
    "wants it merged again. Run `git merge {base}` here, revert what took the work out, commit, "
    "and call `deliver`."
)


def advice(base: str, reverts: Sequence[str], merge_first: str = "") -> str:
    commands = [f"`git merge {name}`" for name in (merge_first, base) if name]
    commands += [f"`git revert {commit}`" for commit in reverts]
    documents = " or ".join(closing_check.LIVING_DOCUMENTS)
    return _RESOLVE.format(commands=", then ".join(commands), documents=documents)


def finding(found: MergePreview, base: str) -> Finding | None:
    """What keeps the branch from merging into `base`, if anything does."""
    if found.taken_out:
        return Finding("taken_out", found.taken_out[:7], _BRING_BACK.format(base=base))
    if not found.conflicts:
        return None
    files = "\n".join(found.conflicts[:MAX_FILES])
    return Finding("conflict", files, advice(base, found.reverts, found.merge_first))


def blocker(problem: Finding, then: PendingAction) -> Blocker:
    return Blocker("", problem.detail, problem.advice, then)


async def send_once(
    tx: Transaction, lane: int, problem: Finding, then: PendingAction, change: int = 0
) -> bool:
    """Have Claude resolve a conflict. False if it has had its try for this finish or review.

    `change` is the merge that met the conflict, if it got as far as the gates.
    """
    delivery, message = await Deliveries(tx).of(lane), await DeliveryMessages(tx).of(lane, change)
    has_tried = any(one.why == "conflict" for back in message.returns for one in back.findings)
    is_new = delivery.asked if then == "finish" else bool(message.head)
    if problem.why != "conflict" or (has_tried and not is_new):
        return False
    await DeliveryMessages(tx).update(message, change=0)
    # It uses up none of the rounds that a failed check or review gets.
    await pending_actions.send_back(tx, delivery, blocker(problem, then), delivery.rounds)
    if then == "review" and delivery.asked:  # the user is still waiting for the verdict
        await Deliveries(tx).update(await Deliveries(tx).get(lane), asked=True)
    await updates.show_return(tx, delivery, Return("", (problem,)))
    return True
