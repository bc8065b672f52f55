"""Lands work by advancing the base branch in the user's own repository. `!push` publishes it."""

from __future__ import annotations

from relay.host import HostError
from relay.repo import Conflict
from router.api import AppContext
from router.features.delivery.landing import merge_commits
from router.features.delivery.notices import DeliveryNote
from router.features.delivery.store import Merge
from router.features.delivery.upstream import fetching
from router.features.gates.changes import Change, Finding, InTheWayError

MAX_IN_THE_WAY = 500  # files that are named, and so stashed at once


class LocalMerge:
    """A `Landing`."""

    def __init__(self, app: AppContext, change: Change, merge: Merge) -> None:
        self._app, self._change, self._workspace = app, change, merge.workspace
        self._host = app.host_of(change.target)

    async def land(self) -> bool:
        change, workspace = self._change, self._workspace
        old = change.rollback
        found = await self._host.repo.upstream(workspace.project, workspace.base)
        if found and found.tip == old:  # the merge may be on the upstream, with the base behind it
            old = found.local
        has_landed = await self._advance(old, change.candidate, workspace.iteration)
        if found:
            await fetching.close_card_if_resolved(self._app, change.target, workspace)
        return has_landed

    async def revert(self) -> Finding | None:
        repo, project = self._host.repo, self._workspace.project
        tip = await repo.tip(project, self._workspace.base)
        worktree = merge_commits.worktree(self._workspace, self._change, tip)
        async with merge_commits.opened(self._host, worktree):
            reverted = await repo.revert(worktree, self._change.candidate)
            if isinstance(reverted, Conflict):
                return Finding("conflict", reverted.output)
            if not await self._advance(tip, reverted):
                return Finding("moved")
        if reverted != tip and await repo.lacks_signature(project, reverted):
            async with self._app.store.transaction() as tx:
                await tx.outbox.add(self._change.place, DeliveryNote("revert_unsigned"))
        return None

    async def _advance(self, old: str, new: str, iteration: str = "") -> bool:
        """Move the base from one commit to another. False if it is no longer at `old`."""
        repo, project, base = self._host.repo, self._workspace.project, self._workspace.base
        try:
            return await repo.advance(project, base, old, new, iteration)
        except HostError as error:
            if files := await repo.in_the_way(project, base, new):
                raise InTheWayError("\n".join(files[:MAX_IN_THE_WAY])) from error
            raise
