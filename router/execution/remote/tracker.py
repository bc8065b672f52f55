"""Stores a task's progress in a run on another machine, to rejoin it after a restart."""

from __future__ import annotations

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from relay import runs
from relay.host import KeptRun, Run
from router.execution.remote.store import RemoteRun, RemoteRuns
from router.model import stored
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.store.database import Transaction

_REPLIES: dict[str, type[runs.Reply]] = {  # by their stored tags
    "Allow": runs.Allow,
    "Refuse": runs.Refuse,
    "Postpone": runs.Postpone,
    "ToolResult": runs.ToolResult,
    "Ruling": runs.HookDecision,
}
_TAGS = {kind: tag for tag, kind in _REPLIES.items()}


class RemoteRunTracker:
    """Tracks one run. A local run ends with the router, so for that nothing is stored."""

    def __init__(self, app: AppContext, lane: Lane) -> None:
        self._app, self._lane, self._link = app, lane, app.link_of(lane.project)
        self._remote_run: RemoteRun | None = None
        self._run: KeptRun | None = None

    async def register(self, tx: Transaction, task: Task, spec: runs.RunSpec) -> None:
        """Store the id of the run that is about to start."""
        if self._link:
            remote_run = RemoteRun(
                f"run-{uuid.uuid4()}", task.id, spec.session, spec.provider.model
            )
            self._remote_run = await RemoteRuns(tx).put(remote_run)

    @asynccontextmanager
    async def run(self, spec: runs.RunSpec) -> AsyncIterator[Run]:
        if self._link and self._remote_run:
            self._run = await self._link.start_durable_run(self._remote_run.id, spec)
            yield self._run
        else:
            async with self._app.host.run(spec) as run:
                yield run

    async def rejoin(self, task_id: int) -> tuple[Run, runs.RunSpec] | None:
        """Reattach to the task's run, if it has one. The spec has only what `outcomes` needs."""
        if self._link is None:
            return None
        async with self._app.store.transaction() as tx:
            self._remote_run = remote_run = (await RemoteRuns(tx).live()).get(task_id)
        if remote_run is None:
            return None
        self._run = self._link.rejoin(remote_run.id, remote_run.position)
        if remote_run.pending_reply:
            tag, fields = remote_run.pending_reply
            await self._run.send(stored.load(_REPLIES[tag], fields))
        provider = runs.Provider(model=remote_run.model)
        cwd = self._lane.workspace.workdir
        return self._run, runs.RunSpec(cwd, runs.Prompt(""), provider, remote_run.session)

    async def advance(self, tx: Transaction, pending_reply: runs.Reply | None = None) -> None:
        """Mark the latest event as handled, in the transaction that stores its effect."""
        if self._remote_run and self._run:
            reply = (
                (_TAGS[type(pending_reply)], stored.dump(pending_reply)) if pending_reply else None
            )
            await RemoteRuns(tx).update(
                self._remote_run, position=self._run.position, pending_reply=reply
            )

    async def set_pending_reply(self, reply: runs.Reply) -> runs.Reply:
        """Store the reply to send again after a restart, and return it."""
        if self._remote_run:
            async with self._app.store.transaction() as tx:
                await self.advance(tx, reply)
        return reply

    async def release(self, tx: Transaction) -> None:
        """Mark the run as no longer needed, so that its host is told to drop it."""
        if self._remote_run:
            await RemoteRuns(tx).update(self._remote_run, is_released=True)
