"""Moves stored times back when the clock is set back, so that nothing waits for a wrong date."""

from __future__ import annotations

from router.store import feature_tables
from router.store.table import SqlTransaction

# What has happened cannot lie ahead, and what waits for a retry is tried now.
_NO_LATER_THAN_NOW = {
    "lanes": ("active_at", "session_began", "session_used"),
    "tasks": ("since", "began", "wake_at"),
    "breakers": ("retry_at", "good_at"),
    "open_cards": ("since",),
    **feature_tables.TIMES,
}


async def rewind(tx: SqlTransaction, by: float) -> None:
    for table, columns in _NO_LATER_THAN_NOW.items():
        for column in columns:
            await tx.execute(f"UPDATE {table} SET {column} = ?1 WHERE {column} > ?1", tx.now)
    await tx.execute("UPDATE marks SET value = ?1 WHERE value > ?1 AND id LIKE 'job:%'", tx.now)
    await feature_tables.rewind(tx, by)
