"""Moves stored times back when the clock is set back, so that nothing waits for a wrong date."""

from __future__ import annotations

from router.store.table import SqlTransaction

# What has happened cannot lie ahead, and what waits for a retry is tried now.
_NO_LATER_THAN_NOW = {
    "lanes": ("active_at", "session_began", "session_used"),
    "tasks": ("since", "began", "wake_at"),
    "breakers": ("retry_at", "good_at"),
    "changes": ("wake_at",),
    "pulls": ("wake_at", "since", "shown_since"),
    "proposals": ("since",),
    "episodes": ("began", "seen"),
    "schedules": ("since",),
    "open_cards": ("since",),
}
_MARKS = "id LIKE 'job:%' OR id IN ('observe:condensed', 'observe:rolled')"


async def rewind(tx: SqlTransaction, by: float) -> None:
    for table, columns in _NO_LATER_THAN_NOW.items():
        for column in columns:
            await tx.execute(f"UPDATE {table} SET {column} = ?1 WHERE {column} > ?1", tx.now)
    await tx.execute(f"UPDATE marks SET value = ?1 WHERE value > ?1 AND ({_MARKS})", tx.now)
    # The gates' pauses keep the time that they had left.
    await tx.execute("UPDATE streaks SET until = until - ? WHERE until > ?", by, tx.now)
    await tx.execute("UPDATE marks SET value = value - ? WHERE id = 'gates:paused'", by)
