"""Takes a turn's checkpoints: one beside the model's request, and one when a run has written."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio

from relay.host import HostAwayError, HostError
from relay.repo import Checkpoint
from relay.runs import PendingToolCall
from router.execution.turns.store import Conversation, Turn, Turns
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.store.database import Transaction

log = logging.getLogger(__name__)


class TurnRecorder:
    """One run's part in its task's `Turn`. In the user's own directory it does nothing."""

    def __init__(self, app: AppContext, lane: Lane, task: Task) -> None:
        self._app, self._lane, self._task_id = app, lane, task.id
        self._is_wanted, self._taking = anyio.Event(), anyio.Lock()
        self._before: Checkpoint | HostError | None = None
        self._is_writing = False

    @asynccontextmanager
    async def in_background(self) -> AsyncIterator[None]:
        """While this is open, `begin` starts the first checkpoint without waiting for it."""
        async with anyio.create_task_group() as beside:
            beside.start_soon(self._take_early)
            yield
            beside.cancel_scope.cancel()

    async def begin(self, tx: Transaction, lane: Lane, task: Task) -> None:
        """Call as the run is about to start, with the session that it will continue."""
        if not lane.workspace.branch:
            return
        turns = Turns(tx)
        if (turn := await turns.find(task.id)) is None:
            parent = last.id if (last := await turns.latest(lane.id)) else 0
            start = (task.prompt.id, lane.workspace.base, self._lane.merged, Conversation.of(lane))
            turn = await turns.put(Turn(task.id, lane.id, parent, *start))
        if not (turn.before or turn.failure):
            self._is_wanted.set()

    async def join(self, tx: Transaction, steer: Task) -> None:
        if turn := await Turns(tx).find(self._task_id):
            await Turns(tx).update(turn, joined=(*turn.joined, steer.id))

    async def admit(self, call: PendingToolCall) -> None:
        """Before the run's first call that can write, wait for the checkpoint and store it."""
        can_write = call.is_shell or call.file or call.tool.startswith("mcp__")
        if self._is_writing or not can_write or not (turn := await self._turn()):
            return
        changes: dict[str, object] = {"after": None}
        if not (turn.before or turn.failure):
            found = await self._take_before()
            changes |= (
                {"failure": str(found)} if isinstance(found, HostError) else {"before": found}
            )
        async with self._app.store.transaction() as tx:
            await Turns(tx).update(turn, **changes)
        self._is_writing = True

    async def end(self) -> None:
        """Record how the run has left the files, if it may have written. Safe to repeat."""
        turn, self._is_writing = await self._turn(), False
        if not (turn and turn.before) or turn.after:
            return
        try:
            after = await self._checkpoint(turn.before.files)
        except HostError as error:
            log.warning("no checkpoint was taken after the turn: %s", error)
            return
        async with self._app.store.transaction() as tx:
            await Turns(tx).update(turn, after=after)

    async def _turn(self) -> Turn | None:
        if not self._lane.workspace.branch:
            return None
        async with self._app.store.transaction() as tx:
            return await Turns(tx).find(self._task_id)

    async def _take_early(self) -> None:
        await self._is_wanted.wait()
        if setup := self._app.setups.running(self._lane.id):  # what it writes is not the turn's
            await setup.ended.wait()
        with suppress(HostAwayError):
            await self._take_before()

    async def _take_before(self) -> Checkpoint | HostError:
        async with self._taking:
            if self._before is None:
                try:
                    self._before = await self._checkpoint()
                except HostAwayError:
                    raise
                except HostError as error:  # the work goes on, and `!undo` gives the reason
                    log.warning("no checkpoint was taken before the turn: %s", error)
                    self._before = error
            return self._before

    async def _checkpoint(self, including: str = "") -> Checkpoint:
        repo = self._app.host_of(self._lane.project, wait=False).repo
        return await repo.checkpoint(self._lane.workspace, "", including)
