"""One connection, and transactions on it, one at a time."""

from __future__ import annotations

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from router.clock import Clock
from router.store import schema
from router.store.mail import Inbox, Outbox
from router.store.schema import explained
from router.store.work import Bindings, Breakers, Events, Lanes, Questions, Tasks, Threads
from router.workers import Bell


class Transaction:
    def __init__(self, db: schema.Connection, now: float) -> None:
        self._db = db
        self.now = now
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
            yield cls(db, path, clock)
        finally:
            with anyio.CancelScope(shield=True):
                await db.close()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """All or nothing. It cannot be cancelled, so it must wait for nothing but the database.

        SQLite's own transaction begins at the first write. Reads before that are consistent too,
        because we are the only writer.
        """
        async with self._lock:
            with anyio.CancelScope(shield=True), explained(self._path):
                before = self._db.total_changes
                try:
                    yield Transaction(self._db, self._clock.now())
                    if self._db.in_transaction:
                        await self._db.commit()
                except BaseException:
                    await self._db.rollback()
                    raise
                if self._db.total_changes != before:
                    self.changed.ring()
