"""Reads the database for `doctor` without writing to it, since a running bot may be using it."""

from __future__ import annotations

from pathlib import Path

import anyio

from router.model.clock import SystemClock
from router.store import schema
from router.store.database import Store


async def bound_projects(database: Path) -> dict[int, str]:
    """The project that each channel is bound to. Raises `StorageError`."""
    async with (
        Store.open(database, SystemClock(), read_only=True) as store,
        store.transaction() as tx,
    ):
        return {binding.id: binding.project for binding in await tx.bindings.all()}


async def check_database(database: Path) -> None:
    """Raise `StorageError` if the database is damaged or has a format that cannot be read."""
    await anyio.to_thread.run_sync(schema.verify, database)
    async with Store.open(database, SystemClock(), read_only=True):
        pass  # opening it checks the format
