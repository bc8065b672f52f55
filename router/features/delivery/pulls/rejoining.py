"""Puts reverted work back on its iteration's branch, on top of the revert.

Otherwise git would count the work as merged, and leave it out of the next pull request.
"""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager

from relay.host import Host, HostError
from relay.repo import Conflict
from relay.workspace import Workspace
from router.features.delivery.landing import merge_commits
from router.features.delivery.pulls.notices import BranchNotRejoined
from router.features.delivery.pulls.step import Step


async def rejoin(step: Step) -> None:
    """Only adds commits to the branch, so what was pushed stays valid. Safe to repeat."""
    host, workspace, pull = step.app.host_of(step.lane.project), step.lane.workspace, step.pull
    wanted, failure = pull.merge_commit, None
    async with step.app.worktrees.lock(step.lane.id):
        try:
            wanted = await _with_work_restored(step, host)
            head = await host.repo.tip(workspace.project, workspace.branch)
            joined = await _join(step, host, head, wanted)
            await host.repo.advance(workspace.project, workspace.branch, head, joined)
        except HostError as error:
            failure = BranchNotRejoined(wanted, str(error))
    async with step.transaction() as tx:
        await step.save(tx, needs_rejoin=False)
        if failure:
            await tx.outbox.add(step.change.place, failure)


async def _with_work_restored(step: Step, host: Host) -> str:
    """A commit that reverts the revert."""
    pull = step.pull
    undone = dict.fromkeys((pull.head, pull.merge_commit))
    lines = (f"This reverts commit {commit}." for commit in undone)
    message = "\n\n".join((f"Bring back #{pull.reverts}", *lines))
    async with _worktree_at(step, host, pull.merge_commit) as trial:
        return _commit(
            await host.repo.revert_landed(trial, pull.merge_commit, pull.fork, pull.head, message)
        )


async def _join(step: Step, host: Host, ours: str, theirs: str) -> str:
    """A commit that contains both. It is a new one only if neither contains the other."""
    project = step.lane.workspace.project
    for outer, inner in ((ours, theirs), (theirs, ours)):
        if await host.repo.contains(project, outer, inner):
            return outer
    async with _worktree_at(step, host, ours) as trial:
        message = f"Merge {step.pull.base}, keeping the work of #{step.pull.reverts}"
        return _commit(await host.repo.merge(trial, theirs, message, ()))


def _worktree_at(step: Step, host: Host, commit: str) -> AbstractAsyncContextManager[Workspace]:
    return merge_commits.opened(host, step.lane.workspace.at(commit, f"pull-{step.pull.id}"))


def _commit(result: str | Conflict) -> str:
    if isinstance(result, Conflict):
        raise HostError(result.output)
    return result
