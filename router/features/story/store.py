"""The queries that find a story's events."""

from __future__ import annotations

from router.api import EventRecord, Table, Task, events
from router.features.gates.changes import Change

_STANDALONE = (
    events.IterationBegun,
    events.IterationResumed,
    events.IterationArchived,
    events.VerdictGiven,
    events.ClosingCheckFailed,
    events.BlockerWaived,
    events.WorkMerged,
    events.FinishedWithoutMerge,
    events.WorkRolledBack,
    events.PushEnded,
    events.JobBegun,
    events.JobFinished,
    events.SpecMoved,
)
# The events that begin an entry. None moves or appears among earlier ones, so pages are stable.
_OPENINGS = f"""
    SELECT id FROM events WHERE lane = ?1 AND kind IN {tuple(kind.tag for kind in _STANDALONE)}
    UNION SELECT min(id) FROM events WHERE lane = ?1 AND kind IN ('accepted', 'request')
        AND task IS NOT NULL GROUP BY task
    UNION SELECT min(id) FROM events WHERE lane = ?1 AND kind = 'change'
        GROUP BY json_extract(data, '$.change')
    UNION SELECT id FROM events AS failure WHERE lane = ?1 AND kind = 'gate_failed'
        AND NOT EXISTS (SELECT 1 FROM events WHERE id = failure.id - 1 AND kind = 'change')
    ORDER BY 1
"""
_MOVES = """
    SELECT id FROM events WHERE lane = ?1 AND kind = 'change'
    AND json_extract(data, '$.change') = ?2
"""


class StoryEvents(Table[EventRecord]):
    name, record = "events", EventRecord

    async def openings(self, lane: int) -> list[int]:
        """The id of each entry's first event, in order."""
        return [event for (event,) in await self._tx.execute(_OPENINGS, lane)]

    async def opening_of(self, event: int) -> int:
        """The first event of the request or failed change that has `event`, or else `event`."""
        sql = """
            SELECT coalesce(
                (SELECT min(id) FROM events WHERE task = (SELECT task FROM events WHERE id = ?1)),
                (
                    SELECT min(move.id) FROM events AS failure
                    JOIN events AS last ON last.id = failure.id - 1 AND last.kind = 'change'
                    JOIN events AS move ON move.lane = last.lane AND move.kind = 'change'
                    WHERE failure.id = ?1 AND failure.kind = 'gate_failed'
                    AND json_extract(move.data, '$.change') = json_extract(last.data, '$.change')
                ),
                ?1
            )
        """
        return int((await self._tx.execute(sql, event))[0][0])

    async def among(self, ids: list[int]) -> list[EventRecord]:
        return await self._all("WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id", ids)

    async def of_task(self, task: Task) -> list[EventRecord]:
        return await self._all("WHERE task = ? ORDER BY id", task.id)

    async def has_moves(self, change: Change) -> bool:
        return bool(await self._tx.execute(_MOVES, change.lane, change.id))

    async def failures(self, change: Change) -> list[str]:
        """The text of each failure that was recorded with one of the change's moves."""
        failed = "lane = ?1 AND kind = 'gate_failed'"
        sql = f"SELECT text FROM events WHERE {failed} AND id - 1 IN ({_MOVES})"
        return [text for (text,) in await self._tx.execute(sql, change.lane, change.id)]

    async def run_before(self, verdict: EventRecord) -> EventRecord | None:
        """The reviewer's run that gave this verdict, if it is still on record."""
        clause = (
            "WHERE lane = ?1 AND kind IN ('run', 'verdict') AND task IS NULL AND +id < ?2 "
            "ORDER BY id DESC"
        )
        return await self._first(clause, verdict.lane, verdict.id)

    async def outage_before(self, record: EventRecord) -> events.OutageSeen | None:
        """The latest outage before the event, unless a provider had recovered since."""
        clause = "WHERE kind IN ('outage', 'recovery') AND +id < ? ORDER BY id DESC"
        found = await self._first(clause, record.id)
        return found.event if found and isinstance(found.event, events.OutageSeen) else None

    async def had_to_queue(self, task: Task, sent_at: float) -> bool:
        """Whether an earlier request of its lane was unfinished when it was sent."""
        sql = (
            "SELECT 1 FROM tasks WHERE lane = ? AND id < ? "
            "AND (since > ? OR state NOT IN ('done', 'failed', 'stopped')) LIMIT 1"
        )
        return bool(await self._tx.execute(sql, task.lane, task.id, sent_at))

    async def approvals(self, task: Task) -> list[tuple[str, str]]:
        """The subject and the tool of each of the task's questions. Empty unless an approval."""
        sql = """
            SELECT CASE
                WHEN json_extract(approval, '$.tool') IS NULL THEN ''
                WHEN json_extract(approval, '$.is_plan') THEN 'plan'
                ELSE ifnull(json_extract(approval, '$.kind'), 'tool')
            END, ifnull(json_extract(approval, '$.tool'), '')
            FROM questions WHERE task = ? ORDER BY id
        """
        return [(subject, tool) for subject, tool in await self._tx.execute(sql, task.id)]

    async def attachments(self, message: int) -> tuple[str, ...]:
        """The names of a message's files, unless it has been deleted."""
        sql = """
            SELECT json_extract(value, '$.name') FROM json_each((
                SELECT message FROM inbox WHERE message_id = ?1 AND message IS NOT NULL
                AND ?1 NOT IN (SELECT id FROM deletions) ORDER BY id LIMIT 1
            ), '$.attachments')
        """
        return tuple(name for (name,) in await self._tx.execute(sql, message))

    async def answer_attachments(self, answer: EventRecord) -> tuple[str, ...]:
        rows = await self._tx.execute("SELECT id FROM typed_answers WHERE event = ?", answer.id)
        return await self.attachments(rows[0][0]) if rows else ()
