"""A merge, as a change for the gates."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePosixPath

from relay.host import Completed, Workspace
from relay.repo import Conflict
from router.api import AppContext, Transaction, stored
from router.features.delivery.landing import merge_commits, python_checks, reports
from router.features.delivery.landing.local_merge import LocalMerge
from router.features.delivery.landing.protocol import Landing
from router.features.delivery.store import Merge
from router.features.gates import api as gates
from router.features.gates.changes import Change, Check, Finding

SAMPLE_LIMIT = 60  # seconds
_CONFLICT = (
    "Run `git merge {base}` here, {reverts}resolve the conflicts, commit, and call `deliver`."
)


class MergeHandler:
    def __init__(self, app: AppContext, change: Change) -> None:
        self._app, self._change = app, change
        self._merge: Merge = stored.load(Merge, change.data)
        self._host = app.host_of(change.target)
        self._history = self._host.history
        self._settings = app.settings.project(change.target)
        self._path, self._base = self._merge.workspace.project, self._merge.workspace.base
        self._trial = merge_commits.worktree(self._merge.workspace, change, change.rollback)
        self._landing: Landing = LocalMerge(app, change, self._merge)
        self.window = self._settings.observe_for

    async def snapshot(self) -> str:
        tip = await self._history.tip(self._path, self._base)
        await self._history.pin(self._path, reports.rollback_ref(self._change), tip)
        return tip

    async def load(self) -> tuple[str, Check]:
        assert self._change.lane
        async with self._app.store.transaction() as tx:
            recorded = await gates.of_lane(tx, self._change.lane)
        earlier = await merge_commits.with_unrecorded(
            self._history, self._merge.workspace, recorded
        )
        await self._host.open_workspace(self._trial)
        message = (
            f"{merge_commits.subject(self._change.reason)}\n\n{self._merge.scope.summary}".strip()
        )
        made = await self._history.merge(self._trial, self._merge.head, message, earlier)
        if isinstance(made, Conflict):
            undo = "".join(f"then `git revert {commit}`, " for commit in made.reverts)
            advice = _CONFLICT.format(base=self._base, reverts=undo)
            return "", Check("failed", Finding("conflict", made.output, advice))
        check = await self._judge(made)
        if await self._history.lacks_signature(self._path, made):
            check = replace(check, warnings=(Finding("unsigned"), *check.warnings))
        return made, check

    async def _judge(self, merged: str) -> Check:
        settings, old = self._settings, self._change.rollback
        # Before any of the branch's code runs: it is such files that decide what a check does.
        if settings.protected_paths and not self._merge.protected_confirmed:
            touched = await self._history.changed(self._path, old, merged, settings.protected_paths)
            if touched:
                return Check("unconfirmed", Finding("protected", "\n".join(touched)))
        sizes = await python_checks.check(self._history, self._path, old, merged, settings)
        if sizes.finding and sizes.finding.why == "syntax" and self._merge.syntax_confirmed:
            sizes = Check("unverified")
        if sizes.stops:
            return sizes
        if (ready := await self._set_up(self._trial)).stops:
            return ready
        return replace(
            await self._run(settings.load_check, self._trial.workdir), warnings=sizes.warnings
        )

    async def smoke(self) -> Check:
        return await self._run(self._settings.smoke_check, self._trial.workdir)

    async def tidy(self) -> None:
        if self._trial.commit:
            await merge_commits.remove_worktree(self._host, self._trial)

    async def apply(self) -> bool:
        return await self._landing.land()

    async def deploy(self) -> Check:
        if not (command := self._settings.deploy):
            return Check("unverified")
        change, workspace = self._change, self._merge.workspace
        key = f"{change.id}-{change.candidate}-{change.stage}"
        if done := await self._host.deployed(workspace, key):  # before a restart
            return _outcome(command, done)
        if not (cwd := await self._where_base_is()):
            # The user's directory is on another branch, whose code must not be what is deployed.
            tip = await self._history.tip(self._path, self._base)
            copy = replace(workspace.at(tip, "deployed"), is_lasting=True)
            await self._host.open_workspace(copy)
            if (ready := await self._set_up(copy)).stops:
                return ready
            cwd = copy.workdir
        done = await self._host.deploy(workspace, key, cwd, command, self._settings.check_timeout)
        return _outcome(command, done)

    async def sample(self) -> Check:
        if not (command := self._settings.health_check):
            return Check("unverified")
        cwd = await self._where_base_is() or self._path
        limit = min(SAMPLE_LIMIT, self._settings.check_timeout)
        return _outcome(command, await self._host.shell(cwd, command, limit))

    async def undo(self) -> Finding | None:
        return await self._landing.revert()

    async def report(self, tx: Transaction) -> None:
        await reports.report(tx, self._change, self._merge, self._settings)

    async def _where_base_is(self) -> str:
        """The project's directory in the checkout that has the base, if one has."""
        root = await self._history.checkout_of(self._path, self._base)
        return root and str(PurePosixPath(root, self._merge.workspace.subdir))

    async def _set_up(self, workspace: Workspace) -> Check:
        command = self._settings.setup
        done = await self._host.set_up(workspace, command) if command else None
        return _outcome(command, done) if done else Check("unverified")

    async def _run(self, command: str, cwd: str) -> Check:
        if not command:
            return Check("unverified")
        return _outcome(command, await self._host.shell(cwd, command, self._settings.check_timeout))


def _outcome(command: str, done: Completed) -> Check:
    if done.code == 0:
        return Check("passed")
    return Check(
        "failed", Finding("timeout" if done.code is None else "command", done.transcript(command))
    )
