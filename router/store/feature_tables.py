"""All that the core knows of the features' tables.

Recovery and erasure have to reach every row, also those of a feature that is switched off and
therefore not loaded. No other module of the core names such a table.
"""

from __future__ import annotations

import sqlite3

from router.store.events import DELETED
from router.store.table import SqlTransaction

# Ids that the user types, or that are part of a file's name. A restore skips ahead in them.
NUMBERED = (
    "drafts",
    "proposals",
    "inquiries",
    "memory_versions",
    "directives",
    "mental_models",
    "schedules",
    "jobs",
)

# Times that cannot lie ahead once the clock has been set back, by table.
TIMES = {
    "changes": ("wake_at",),
    "pulls": ("wake_at", "since", "shown_since"),
    "proposals": ("since",),
    "episodes": ("began", "seen"),
    "schedules": ("since",),
    "jobs": ("began",),
    "spec_runs": ("since",),
    "blocks": ("at",),
}

# What to do in place of deleting a damaged row that others refer to, by table.
DETACHING = {
    "changes": ("DELETE FROM pulls WHERE change = ?", "DELETE FROM changes WHERE id = ?"),
}

# These end the features' work in a lane whose row is damaged.
LANE_ENDINGS = (
    "UPDATE inquiries SET open = 0 WHERE lane = ?",
    "UPDATE deliveries SET wish = '' WHERE id = ?",
    "DELETE FROM changes WHERE lane = ?",
    "DELETE FROM pulls WHERE lane = ?",
    "DELETE FROM delivery_messages WHERE lane = ?",
    "DELETE FROM push_requests WHERE lane = ?",
    "DELETE FROM schedules WHERE lane = ?",
    "DELETE FROM jobs WHERE lane = ?",
    "DELETE FROM spec_runs WHERE lane = ?",
)

SEARCH_INDEX = "records"  # SQLite keeps its content in tables whose names begin with this


async def rewind(tx: SqlTransaction, by: float) -> None:
    """Follow a clock that was set back. The gates' pauses keep the time that they had left."""
    observed = "id IN ('observe:condensed', 'observe:rolled')"
    await tx.execute(f"UPDATE marks SET value = ?1 WHERE value > ?1 AND {observed}", tx.now)
    await tx.execute("UPDATE streaks SET until = until - ? WHERE until > ?", by, tx.now)
    await tx.execute("UPDATE marks SET value = value - ? WHERE id = 'gates:paused'", by)


def has_deleted_words(db: sqlite3.Connection) -> bool:
    """Whether the search index may still hold words of a deleted message."""
    sql = "SELECT 1 FROM marks WHERE id = 'memory:uncompacted' AND value"
    return bool(db.execute(sql).fetchall())


def empty_search_index(db: sqlite3.Connection) -> None:
    """Empty the index in a backup. After a restore it is rebuilt from the events."""
    definitions = db.execute("SELECT sql FROM sqlite_master WHERE name = ?", [SEARCH_INDEX])
    for (sql,) in definitions.fetchall():
        db.execute(f"DROP TABLE {SEARCH_INDEX}")
        db.execute(sql)
        db.execute("DELETE FROM marks WHERE id = 'memory:index'")


async def erase_quotation(tx: SqlTransaction, lane: int, text: str) -> None:
    """Replace `text` where a review or Claude's summary of its work quotes it."""
    escaped = "substr(json_quote(?1), 2, length(json_quote(?1)) - 2)"

    def within(column: str, path: str) -> str:
        return f"'{path}', replace(json_extract({column}, '{path}'), ?1, ?2)"

    prose = ", ".join(within("verdict", f"$.{f}") for f in ("summary", "documents", "questions"))
    faults = (
        f"SELECT json_group_array(json_set(value, {within('value', '$.problem')})) "
        "FROM json_each(verdict, '$.faults')"
    )
    summaries = "SELECT json_group_array(replace(value, ?1, ?2)) FROM json_each(summaries)"
    for sql in (
        f"UPDATE reviews SET text = replace(replace(text, ?1, ?2), {escaped}, ?2), "
        f"verdict = json_set(verdict, {prose}, '$.faults', json(({faults}))) "
        "WHERE id LIKE ?3 || ':%'",
        f"UPDATE deliveries SET scope = json_set(scope, {within('scope', '$.summary')}) "
        "WHERE id = ?3",
        f"UPDATE deliveries SET obstacle = json_set(obstacle, {within('obstacle', '$.text')}) "
        "WHERE id = ?3 AND obstacle IS NOT NULL",
        f"UPDATE changes SET data = json_set(data, {within('data', '$.scope.summary')}) "
        "WHERE lane = ?3 AND kind = 'merge'",
        f"UPDATE pulls SET summaries = ({summaries}) WHERE lane = ?3",
    ):
        await tx.execute(sql, text, DELETED, lane)
    # A delivery's message keeps copies of the verdicts, which it can do without.
    copies = "'$.fields.review', '$.fields.rejections'"
    sql = (
        f"UPDATE outbox SET notice = json_remove(notice, {copies}), "
        f"revised = json_remove(revised, {copies}) "
        "WHERE delivered AND card LIKE 'delivery:' || ? || ':%'"
    )
    await tx.execute(sql, lane)


async def erase_inquiry(tx: SqlTransaction, place: int, text: str) -> None:
    """Erase the stored question of a `!reflect` whose whole message was `text`."""
    sql = (
        "UPDATE inquiries SET question = ?3, open = 0 WHERE place = ?1 AND model IS NULL "
        "AND question != '' AND substr(?2, -length(question)) = question"
    )
    await tx.execute(sql, place, text, DELETED)
