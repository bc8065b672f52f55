"""The `ChangeHandler` of a merge: it checks and deploys, and a `Landing` moves the base."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePosixPath

from relay.host import Completed
from relay.repo import Conflict
from relay.workspace import Workspace
from router.api import AppContext, Confinement, Transaction, confinement_of, stored
from router.features.delivery.conflicts import resolving
from router.features.delivery.landing import merge_commits, python_checks, reports
from router.features.delivery.landing.local_merge import LocalMerge
from router.features.delivery.landing.protocol import Landing
from router.features.delivery.pulls.landing import PullLanding
from router.features.delivery.store import Merge
from router.features.delivery.upstream import fetching
from router.features.gates import api as gates
from router.features.gates.changes import AwaitingDecision, Change, Check, Finding

SAMPLE_TIMEOUT = 60  # seconds


class MergeHandler:
    def __init__(self, app: AppContext, change: Change) -> None:
        self._app, self._change = app, change
        self._merge: Merge = stored.load(Merge, change.data)
        self._host = app.host_of(change.target)
        self._repo = self._host.repo
        self._settings = app.settings.project(change.target)
        self._path, self._base = self._merge.workspace.project, self._merge.workspace.base
        self._worktree = merge_commits.worktree(self._merge.workspace, change, change.rollback)
        landing = PullLanding if self._merge.by_pull_request else LocalMerge
        self._landing: Landing = landing(app, change, self._merge)
        self.window = self._settings.observe_for

    async def snapshot(self) -> str:
        change = self._change
        assert change.lane
        tip = await fetching.tip_for_gates(
            self._app, change.lane, self._merge.workspace, change.place
        )
        await self._repo.pin(self._path, reports.rollback_ref(self._change), tip)
        return tip

    async def load(self) -> tuple[str, Check]:
        assert self._change.lane
        async with self._app.store.transaction() as tx:
            recorded = await gates.of_lane(tx, self._change.lane)
        earlier = await merge_commits.with_unrecorded(self._repo, self._merge.workspace, recorded)
        await self._host.open_workspace(self._worktree, self._settings.env_files)
        message = (
            f"{merge_commits.title(self._change.reason)}\n\n{self._merge.scope.summary}".strip()
        )
        merged = await self._repo.merge(self._worktree, self._merge.head, message, earlier)
        upstream = await self._repo.upstream(self._path, self._base)
        if isinstance(merged, Conflict):
            base = upstream.name if upstream and upstream.leads else self._base
            advice = resolving.advice(base, merged.reverts)
            return "", Check("failed", Finding("conflict", merged.output, advice))
        if upstream and upstream.has_diverged:
            merged = await self._repo.separate_upstream(self._worktree, merged, upstream)
        check = await self._check_merge(merged)
        if await self._repo.lacks_signature(self._path, merged):
            check = replace(check, warnings=(Finding("unsigned"), *check.warnings))
        return merged, check

    async def _check_merge(self, merged: str) -> Check:
        """The load gate's checks: protected paths, Python files, `setup` and `load_check`."""
        settings, old = self._settings, self._change.rollback
        # Before any of the branch's code runs: protected files decide what the checks do.
        if settings.protected_paths and not self._merge.protected_confirmed:
            touched = await self._repo.changed(self._path, old, merged, settings.protected_paths)
            if touched:
                return Check("unconfirmed", Finding("protected", "\n".join(touched)))
        python = await python_checks.check(self._repo, self._path, old, merged, settings)
        if python.finding and python.finding.why == "syntax" and self._merge.syntax_confirmed:
            python = Check("unverified")
        if python.stops:
            return python
        if (setup := await self._set_up(self._worktree, await self._confinement())).stops:
            return setup
        return replace(await self._run(settings.load_check), warnings=python.warnings)

    async def smoke(self) -> Check:
        return await self._run(self._settings.smoke_check)

    async def clean_up(self) -> None:
        if self._worktree.commit:
            await merge_commits.remove_worktree(self._host, self._worktree)

    async def apply(self) -> bool | AwaitingDecision:
        return await self._landing.land()

    async def deploy(self) -> Check:
        if not (command := self._settings.deploy):
            return Check("unverified")
        change, workspace = self._change, self._merge.workspace
        key = f"{change.id}-{change.candidate}-{change.stage}"
        if done := await self._host.deployed(workspace, key):  # it had ended before a restart
            return _as_check(command, done)
        if not (cwd := await self._base_directory()):
            # The user's directory is on another branch, whose code must not be what is deployed.
            tip = await self._repo.tip(self._path, self._base)
            worktree = replace(workspace.at(tip, "deployed"), is_lasting=True)
            await self._host.open_workspace(worktree, self._settings.env_files)
            # This is merged code, which is trusted as `deploy` itself is.
            if (setup := await self._set_up(worktree, Confinement.UNCONFINED)).stops:
                return setup
            cwd = worktree.workdir
        done = await self._host.deploy(workspace, key, cwd, command, self._settings.check_timeout)
        return _as_check(command, done)

    async def sample(self) -> Check:
        if not (command := self._settings.health_check):
            return Check("unverified")
        cwd = await self._base_directory() or self._path
        limit = min(SAMPLE_TIMEOUT, self._settings.check_timeout)
        return _as_check(command, await self._host.shell(cwd, command, limit))

    async def undo(self) -> Finding | AwaitingDecision | None:
        return await self._landing.revert()

    async def report(self, tx: Transaction) -> None:
        await reports.report(tx, self._change, self._merge, self._settings)

    async def _base_directory(self) -> str:
        """The project's directory in the checkout that is on the base. Empty if none is."""
        root = await self._repo.checkout_of(self._path, self._base)
        return root and str(PurePosixPath(root, self._merge.workspace.subdir))

    async def _confinement(self) -> Confinement:
        assert self._change.lane
        async with self._app.store.transaction() as tx:
            lane = await tx.lanes.get(self._change.lane)
        return await confinement_of(self._app, lane)

    async def _set_up(self, workspace: Workspace, how: Confinement) -> Check:
        if not ((command := self._settings.setup) and how.may_run):
            return Check("unverified")
        done = await self._host.set_up(workspace, command, how.is_confined)
        return _as_check(command, done) if done else Check("unverified")

    async def _run(self, command: str) -> Check:
        if not command:
            return Check("unverified")
        if not (how := await self._confinement()).may_run:
            return Check("unverified", Finding("not_run", command))
        limit = self._settings.check_timeout
        done = await self._host.run_in_worktree(self._worktree, command, limit, how.is_confined)
        return _as_check(command, done)


def _as_check(command: str, done: Completed) -> Check:
    if done.code == 0:
        return Check("passed")
    return Check(
        "failed", Finding("timeout" if done.code is None else "command", done.transcript(command))
    )
