"""Works out where a pull request stands, from the store alone."""

from __future__ import annotations

from relay.forges.base import CheckState
from router.api import Transaction, WaitingItem
from router.features.delivery.pulls.notices import PullPhase, PullStatus
from router.features.delivery.pulls.store import Pull, Pulls
from router.features.delivery.store import Deliveries
from router.features.gates import api as gates
from router.features.gates.changes import Finding, Stage

CONFLICTING_POLLS = 2  # in a row, since Gitea reports a conflict for a moment after each push
NEEDS_USER: dict[PullPhase, str] = {  # each with its `WaitingItem.kind`
    "ci_files": "pull_ci_files",
    "blocked": "pull_blocked",
    "red": "pull_red",
    "cancelled": "pull_red",
    "conflicts": "pull_conflicts",
    "green": "pull_ready",
    "no_checks": "pull_ready",
}


async def of(tx: Transaction, pull: Pull) -> PullStatus:
    phase = phase_of(pull)
    is_busy = not pull.reverts and await is_being_reworked(tx, pull)
    is_waiting = pull.step == "open" or (pull.step == "pushing" and pull.problem)
    if is_waiting and (is_busy or pull.is_fix_wanted):
        phase = "fixing"
    foreign = Finding("foreign_head") if pull.is_foreign else None
    return PullStatus(
        phase,
        pull.id,
        pull.branch,
        pull.base,
        pull.shown or pull.head,
        pull.number,
        pull.url,
        pull.reverts,
        pull.checks,
        tuple(filter(None, (pull.problem, pull.remark, foreign))),
        can_fix=not pull.reverts and (not pull.problem or bool(pull.problem.advice)),
    )


def phase_of(pull: Pull) -> PullPhase:
    if pull.problem:
        return "ci_files" if pull.problem.why == "pull_ci_files" else "blocked"
    if pull.step != "open":
        return "pushing" if pull.step == "drafted" else pull.step
    if pull.conflicts >= CONFLICTING_POLLS:
        return "conflicts"
    return "checking" if pull.conflicts else phase_of_checks(pull)


def phase_of_checks(pull: Pull) -> PullPhase:
    states = {check.state for check in pull.checks}
    if CheckState.FAILED in states:
        return "red"
    if CheckState.PENDING in states or not (states or pull.has_no_ci):
        return "checking"
    if CheckState.CANCELLED in states:
        return "cancelled"
    return "green" if states else "no_checks"


async def is_being_reworked(tx: Transaction, pull: Pull) -> bool:
    """Whether a newer commit is on its way to the pull request."""
    stages = {change.stage for change in await gates.of_lane(tx, pull.lane)}
    delivery = await Deliveries(tx).find(pull.lane)
    is_finishing = delivery is not None and delivery.pending_action == "finish"
    return is_finishing or bool(stages & {Stage.WAITING, Stage.TRYING, Stage.APPLYING})


async def waiting_items(tx: Transaction) -> list[WaitingItem]:
    items = []
    for pull in await Pulls(tx).unfinished():
        if (await tx.lanes.get(pull.lane)).state == "abandoned":
            continue
        if kind := NEEDS_USER.get((await of(tx, pull)).phase):
            items.append(WaitingItem(kind, pull.lane, pull.since, pull.url))
        elif pull.unsent_comments and pull.step == "open":
            text = pull.unsent_comments[-1].text
            items.append(WaitingItem("pull_comments", pull.lane, pull.since, text))
    return items


async def is_open(tx: Transaction, lane: int) -> bool:
    return await Pulls(tx).is_open_in(lane)


async def pulls_of(tx: Transaction, lane: int) -> list[Pull]:
    """The lane's pull requests that have reached the remote, the oldest first."""
    return [pull for pull in reversed(await Pulls(tx).of_lane(lane)) if pull.step != "drafted"]
