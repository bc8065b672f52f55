"""The `ChangeHandler` that merges an upstream into its base. It has an iteration's gates."""

from __future__ import annotations

from dataclasses import dataclass, replace

from relay.host import HostError
from relay.repo import Conflict, Upstream
from router.api import AppContext, Lane, Transaction, stored
from router.features.delivery.landing import reports
from router.features.delivery.landing.handler import MergeHandler
from router.features.delivery.landing.local_merge import LocalMerge
from router.features.delivery.store import Merge, Scope
from router.features.delivery.upstream import fetching
from router.features.delivery.upstream.notices import SyncFailed, UpstreamMerged
from router.features.gates import api as gates
from router.features.gates.changes import ENDED, Change, Check, Finding, Stage

KIND = "upstream"
_CLAUDE_CAN_FIX = ("upstream_conflict", "command", "timeout")


@dataclass(frozen=True)
class Sync:
    """What such a change's data has besides a `Merge`."""

    # The iteration that asked. The change is not its own, or `!rollback` would revert it.
    lane: int
    upstream: str


def new_change(lane: Lane, found: Upstream, place: int, user: int) -> Change:
    merge = Merge(lane.workspace, found.commit, Scope(), 0, protected_confirmed=True)
    data = stored.dump(merge) | {KIND: stored.dump(Sync(lane.id, found.name))}
    return Change(KIND, lane.project, title(lane), None, place, user, False, data)


def title(lane: Lane) -> str:
    return f"{lane.project} · {lane.workspace.base}"


async def under_way(tx: Transaction, lane: Lane) -> Change | None:
    """The sync of the lane's base, until it has failed or is merged and deployed."""
    change = await gates.latest(tx, KIND, title(lane))
    return change if change and change.stage not in (*ENDED, Stage.OBSERVING) else None


def sync_of(change: Change) -> Sync:
    sync: Sync = stored.load(Sync, change.data[KIND])
    return sync


class UpstreamHandler(MergeHandler):
    def __init__(self, app: AppContext, change: Change) -> None:
        self._sync = sync_of(change)
        super().__init__(app, replace(change, lane=self._sync.lane))

    async def snapshot(self) -> str:
        """`!sync` has just fetched, and the user knows that the two have diverged."""
        found = await self._upstream()
        await self._repo.pin(self._path, reports.rollback_ref(self._change), found.tip)
        return found.tip

    async def load(self) -> tuple[str, Check]:
        """The team has accepted these commits, so only `setup` and `load_check` judge them."""
        found = await self._upstream()
        await self._host.open_workspace(self._worktree, self._settings.env_files)
        merged: str | Conflict = self._change.rollback
        if found.has_diverged:  # the user may have pulled while this was queued
            message = f"Merge {found.name} into {found.base}"
            merged = await self._repo.merge(self._worktree, found.commit, message, ())
        if isinstance(merged, Conflict):
            return "", Check("failed", Finding("upstream_conflict", merged.output))
        check = await self._set_up(self._worktree, await self._confinement())
        if not check.stops:
            check = await self._run(self._settings.load_check)
        if found.has_diverged and await self._repo.lacks_signature(self._path, merged):
            check = replace(check, warnings=(Finding("unsigned"),))
        return merged, check

    async def apply(self) -> bool:
        """The merge is local under any `landing`: the remote has these commits already."""
        return await LocalMerge(self._app, self._change, self._merge).land()

    async def undo(self) -> Finding | None:
        """It is never reverted: pushing the revert would undo other people's work."""
        return Finding("upstream_kept")

    async def report(self, tx: Transaction) -> None:
        change, names = self._change, (self._base, self._sync.upstream)
        if change.stage is Stage.OBSERVING:
            merged = UpstreamMerged(*names, change.candidate[:7])
            await tx.outbox.add(change.place, merged, change.user)
        elif change.stage in (Stage.FAILED, Stage.STUCK):
            await tx.outbox.add(change.place, failure_of(change), change.user)
            lane = await tx.lanes.get(self._sync.lane)
            await fetching.open_card(tx, lane, change.place, "sync_failed", *names)

    async def _upstream(self) -> Upstream:
        if found := await self._repo.upstream(self._path, self._base):
            return found
        raise HostError(f"{self._base} no longer tracks {self._sync.upstream}.")


def failure_of(change: Change) -> SyncFailed:
    """What went wrong with a change that has failed or is stuck."""
    names = (change.data["workspace"]["base"], sync_of(change).upstream)
    if change.stage is Stage.STUCK:
        last = [sample.finding for sample in change.samples if sample.finding][-1:]
        findings = (change.cause, *last, change.undo_error)
        return SyncFailed("unhealthy", *names, tuple(filter(None, findings)))
    finding = change.checks[-1].finding
    assert finding
    return SyncFailed(
        "fixable" if finding.why in _CLAUDE_CAN_FIX else "blocked", *names, (finding,)
    )


class SyncWork:
    """Lets `status` show the merge in the iteration that asked for it, and `stop` end it."""

    async def doing(self, tx: Transaction, lane: int) -> str:
        return "syncing" if await self._open(tx, lane) else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        change = await self._open(tx, lane)
        if not (change and change.stage in (Stage.WAITING, Stage.TRYING)):
            return 0
        await gates.stop(tx, change)
        return 1

    async def _open(self, tx: Transaction, lane: int) -> Change | None:
        change = await under_way(tx, await tx.lanes.get(lane))
        return change if change and sync_of(change).lane == lane else None
