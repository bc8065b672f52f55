"""Ties a task to its run on another machine, so that the run can be left and taken up again."""

from __future__ import annotations

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from relay import runs
from relay.host import KeptRun, Run
from router.model import stored
from router.model.records import Lane, Task
from router.runtime.context import Core
from router.store.database import Transaction
from router.store.remote_runs import Tether, Tethers

_REPLIES: dict[str, type[runs.Reply]] = {  # by their stored tags
    "Allow": runs.Allow,
    "Refuse": runs.Refuse,
    "Postpone": runs.Postpone,
    "ToolResult": runs.ToolResult,
    "Ruling": runs.Ruling,
}
_TAGS = {kind: tag for tag, kind in _REPLIES.items()}


class Tie:
    """A run on this machine dies with the router, so for one of those nothing is stored."""

    def __init__(self, core: Core, lane: Lane) -> None:
        self._core, self._lane, self._link = core, lane, core.link_of(lane.project)
        self._tether: Tether | None = None
        self._run: KeptRun | None = None

    async def make(self, tx: Transaction, task: Task, spec: runs.RunSpec) -> None:
        if self._link:
            tether = Tether(f"run-{uuid.uuid4()}", task.id, spec.session, spec.provider.model)
            self._tether = await Tethers(tx).put(tether)

    @asynccontextmanager
    async def run(self, spec: runs.RunSpec) -> AsyncIterator[Run]:
        if self._link and self._tether:
            self._run = await self._link.keep(self._tether.id, spec)
            yield self._run
        else:
            async with self._core.host.run(spec) as run:
                yield run

    async def rejoin(self, task_id: int) -> tuple[Run, runs.RunSpec] | None:
        """The task's run, if it has one, with as much of its spec as its end depends on."""
        if self._link is None:
            return None
        async with self._core.store.transaction() as tx:
            self._tether = tether = (await Tethers(tx).live()).get(task_id)
        if tether is None:
            return None
        self._run = self._link.rejoin(tether.id, tether.position)
        if tether.owed:
            tag, fields = tether.owed
            await self._run.send(stored.load(_REPLIES[tag], fields))
        provider = runs.Provider(model=tether.model)
        cwd = self._lane.workspace.workdir
        return self._run, runs.RunSpec(cwd, runs.Prompt(""), provider, tether.session)

    async def advance(self, tx: Transaction, owed: runs.Reply | None = None) -> None:
        """Count the latest event as dealt with, in the transaction that has its effect."""
        if self._tether and self._run:
            reply = (_TAGS[type(owed)], stored.dump(owed)) if owed else None
            await Tethers(tx).update(self._tether, position=self._run.position, owed=reply)

    async def owe(self, reply: runs.Reply) -> runs.Reply:
        if self._tether:
            async with self._core.store.transaction() as tx:
                await self.advance(tx, reply)
        return reply

    async def cut(self, tx: Transaction) -> None:
        if self._tether:
            await Tethers(tx).update(self._tether, cut=True)
