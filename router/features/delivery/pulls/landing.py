"""The `Landing` that proposes a change, or its revert, and completes it once that is merged."""

from __future__ import annotations

from dataclasses import replace

from relay.host import HostError
from relay.repo import Conflict
from router.api import AppContext, Lane, Transaction
from router.features.delivery.landing import merge_commits
from router.features.delivery.message import updates
from router.features.delivery.pulls import remote
from router.features.delivery.pulls.notices import BranchNotRejoined, PullNote
from router.features.delivery.pulls.step import change_of
from router.features.delivery.pulls.store import FOLLOWED, Pull, Pulls
from router.features.delivery.store import Merge
from router.features.gates import api as gates
from router.features.gates.changes import AwaitingDecision, Change, Finding

MAX_SUMMARIES = 10


class PullLanding:
    """A `Landing`. Each method is called twice: to propose, and after the merge on the forge."""

    def __init__(self, app: AppContext, change: Change, merge: Merge) -> None:
        self._app, self._change, self._workspace = app, change, merge.workspace
        self._host = app.host_of(change.target)

    async def land(self) -> bool | AwaitingDecision:
        lane, pulls = await self._read()
        if pulls and await self._catch_up(lane, pulls[0]):
            return True
        return AwaitingDecision()

    async def revert(self) -> Finding | AwaitingDecision | None:
        lane, pulls = await self._read()
        latest, original = pulls[0], pulls[-1]
        if not latest.reverts or latest.step == "closed":
            return await self._draft_revert(lane, original)
        if latest.step == "merged" and await self._catch_up(lane, latest):
            return None
        return AwaitingDecision()

    async def _read(self) -> tuple[Lane, list[Pull]]:
        """The lane, and this change's pull requests, the latest first."""
        assert self._change.lane
        async with self._app.store.transaction() as tx:
            pulls = await Pulls(tx).of_lane(self._change.lane)
            lane = await tx.lanes.get(self._change.lane)
        return lane, [pull for pull in pulls if pull.change == self._change.id]

    async def _catch_up(self, lane: Lane, pull: Pull) -> bool:
        """Bring the merge to the local base. If that fails, the user is to try again."""
        problem = None
        try:
            await remote.catch_up(self._app, lane, pull.base, pull.merge_commit)
        except HostError as error:
            problem = Finding("pull_not_caught_up", self._app.mask(str(error)))
        async with self._app.store.transaction() as tx:
            needs_rejoin = bool(pull.reverts and not problem)
            await Pulls(tx).update(pull, problem=problem, needs_rejoin=needs_rejoin, since=tx.now)
        return problem is None

    async def _draft_revert(self, lane: Lane, original: Pull) -> Finding | AwaitingDecision | None:
        change, repo = self._change, self._host.repo
        tip = await remote.base_tip(self._app, lane, original.base)
        trial = merge_commits.worktree(self._workspace, change, tip)
        landed = original.merge_commit
        if theirs := await repo.reverts(self._workspace.project, (landed,), tip):
            await self._follow_revert(lane, original, tip, theirs[0])
            return None
        message = f"Revert #{original.number}\n\nThis reverts commit {landed}."
        async with merge_commits.opened(self._host, trial):
            head = await repo.revert_landed(trial, landed, original.fork, original.head, message)
        if isinstance(head, Conflict):
            return Finding("conflict", head.output)
        if head == tip:
            await self._follow_revert(lane, original, tip, "")
            return None
        branch = f"revert/{original.number}-{head[:7]}"
        await repo.pin(self._workspace.project, f"refs/hermes/revert/{change.id}", head)
        pull = Pull(
            lane.id, change.id, branch, original.base, reverts=original.number, fork=tip, head=head
        )
        async with self._app.store.transaction() as tx:
            await Pulls(tx).put(pull)
        return AwaitingDecision()

    async def _follow_revert(self, lane: Lane, original: Pull, tip: str, revert: str) -> None:
        """Someone has reverted it already. `revert` is their commit, if that says so."""
        await remote.catch_up(self._app, lane, original.base, tip)
        change = self._change
        async with self._app.store.transaction() as tx:
            if not revert:
                await tx.outbox.add(change.place, BranchNotRejoined(tip, ""))
                return
            theirs = Pull(lane.id, change.id, "", original.base, "merged", original.number)
            theirs = replace(theirs, fork=f"{revert}^", head=revert, merge_commit=revert)
            await Pulls(tx).put(replace(theirs, needs_rejoin=True))


async def on_proposed(tx: Transaction, change: Change, merge: Merge) -> None:
    """The change has left the pipeline: start its push, or show why it is blocked."""
    pull = await Pulls(tx).of_change(change.id)
    if pull is None:
        await _propose(tx, change, merge)
    elif pull.step == "drafted":
        await Pulls(tx).instruct(pull, step="pushing")
        await updates.post_again(tx, change, change.user if change.cause else None)
    else:
        await updates.post_again(tx, change, change.user)


async def _propose(tx: Transaction, change: Change, merge: Merge) -> None:
    """Put the change on the iteration's open pull request, or else on a new one."""
    assert change.lane
    pulls, workspace = await Pulls(tx).of_lane(change.lane), merge.workspace
    pull = next((p for p in pulls if not p.reverts and p.step in (*FOLLOWED, "pushed")), None)
    if pull:
        earlier = await change_of(tx, pull)
        await gates.decline(tx, earlier)
        await updates.retire(tx, earlier, PullNote("updated"))
    else:
        pull = await Pulls(tx).put(Pull(change.lane, change.id, workspace.branch, workspace.base))
    heads = {*pull.earlier_heads, pull.head, pull.shown} - {"", merge.head}
    summaries = dict.fromkeys(filter(None, (*pull.summaries, merge.scope.summary)))
    await Pulls(tx).instruct(
        pull,
        step="pushing",
        change=change.id,
        base=workspace.base,
        fork=change.rollback,
        head=merge.head,
        earlier_heads=tuple(sorted(heads)),
        summaries=tuple(summaries)[:MAX_SUMMARIES],
        shown="",
        checks=(),
        has_no_ci=False,
        conflicts=0,
        fixes=pull.fixes if change.automatic else 0,
        is_fix_wanted=False,
    )
