"""Lets `stop` overtake a message that is slow to handle, such as one whose host is away."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import anyio

from router.execution import tasks
from router.inbound import backlog
from router.model.notices import SimpleReply, Stopped
from router.model.records import InboxMessage
from router.runtime.command import Command, matching_commands
from router.runtime.context import AppContext
from router.store.database import Transaction
from router.store.signals import NEVER

OVERTAKE_AFTER = 1  # seconds before `stop` may overtake a message


class UrgentStops:
    def __init__(self, app: AppContext, commands: Sequence[Command]) -> None:
        self._app, self._commands = app, commands
        self._scopes: dict[int, anyio.CancelScope] = {}  # by inbox entry
        self._slow_at: dict[int, float] = {}

    @contextmanager
    def cancellable(self, inbox_id: int) -> Iterator[None]:
        with anyio.CancelScope() as self._scopes[inbox_id]:
            try:
                yield
            finally:
                del self._scopes[inbox_id]

    async def serve(self) -> None:
        await self._app.store.changed.follow(self._step, is_urgent=True)

    async def _step(self) -> float:
        async with self._app.store.transaction() as tx:
            due = await tx.inbox.due()
            self._slow_at = {n: self._slow_at.get(n, tx.now + OVERTAKE_AFTER) for n in due}
            for slow in (n for n, when in self._slow_at.items() if when <= tx.now):
                waiting = await tx.inbox.pending_behind(await tx.inbox.get(slow))
                if stop := next((e for e in waiting if e.id != slow and self._is_stop(e)), None):
                    earlier = [e for e in waiting if e.place == stop.place and e.id < stop.id]
                    await self._stop(tx, stop, earlier)
        return min((when for when in self._slow_at.values() if when > tx.now), default=NEVER)

    async def _stop(self, tx: Transaction, stop: InboxMessage, earlier: list[InboxMessage]) -> None:
        withdrawn = [received for received in earlier if self._asks_for_work(received)]
        for received in (*withdrawn, stop):
            await tx.inbox.update(received, state="handled")
            if scope := self._scopes.get(received.id):
                scope.cancel()
        thread, binding = await tx.threads.find(stop.place), await tx.bindings.find(stop.place)
        if lane := (thread and thread.lane) or (binding and binding.chat):
            notice = await tasks.stop_lane(self._app, tx, lane, len(withdrawn))
        else:
            notice = Stopped(len(withdrawn)) if withdrawn else SimpleReply("nothing_to_stop")
        await tx.outbox.add(stop.place, notice)

    def _is_stop(self, received: InboxMessage) -> bool:
        command, message = self._command(received), received.message
        is_recent = message and not backlog.is_old(self._app, message)
        return bool(command and command.name == "stop" and is_recent)

    def _asks_for_work(self, received: InboxMessage) -> bool:
        """Whether `stop` withdraws the message. A command such as `!remember` stays."""
        command = self._command(received)
        return (
            not command
            or command.carries_files
            or command.needs == "iteration"
            or command.starts_work
        )

    def _command(self, received: InboxMessage) -> Command | None:
        """The message's command. An ambiguous one, such as `resume …`, counts as none."""
        found = matching_commands(self._commands, received.message) if received.message else ()
        return next((c for c, _ in found if c.name == "bind" or not c.claims), None)
