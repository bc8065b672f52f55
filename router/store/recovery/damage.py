"""Moves a row that cannot be decoded out of the way, so that the rest of the work goes on."""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from router.store import feature_tables
from router.store.notices import RowSetAside, report
from router.store.table import DamagedRowError, SqlTransaction

_STOP = "state = 'stopped', has_status = 0, agents = '[]'"
# Other rows refer to these, so each is emptied or detached instead of being deleted.
_INSTEAD_OF_DELETING = {
    "inbox": (  # its id stays, so that catching up does not bring the message back
        "UPDATE inbox SET message = NULL, state = 'handled' WHERE id = ?",
    ),
    "tasks": (
        f"""UPDATE tasks SET {_STOP}, request = '{{"text": ""}}', reply = NULL, "grant" = NULL,
        told = '[]', todos = '[]', parts = '[]', usage = '{{}}' WHERE id = ?""",
        "UPDATE questions SET open = 0 WHERE task = ?",
    ),
    "lanes": (
        f"UPDATE tasks SET {_STOP} WHERE lane = ?",
        "DELETE FROM tethers WHERE task IN (SELECT id FROM tasks WHERE lane = ?)",
        "DELETE FROM turns WHERE lane = ?",
        "DELETE FROM open_cards WHERE lane = ?",
        "DELETE FROM closings WHERE id = ?",
        "DELETE FROM threads WHERE lane = ?",
        "DELETE FROM bindings WHERE chat = ?",
        *feature_tables.LANE_ENDINGS,
    ),
    **feature_tables.DETACHING,
}


async def set_aside(tx: SqlTransaction, damaged: DamagedRowError) -> None:
    """Move the row to `damaged_rows` and tell the user. If it must stay, it is skipped."""
    table, row = damaged.table, damaged.row
    await tx.execute(
        "INSERT INTO damaged_rows VALUES (?, ?, ?, ?, ?)",
        *(table, row["id"], tx.now, damaged.cause, damaged.text),
    )
    for sql in _INSTEAD_OF_DELETING.get(table, (f"DELETE FROM {table} WHERE id = ?",)):
        with suppress(sqlite3.IntegrityError):
            await tx.execute(sql, row["id"])
    place = row.get("place")
    await report(tx, RowSetAside(table, str(row["id"])), place if isinstance(place, int) else None)
