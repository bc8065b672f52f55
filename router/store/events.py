"""The events table: what has happened, in order."""

from __future__ import annotations

from collections.abc import Sequence

from relay.runs import Ended
from router.model import events, stored
from router.model.records import EventRecord, Lane, Task, TaskState
from router.store.lanes import Lanes
from router.store.table import Table

DELETED = "[deleted]"  # stands for the text of a message that the user has deleted

Kind = type[events.Event]

_UNDONE_TASKS = """
    SELECT id FROM turns WHERE lane = ?1 AND state = 'undone'
    UNION SELECT value FROM turns, json_each(joined) WHERE lane = ?1 AND state = 'undone'
"""


class Events(Table[EventRecord]):
    name, record = "events", EventRecord

    async def add(self, event: events.Event, about: Task | Lane | None = None) -> None:
        task = about.id if isinstance(about, Task) else None
        lane = about.lane if isinstance(about, Task) else about and about.id
        data = {name: value for name, value in stored.dump(event).items() if value is not None}
        text = data.pop("text", "")
        await self._tx.execute(
            "INSERT INTO events (at, kind, project, lane, task, text, data) "
            "SELECT ?1, ?2, ifnull((SELECT project FROM lanes WHERE id = ?3), ?7), ?3, ?4, ?5, ?6",
            *(self._tx.now, event.tag, lane, task, text, data, data.get("project", "")),
        )

    async def add_run(self, about: Task | Lane, provider: str, ended: Ended) -> None:
        how = type(ended.outcome).__name__  # only ever shown
        await self.add(events.RunEnded(how, provider, **ended.usage.counts), about)

    async def add_handover(self, task: Task, digest: str) -> None:
        """Record once what the agent was given. With no digest, the request never reached it."""
        latest = await self.about(task, events.RequestEdited, events.RequestAccepted)
        match latest and latest.event:
            case events.RequestEdited(due) | events.RequestAccepted(due) if due:
                if not await self.about(task, events.RequestHandedOver):
                    await self.add(events.RequestHandedOver(digest, due), task)

    async def about(self, task: Task, *kinds: Kind) -> EventRecord | None:
        """The task's latest event of these kinds."""
        return await self._first(f"WHERE task = ? AND {_among(kinds)} ORDER BY id DESC", task.id)

    async def ready_since(self, task: Task) -> float:
        """When the running task stopped waiting for earlier tasks in its lane."""
        move = await self.about(task, events.TaskMoved)
        if move is None or not isinstance(move.event, events.TaskMoved):
            return task.since
        clause = f"WHERE lane = ? AND {_among([events.TaskMoved])} AND id < ? ORDER BY id DESC"
        before = await self._first(clause, task.lane, move.id)
        return max(move.at - move.event.after, before.at if before else 0)

    async def latest(self, lane: int, kinds: Sequence[Kind], limit: int) -> list[EventRecord]:
        """The last `limit` of these kinds, oldest first."""
        clause = f"WHERE lane = ? AND {_among(kinds)} ORDER BY id DESC LIMIT ?"
        return (await self._all(clause, lane, limit))[::-1]

    async def for_model(self, lane: int, kinds: Sequence[Kind], limit: int) -> list[EventRecord]:
        """As `latest`, without undone turns, and what a provider would reject again."""
        undone = await self._tx.execute(_UNDONE_TASKS, lane)
        left_out, since = {task for (task,) in undone}, 0
        for record in await self._with_inherited(lane, [events.ContentLeftOut], limit):
            assert isinstance(record.event, events.ContentLeftOut)
            if record.event.what in ("request", "all"):
                left_out.add(record.task)
            if record.event.what in ("handoff", "all"):
                since = record.id
        found = await self._with_inherited(lane, kinds, limit)
        return [one for one in found if one.id > since and one.task not in left_out]

    async def _with_inherited(
        self, lane: int, kinds: Sequence[Kind], limit: int
    ) -> list[EventRecord]:
        """As `latest`. A fork's events follow those that its origin had when it was made."""
        found, lanes = await self.latest(lane, kinds, limit), Lanes(self._tx)
        clause = f"WHERE lane = ? AND {_among(kinds)} AND +id < ? ORDER BY id DESC LIMIT ?"
        while len(found) < limit and (origin := (await lanes.get(lane)).forked_from):
            lane = origin.lane
            inherited = await self._all(clause, lane, origin.before_event, limit - len(found))
            found = [*reversed(inherited), *found]
        return found

    async def outcome(self, task: Task) -> EventRecord | None:
        if task.state is TaskState.DONE:
            return await self.about(task, events.ResultGiven)
        if task.state is TaskState.FAILED:
            return await self.about(task, events.FailureReported)
        return None

    async def after(self, event: int, limit: int, kinds: Sequence[Kind] = ()) -> list[EventRecord]:
        # The plus keeps SQLite on the ids, which costs only what is new.
        among = f"AND +{_among(kinds)}" if kinds else ""
        return await self._all(f"WHERE id > ? {among} ORDER BY id LIMIT ?", event, limit)

    async def last(self, kind: Kind) -> EventRecord | None:
        return await self._first("WHERE kind = ? ORDER BY id DESC", kind.tag)

    async def host_status(self, name: str) -> str:
        """The host's last recorded status, or an empty string."""
        clause = "WHERE kind = ? AND json_extract(data, '$.name') = ? ORDER BY id DESC"
        found = await self._first(clause, events.HostChanged.tag, name)
        return found.text if found else ""

    async def times(self, kind: Kind, since: float) -> list[float]:
        sql = "SELECT at FROM events WHERE kind = ? AND at >= ? ORDER BY at"
        return [row["at"] for row in await self._tx.execute(sql, kind.tag, since)]

    async def delete_old(self, kind: Kind, before: float, up_to_id: int, limit: int) -> int:
        """Delete at most `limit` events of a kind that predate `before`, and return how many.

        Two always stay: the kind's latest, which may describe the current state, and the one with
        the highest id, which SQLite would otherwise reuse.
        """
        # A trigger refuses to delete any event later than this mark.
        await self._tx.marks.advance("observe:rolled", before)
        sql = """
            DELETE FROM events WHERE id IN (
                SELECT id FROM events WHERE kind = ?1 AND at < ?2 AND +id <= ?3
                AND id != (SELECT max(id) FROM events)
                AND id != (SELECT id FROM events WHERE kind = ?1 ORDER BY at DESC, id DESC LIMIT 1)
                LIMIT ?4
            ) RETURNING 1
        """
        return len(await self._tx.execute(sql, kind.tag, before, up_to_id, limit))

    async def in_future(self, kind: Kind) -> list[EventRecord]:
        """The events dated later than now, which were recorded while the clock was wrong."""
        return await self._all("WHERE kind = ? AND at > ?", kind.tag, self._tx.now)


def _among(kinds: Sequence[Kind]) -> str:
    return f"kind IN ({', '.join(repr(kind.tag) for kind in kinds)})"
