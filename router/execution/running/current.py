"""The task that a run works on, as the parts of the run share it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from router.model.records import Lane, Task, TaskState
from router.runtime.context import AppContext
from router.store.database import Transaction


class StoppedError(Exception):
    """The task was stopped during its run, so the run's further events are ignored."""


@dataclass
class CurrentTask:
    app: AppContext
    id: int
    provider: str
    lane: Lane  # as the run began with it, and then with the session that the run opened

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[tuple[Transaction, Task]]:
        """A transaction and the task's current row. Raises if the task has been stopped."""
        async with self.app.store.transaction() as tx:
            task = await tx.tasks.get(self.id)
            if task.state is TaskState.STOPPED:
                raise StoppedError
            yield tx, task
