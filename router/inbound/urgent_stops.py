"""Lets `stop` pass a message that is slow to handle, such as one whose host is away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import anyio

from router.execution import tasks
from router.inbound import backlog
from router.model.notices import SimpleReply, Stopped
from router.model.records import InboxMessage
from router.runtime.command import Command, readings
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.signals import NEVER

PATIENCE = 1  # seconds for which a message keeps its turn


class UrgentStops:
    def __init__(self, app: AppContext, commands: Sequence[Command]) -> None:
        self._app, self._commands = app, commands
        self._scopes: dict[int, anyio.CancelScope] = {}  # by inbox entry
        self._slow_at: dict[int, float] = {}

    @contextmanager
    def cancellable(self, entry_id: int) -> Iterator[None]:
        with anyio.CancelScope() as self._scopes[entry_id]:
            try:
                yield
            finally:
                del self._scopes[entry_id]

    async def serve(self) -> None:
        await self._app.store.changed.follow(self._step)

    async def _step(self) -> float:
        async with self._app.store.transaction() as tx:
            due = await tx.inbox.due()
            self._slow_at = {n: self._slow_at.get(n, tx.now + PATIENCE) for n in due}
            for slow in (n for n, when in self._slow_at.items() if when <= tx.now):
                waiting = await tx.inbox.pending_behind(await tx.inbox.get(slow))
                if stop := next((e for e in waiting if e.id != slow and self._is_stop(e)), None):
                    earlier = [e for e in waiting if e.place == stop.place and e.id < stop.id]
                    await self._stop(tx, stop, earlier)
        return min((when for when in self._slow_at.values() if when > tx.now), default=NEVER)

    async def _stop(self, tx: Transaction, stop: InboxMessage, earlier: list[InboxMessage]) -> None:
        withdrawn = [entry for entry in earlier if self._asks_for_work(entry)]
        for entry in (*withdrawn, stop):
            await tx.inbox.update(entry, state="handled")
            if scope := self._scopes.get(entry.id):
                scope.cancel()
        thread, binding = await tx.threads.find(stop.place), await tx.bindings.find(stop.place)
        if lane := (thread and thread.lane) or (binding and binding.chat):
            notice = await tasks.stop_lane(self._app, tx, lane, len(withdrawn))
        else:
            notice = Stopped(len(withdrawn)) if withdrawn else SimpleReply("nothing_to_stop")
        await tx.outbox.add(stop.place, notice)

    def _is_stop(self, entry: InboxMessage) -> bool:
        command, message = self._command(entry), entry.message
        is_recent = message and not backlog.is_old(self._app, message)
        return bool(command and command.name == "stop" and is_recent)

    def _asks_for_work(self, entry: InboxMessage) -> bool:
        """A command that does not, such as `!remember`, keeps its turn."""
        command = self._command(entry)
        return (
            not command
            or command.carries_files
            or command.needs == "iteration"
            or (command.name == "cc")
        )

    def _command(self, entry: InboxMessage) -> Command | None:
        """Words that only may be a command, such as `resume …`, count as a request."""
        found = readings(self._commands, entry.message) if entry.message else ()
        return next((c for c, _ in found if c.name == "bind" or not c.claims), None)
