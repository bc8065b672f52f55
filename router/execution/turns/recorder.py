"""Takes a turn's checkpoints: one beside the model's request, and one when a run has written."""

from __future__ import annotations

import logging
from contextlib import suppress

import anyio

from relay.host import HostAwayError, HostError
from relay.repo import Checkpoint
from router.execution.turns.store import Conversation, Turn, Turns
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.store.database import Transaction

log = logging.getLogger(__name__)


class TurnRecorder:
    """One run's part in its task's `Turn`. In the user's own directory it does nothing."""

    def __init__(self, app: AppContext, lane: Lane, task: Task) -> None:
        self._app, self._lane, self._task_id = app, lane, task.id
        self._taking = anyio.Lock()
        self._before: Checkpoint | HostError | None = None
        self._needs_before = self._is_writing = False

    async def begin(self, tx: Transaction, lane: Lane, task: Task) -> None:
        """Call as the run is about to start, with the session that it will continue."""
        if not lane.workspace.branch:
            return
        turns = Turns(tx)
        if (turn := await turns.find(task.id)) is None:
            parent = last.id if (last := await turns.latest(lane.id)) else 0
            start = (task.prompt.id, lane.workspace.base, self._lane.merged, Conversation.of(lane))
            turn = await turns.put(Turn(task.id, lane.id, parent, *start))
        self._needs_before = not (turn.before or turn.failure)

    async def take_early(self) -> None:
        """Take the first checkpoint before a call needs it. It is stored only if one does."""
        if self._needs_before:
            with suppress(HostAwayError):
                await self._take_before()

    async def join(self, tx: Transaction, steer: Task) -> None:
        if turn := await Turns(tx).find(self._task_id):
            await Turns(tx).update(turn, joined=(*turn.joined, steer.id))

    async def before_write(self) -> None:
        """Before the run's first call that can write, wait for the checkpoint and store it."""
        if self._is_writing or not (turn := await self._turn()):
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
