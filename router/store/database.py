"""`Store`, which opens the database and runs one transaction at a time, and `Transaction`."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from router.model.clock import SET_BACK, Clock
from router.store import schema
from router.store.events import Events
from router.store.files import Renames, StagedFiles
from router.store.inbox import Inbox
from router.store.lanes import Bindings, Lanes, Threads
from router.store.notices import FileNotChanged, report
from router.store.outbox import Outbox
from router.store.recovery import damage, rewinding
from router.store.recovery.commit_counter import COMMITS, CommitCounter
from router.store.schema import storage_errors
from router.store.signals import ChangeSignal
from router.store.table import DamagedRowError, SqlTransaction
from router.store.tasks import Breakers, Questions, Tasks

log = logging.getLogger(__name__)


class Transaction(SqlTransaction):
    """A transaction with the core's tables. A feature opens a table of its own as `Drafts(tx)`."""

    def __init__(self, db: schema.Connection, now: float, folder: Path, read_only: bool) -> None:
        super().__init__(db, now, read_only)
        self.files = StagedFiles(folder)
        self.on_rollback: list[Callable[[], None]] = []  # each undoes a change made in memory
        self.bindings, self.lanes, self.threads = Bindings(self), Lanes(self), Threads(self)
        self.tasks, self.questions, self.breakers = Tasks(self), Questions(self), Breakers(self)
        self.inbox, self.outbox, self.events = Inbox(self), Outbox(self), Events(self)


class Store:
    """The open database. `changed` is notified after every commit that changed a row."""

    def __init__(self, db: schema.Connection, path: Path, clock: Clock, read_only: bool) -> None:
        self._db, self._path, self._clock, self._is_read_only = db, path, clock, read_only
        self._folder = path.parent.resolve()
        self._lock = anyio.Lock()
        self._commit_counter: CommitCounter | None = None
        self._commits = 0
        self._last_time = 0.0
        self.changed = ChangeSignal(clock)
        self.rescheduled = ChangeSignal(clock)  # the clock was set back, or the config was edited

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        path: Path,
        clock: Clock,
        *,
        read_only: bool = False,
        commit_counter: CommitCounter | None = None,
    ) -> AsyncIterator[Store]:
        """Open the database, and migrate it unless `read_only`."""
        with storage_errors(path):
            db = await schema.connect(path, read_only)
        try:
            store = cls(db, path, clock, read_only)
            with storage_errors(path):
                await (schema.require_current if read_only else schema.migrate)(db, path)
                if not read_only:
                    await store._resume(commit_counter)
            yield store
        finally:
            with anyio.CancelScope(shield=True):
                await db.close()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """All or nothing. It cannot be cancelled, so it must wait for nothing but the database.

        SQLite's own transaction begins at the first write. Reads before that are consistent too,
        because we are the only writer. What is written through `tx.files` is part of it.
        """
        async with self._lock:
            with anyio.CancelScope(shield=True), storage_errors(self._path):
                await self._follow_clock()
                try:
                    async with self._committing() as tx:
                        yield tx
                except DamagedRowError as damaged:
                    async with self._committing() as repair:
                        await damage.set_aside(repair, damaged)
                    raise
                if tx.files.renames:
                    await self._finish_renames()

    @asynccontextmanager
    async def _committing(self) -> AsyncIterator[Transaction]:
        """Commit if the block ends normally, else roll back. The caller has exclusive use."""
        tx = Transaction(self._db, self._clock.now(), self._folder, self._is_read_only)
        before = self._db.total_changes
        try:
            yield tx
            for damaged in tx.damaged_events.values():
                await damage.set_aside(tx, damaged)
            tx.files.sync()
            for rename in tx.files.renames:
                await Renames(tx).put(rename)
            if (has_changed := self._db.total_changes != before) and self._commit_counter:
                await tx.marks.set(COMMITS, self._commits + 1)
            if self._db.in_transaction:
                await self._db.commit()
        except BaseException:
            for undo in reversed(tx.on_rollback):
                undo()
            await self._db.rollback()
            tx.files.discard()
            raise
        if has_changed:
            if self._commit_counter:
                self._commits += 1
                self._commit_counter.record(self._commits)
            self.changed.notify()

    async def _resume(self, commit_counter: CommitCounter | None) -> None:
        """Load the stored time and commit count, and finish any renames that a crash left."""
        async with self._committing() as tx:
            self._last_time = await tx.marks.last_periodic_run()
            self._commit_counter = commit_counter
            self._commits = max(
                int(await tx.marks.get(COMMITS)), commit_counter.commits() if commit_counter else 0
            )
        await self._finish_renames()

    async def _follow_clock(self) -> None:
        """If the system clock was set back, move the stored times back with it."""
        step_back = self._last_time - (now := self._clock.now())
        self._last_time = now
        if step_back > SET_BACK and not self._is_read_only:
            log.warning("The clock has gone back by %.0f s. Stored times follow it.", step_back)
            async with self._committing() as tx:
                await rewinding.rewind(tx, step_back)
            self.rescheduled.notify()

    async def _finish_renames(self) -> None:
        async with self._committing() as tx:
            for rename in await Renames(tx).all():
                try:
                    if not rename.apply(self._folder):
                        await report(tx, FileNotChanged("edited", rename.target, rename.source))
                except OSError as error:
                    await report(tx, FileNotChanged("failed", rename.target, str(error)))
                await Renames(tx).delete(rename.id)
