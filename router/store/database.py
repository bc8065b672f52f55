"""One connection, and transactions on it, one at a time."""

from __future__ import annotations

import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from router.clock import Clock
from router.notices import Notice
from router.store import schema
from router.store.files import Renames, StagedFiles
from router.store.mail import Inbox, Outbox
from router.store.notices import FileNotChanged
from router.store.schema import explained
from router.store.work import Bindings, Breakers, Events, Lanes, Questions, Tasks, Threads
from router.workers import Bell

log = logging.getLogger(__name__)


class Transaction:
    def __init__(self, db: schema.Connection, now: float, folder: Path) -> None:
        self._db = db
        self.now = now
        self.files = StagedFiles(folder)
        self.bindings, self.lanes, self.threads = Bindings(self), Lanes(self), Threads(self)
        self.tasks, self.questions, self.breakers = Tasks(self), Questions(self), Breakers(self)
        self.inbox, self.outbox, self.events = Inbox(self), Outbox(self), Events(self)

    async def execute(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return await self._db.rows(sql, parameters)

    async def mark(self, name: str) -> float:
        """A number that only ever rises, such as a cursor or a job's last run. It starts at 0."""
        rows = await self.execute("SELECT value FROM marks WHERE id = ?", name)
        return rows[0]["value"] if rows else 0

    async def raise_mark(self, name: str, value: float) -> None:
        rise = "ON CONFLICT (id) DO UPDATE SET value = ?2 WHERE value < ?2"
        await self.execute(f"INSERT INTO marks VALUES (?1, ?2) {rise}", name, value)


class Store:
    def __init__(self, db: schema.Connection, path: Path, clock: Clock) -> None:
        self._db, self._path, self._clock = db, path, clock
        self._folder = path.parent.resolve()
        self._lock = anyio.Lock()
        self.changed = Bell(clock)

    @classmethod
    @asynccontextmanager
    async def open(
        cls, path: Path, clock: Clock, *, read_only: bool = False
    ) -> AsyncIterator[Store]:
        with explained(path):
            db = await schema.connect(path, read_only)
        try:
            with explained(path):
                await (schema.require_current if read_only else schema.migrate)(db, path)
                store = cls(db, path, clock)
                if not read_only:
                    await store._finish_renames()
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
            with anyio.CancelScope(shield=True), explained(self._path):
                before = self._db.total_changes
                async with self._committing() as tx:
                    yield tx
                if tx.files.renames:
                    await self._finish_renames()
                if self._db.total_changes != before:
                    self.changed.ring()

    @asynccontextmanager
    async def _committing(self) -> AsyncIterator[Transaction]:
        tx = Transaction(self._db, self._clock.now(), self._folder)
        try:
            yield tx
            tx.files.sync()
            for rename in tx.files.renames:
                await Renames(tx).put(rename)
            if self._db.in_transaction:
                await self._db.commit()
        except BaseException:
            await self._db.rollback()
            tx.files.discard()
            raise

    async def _finish_renames(self) -> None:
        async with self._committing() as tx:
            for rename in await Renames(tx).all():
                try:
                    if not rename.apply(self._folder):
                        await _tell(tx, FileNotChanged("edited", rename.target, rename.source))
                except OSError as error:
                    await _tell(tx, FileNotChanged("failed", rename.target, str(error)))
                await Renames(tx).delete(rename.id)


async def _tell(tx: Transaction, notice: Notice) -> None:
    log.warning("%r", notice)
    if place := await tx.bindings.likeliest(""):
        await tx.outbox.add(place, notice)
