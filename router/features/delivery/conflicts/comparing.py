"""Compares the branch with its base before a review: it may have landed already, or conflict."""

from __future__ import annotations

from dataclasses import dataclass

from relay.repo import BranchStatus, MergePreview
from router.features.delivery import review
from router.features.delivery.attempt import Attempt
from router.features.delivery.conflicts import resolving
from router.features.delivery.landing import reports
from router.features.delivery.notices import LandedAlready
from router.features.delivery.store import Deliveries
from router.features.gates.changes import Finding


@dataclass(frozen=True)
class Comparison:
    base: str  # the branch that it was compared with: the base, or the base's upstream
    found: MergePreview


async def compare(attempt: Attempt, earlier: tuple[str, ...]) -> tuple[BranchStatus, Comparison]:
    """`earlier` are the iteration's merge commits. The branch may gain a commit."""
    repo, workspace = attempt.app.host_of(attempt.lane.project).repo, attempt.lane.workspace
    status = await repo.branch_status(workspace)
    is_untidy = status.uncommitted or not status.on_branch
    if status.leaked or (is_untidy and not attempt.is_waived("closing", status.head)):
        return status, Comparison(workspace.base, MergePreview())  # the closing check comes first
    comparison = await _compare_with_base(attempt, earlier)
    if await repo.tip(workspace.project, workspace.branch) != status.head:
        status = await repo.branch_status(workspace)
    return status, comparison


async def _compare_with_base(attempt: Attempt, earlier: tuple[str, ...]) -> Comparison:
    repo, workspace = attempt.app.host_of(attempt.lane.project).repo, attempt.lane.workspace
    upstream = await repo.upstream(workspace.project, workspace.base)
    if upstream and upstream.leads:
        return Comparison(upstream.name, await repo.reconcile(workspace, upstream.commit, earlier))
    if upstream and upstream.has_diverged:
        may_commit = False  # only the user's tap brings a diverged upstream in
        found = await repo.reconcile(workspace, upstream.commit, earlier, may_commit)
        if found.landed:
            return Comparison(upstream.name, found)
    tip = await repo.tip(workspace.project, workspace.base)
    return Comparison(workspace.base, await repo.reconcile(workspace, tip, earlier))


async def mark_merged(attempt: Attempt, comparison: Comparison) -> None:
    """End the attempt, since all of the work is in the base."""
    async with attempt.completing() as tx:
        lane, commit = await tx.lanes.get(attempt.lane.id), comparison.found.landed
        latest = await tx.tasks.latest(lane.id)
        if latest and latest.id > attempt.delivery.last_task:
            return  # it is adding to the work
        if not lane.merged:
            summary = (await Deliveries(tx).of(lane.id)).scope.summary
            await reports.record_merge(tx, lane, summary, commit, attempt.delivery.last_task)
        await attempt.end_with(tx, LandedAlready(lane.name, comparison.base, commit[:7]))


async def problem_in(attempt: Attempt, comparison: Comparison) -> Finding | None:
    """What would stop the merge. It can wait if neither a review nor a merge is to follow."""
    problem = resolving.finding(comparison.found, comparison.base)
    if not problem or attempt.is_finishing:
        return problem
    reviewer = await review.choose(attempt.app, attempt.lane)
    is_due = reviewer and (attempt.delivery.asked or not reviewer.spends_coding_quota)
    return problem if is_due else None


async def stop_at(attempt: Attempt, problem: Finding) -> None:
    """End the attempt, and send the problem to Claude or else to the user."""
    then = attempt.delivery.pending_action
    async with attempt.completing() as tx:
        if not await resolving.send_once(tx, attempt.lane.id, problem, then):
            await attempt.halt(tx, "conflict", resolving.blocker(problem, then), problem)
