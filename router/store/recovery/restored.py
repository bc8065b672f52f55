"""The SQL that adjusts a database after it was restored from an older copy."""

from __future__ import annotations

from router.store import feature_tables
from router.store.table import SqlTransaction

SKIPPED_IDS = 1000
# Their ids are typed by the user, or are part of a file's name.
_NUMBERED = ("tasks", "grants", *feature_tables.NUMBERED)


async def skip_lost_ids(tx: SqlTransaction) -> None:
    """Skip ahead, because the next ids may have been used after the copy was made."""
    for table in _NUMBERED:
        [(last,)] = await tx.execute(f"SELECT ifnull(max(id), 0) FROM {table}")
        floor = max(last + 1, await tx.marks.get(f"next_id:{table}"))
        await tx.marks.set(f"next_id:{table}", floor + SKIPPED_IDS)


async def skip_lost_time(tx: SqlTransaction) -> None:
    """Skip the time since the copy, so that nothing repeats and no lane seems idle."""
    lost = max(0, tx.now - await tx.marks.last_periodic_run())
    await tx.execute(
        "UPDATE lanes SET active_at = min(active_at + ?1, ?2), "
        "session_used = min(session_used + ?1, ?2) WHERE state = 'active'",
        lost,
        tx.now,
    )
    await tx.execute("UPDATE marks SET value = ? WHERE id LIKE 'job:%'", tx.now)


async def lane_places(tx: SqlTransaction) -> dict[int, int]:
    return dict(map(tuple, await tx.execute("SELECT id, ifnull(place, channel) FROM lanes")))
