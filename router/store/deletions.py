"""Deleted messages, and the queries that find what the database has kept of one."""

from __future__ import annotations

from dataclasses import dataclass

from router.model.records import (
    FINISHED_STATES,
    EventRecord,
    InboxMessage,
    OutboxMessage,
    Question,
    Task,
)
from router.store.table import Table


@dataclass(frozen=True)
class Deletion:
    id: int  # the message
    open: bool = True


@dataclass(frozen=True)
class TypedAnswer:
    id: int  # the message
    event: int
    question: int
    text: str
    files: tuple[str, ...] = ()  # the stored copies of its attachments


class Deletions(Table[Deletion]):
    name, record = "deletions", Deletion

    async def ready(self) -> list[int]:
        """The deleted messages still to be erased that no handler or task is using."""
        sql = f"""
            SELECT id FROM deletions AS d WHERE open
            AND NOT EXISTS (SELECT 1 FROM inbox WHERE message_id = d.id AND +state = 'pending')
            AND NOT EXISTS (
                SELECT 1 FROM tasks WHERE message = d.id AND state NOT IN {FINISHED_STATES}
            )
            AND NOT EXISTS (
                SELECT 1 FROM typed_answers AS a JOIN events ON events.id = a.event
                JOIN tasks ON tasks.id = events.task
                WHERE a.id = d.id AND state NOT IN {FINISHED_STATES}
            )
        """
        return [message for (message,) in await self._tx.execute(sql)]

    async def overwrite_freed_space(self) -> None:
        await self._tx.execute("PRAGMA secure_delete = ON")

    async def empty_journal(self) -> None:
        """Empty the write-ahead log, which holds old rows. Call it before any write."""
        await self._tx.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class TypedAnswers(Table[TypedAnswer]):
    name, record = "typed_answers", TypedAnswer

    async def guess(self, received: InboxMessage, text: str) -> TypedAnswer | None:
        """Find an answer that predates this table: the next answer event with this text."""
        sql = """
            SELECT events.id, (
                SELECT ifnull(max(q.id), 0) FROM questions AS q, json_each(q.answers)
                WHERE q.task = events.task AND value = ?3
            ) FROM events
            WHERE lane = ifnull(
                (SELECT lane FROM threads WHERE id = ?1), (SELECT chat FROM bindings WHERE id = ?1)
            ) AND kind = 'answer' AND at >= ?2
            AND (instr(text, '→ ' || ?3) OR text = 'refuse ' || ?3)
            AND id NOT IN (SELECT event FROM typed_answers) ORDER BY id LIMIT 1
        """
        sent_at = received.message.sent_at if received.message else self._tx.now
        rows = await self._tx.execute(sql, received.place, sent_at, text)
        return TypedAnswer(received.message_id, rows[0][0], rows[0][1], text) if rows else None


class MessageInbox(Table[InboxMessage]):
    name, record = "inbox", InboxMessage

    async def of(self, message: int) -> list[InboxMessage]:
        """The message's rows: the original, each edit, and its copy in a thread."""
        return await self._all("WHERE message_id = ? ORDER BY id", message)

    async def quoting_after(self, message: int) -> list[InboxMessage]:
        clause = "WHERE message_id > ? AND json_array_length(message, '$.quotes')"
        return await self._all(clause, message)

    async def recent(self, limit: int) -> list[InboxMessage]:
        """The latest messages that are not known to be deleted."""
        clause = (
            "WHERE kind = 'new' AND json_extract(message, '$.origin') = 'typed' "
            "AND message_id NOT IN (SELECT id FROM deletions) ORDER BY id DESC LIMIT ?"
        )
        return await self._all(clause, limit)


class MessageTasks(Table[Task]):
    name, record = "tasks", Task

    async def of(self, message: int) -> list[Task]:
        """The message's tasks. There are two if it was moved from a channel to a thread."""
        return await self._all("WHERE message = ?", message)

    async def with_context_after(self, message: int) -> list[Task]:
        clause = (
            "WHERE message > ? AND json_array_length(request, '$.context') OR reply IS NOT NULL"
        )
        return await self._all(clause, message)

    async def with_files(self, lane: int) -> list[Task]:
        """The tasks with attachments in this lane, and in the forks that share its folder."""
        clause = """
            WHERE json_array_length(request, '$.files') AND lane IN (
                SELECT other.id FROM lanes AS own JOIN lanes AS other USING (project)
                WHERE own.id = ? AND json_extract(other.workspace, '$.files')
                    IS json_extract(own.workspace, '$.files')
            )
        """
        return await self._all(clause, lane)


class MessageEvents(Table[EventRecord]):
    name, record = "events", EventRecord

    async def of_task(self, task: Task) -> list[EventRecord]:
        """The task's events that have text, and its lane's later ones that have no task."""
        clause = """
            WHERE text != '' AND lane = ?1 AND (task = ?2 OR task IS NULL AND (
                kind = 'iteration' OR id > (SELECT min(id) FROM events WHERE task = ?2)
            ))
        """
        return await self._all(clause, task.lane, task.id)

    async def erased_tasks(self, after: int, limit: int) -> list[EventRecord]:
        """The `RequestErased` events whose id is above `after`, oldest first."""
        return await self._all("WHERE kind = 'erased' AND id > ? ORDER BY id LIMIT ?", after, limit)

    async def corrections(self, tasks: list[int]) -> list[EventRecord]:
        clause = f"WHERE task IN ({', '.join('?' * len(tasks))}) AND kind = 'correction'"
        return await self._all(clause, *tasks)

    async def next_erasure(self, erasure: int) -> tuple[int, EventRecord | None] | None:
        """The next erasure's number and its event, which may since have been dropped."""
        sql = "SELECT id, event FROM erasures WHERE id > ? ORDER BY id LIMIT 1"
        rows = await self._tx.execute(sql, erasure)
        return (rows[0]["id"], await self.find(rows[0]["event"])) if rows else None


class MessageOutbox(Table[OutboxMessage]):
    name, record = "outbox", OutboxMessage

    async def unsent(self) -> list[OutboxMessage]:
        return await self._all("WHERE NOT delivered")

    async def forget_answers(self, question: Question) -> None:
        """Drop the earlier answers from the stored notices of a question shown again."""
        sql = "UPDATE outbox SET notice = revised WHERE card LIKE ? AND revised IS NOT NULL"
        await self._tx.execute(sql, f"question:{question.id}:%")
