"""The core's tables: bindings, lanes, threads, tasks, questions, breakers and events."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from relay.runs import Ended
from router.model import events, stored
from router.model.records import (
    MOVES,
    Binding,
    Breaker,
    EventRecord,
    IllegalMoveError,
    Lane,
    Question,
    Task,
    TaskState,
    Thread,
)
from router.store.table import Table

DELETED = "[deleted]"  # stands for the text of a message that the user has deleted

Kind = type[events.Event]

_UNDONE_TASKS = """
    SELECT id FROM turns WHERE lane = ?1 AND state = 'undone'
    UNION SELECT value FROM turns, json_each(joined) WHERE lane = ?1 AND state = 'undone'
"""
_UNFINISHED = f"state IN {tuple(state.value for state in TaskState if not state.finished)}"
# A task that has begun keeps its turn. A steer that missed its run goes next.
_RUN_ORDER = "began IS NULL, NOT steer, id"


class Bindings(Table[Binding]):
    name, record = "bindings", Binding

    async def all(self) -> list[Binding]:
        return await self._all("ORDER BY project")

    async def default_channel(self, project: str = "") -> int | None:
        """The project's channel; failing that, the one that was used last."""
        used = "SELECT max(active_at) FROM lanes WHERE channel = bindings.id"
        found = await self._first("WHERE project = ?", project)
        found = found or await self._first(f"ORDER BY ({used}) DESC")
        return found.id if found else None


class Lanes(Table[Lane]):
    name, record = "lanes", Lane

    async def iterations(self, project: str) -> list[Lane]:
        """The project's iterations, the most recently active first."""
        clause = "WHERE project = ? AND name != '' ORDER BY active_at DESC, id DESC"
        return await self._all(clause, project)

    async def active_iterations(self, project: str) -> list[Lane]:
        """The iterations that are neither archived nor merged, the most recently active first."""
        among = "project = ? AND state = 'active' AND name != '' AND NOT merged"
        return await self._all(f"WHERE {among} ORDER BY active_at DESC, id DESC", project)

    async def names(self, project: str) -> set[str]:
        sql = "SELECT name FROM lanes WHERE project = ? AND name != ''"
        return {row["name"] for row in await self._tx.execute(sql, project)}

    async def named(self, project: str, name: str) -> Lane | None:
        return await self._first("WHERE project = ? AND name = ? AND name != ''", project, name)

    async def forks(self, project: str) -> list[Lane]:
        return await self._all("WHERE project = ? AND name != '' AND forked_from NOTNULL", project)

    async def all_active(self) -> list[Lane]:
        """Every project's iterations that are not closed, merged or not."""
        return await self.idle_since(float("inf"))

    async def chats(self) -> list[Lane]:
        return await self._all("INDEXED BY chat_lanes WHERE name = ''")

    async def idle_since(self, when: float) -> list[Lane]:
        idle = "state = 'active' AND name != '' AND active_at <= ?"
        return await self._all(f"INDEXED BY lanes_by_activity WHERE {idle}", when)

    async def with_deleted_threads(self) -> list[Lane]:
        """The active iterations that had threads, all of which have been deleted."""
        threadless = "state = 'active' AND name != '' AND place IS NULL"
        all_gone = "(SELECT min(gone) FROM threads WHERE lane = lanes.id)"
        return await self._all(f"INDEXED BY lanes_by_activity WHERE {threadless} AND {all_gone}")

    async def active_places(self, limit: int) -> list[int]:
        among = "state = 'active' AND name != '' AND place IS NOT NULL"
        sql = f"SELECT place FROM lanes WHERE {among} ORDER BY active_at DESC LIMIT ?"
        return [place for (place,) in await self._tx.execute(sql, limit)]

    async def with_old_session(self, used_by: float, begun_by: float) -> list[Lane]:
        clause = "WHERE session IS NOT NULL AND (session_used <= ? OR session_began <= ?)"
        return await self._all(clause, used_by, begun_by)

    async def touch(self, lane: Lane, **changes: object) -> Lane:
        """Mark the lane as active now, which unarchives it, and apply `changes`."""
        return await self.update(lane, active_at=self._tx.now, state="active", **changes)


class Threads(Table[Thread]):
    name, record = "threads", Thread

    async def of(self, lane: Lane) -> list[Thread]:
        return await self._all("WHERE lane = ? AND NOT gone", lane.id)


class Tasks(Table[Task]):
    name, record = "tasks", Task

    async def move(self, task: Task, state: TaskState, **changes: object) -> Task:
        """The only way that a task's state changes."""
        task, now = await self.get(task.id), self._tx.now
        if state not in MOVES[task.state]:
            raise IllegalMoveError(f"task {task.id}: {task.state} -> {state}")
        if task.state is TaskState.RUNNING:
            changes["worked"] = task.worked + now - task.since
        log = Events(self._tx)
        accepted = await log.about(task, events.RequestAccepted) if state.finished else None
        total = now - accepted.at if accepted else None
        await log.add(events.TaskMoved(state, task.state, now - task.since, total), task)
        return await self.update(task, state=state, since=now, **changes)

    async def unfinished(self, lane: int, limit: int = -1) -> list[Task]:
        clause = f"WHERE lane = ? AND {_UNFINISHED} ORDER BY {_RUN_ORDER} LIMIT ?"
        return await self._all(clause, lane, limit)

    async def count(self, lane: int) -> int:
        sql = f"SELECT count(*) FROM tasks WHERE lane = ? AND {_UNFINISHED}"
        return int((await self._tx.execute(sql, lane))[0][0])

    async def has_request(self, lane: int) -> bool:
        """Whether the lane has had a request, slash commands aside: they carry no context."""
        clause = "WHERE lane = ? AND NOT json_extract(request, '$.is_slash_command')"
        return await self._first(clause, lane) is not None

    async def queue_heads(self, depth: int = 1) -> list[Task]:
        """The first `depth` unfinished tasks of every lane, in the order they will run."""
        ranked = (
            f"SELECT id, row_number() OVER (PARTITION BY lane ORDER BY {_RUN_ORDER}) AS position "
            f"FROM tasks WHERE {_UNFINISHED}"
        )
        clause = (
            f"WHERE id IN (SELECT id FROM ({ranked}) WHERE position <= ?) ORDER BY {_RUN_ORDER}"
        )
        return await self._all(clause, depth)

    async def in_state(self, state: TaskState) -> list[Task]:
        return await self._all("WHERE state = ? ORDER BY id", state)

    async def unsent_steers(self) -> list[Task]:
        return await self._all("WHERE state = 'queued' AND steer AND NOT sent ORDER BY id")

    async def with_status(self) -> list[Task]:
        return await self._all("WHERE has_status")

    async def finished_with_subagents(self) -> list[int]:
        sql = f"SELECT id FROM tasks WHERE agents != '[]' AND NOT {_UNFINISHED}"
        return [row["id"] for row in await self._tx.execute(sql)]

    async def latest(self, lane: int) -> Task | None:
        return await self._first("WHERE lane = ? ORDER BY id DESC", lane)

    async def for_message(self, place: int, message: int) -> Task | None:
        return await self._first("WHERE message = ? AND place = ? ORDER BY id DESC", message, place)

    async def count_by_state(self) -> Counter[TaskState]:
        sql = f"SELECT state, count(*) FROM tasks WHERE {_UNFINISHED} GROUP BY state"
        return Counter({TaskState(state): n for state, n in await self._tx.execute(sql)})


class Questions(Table[Question]):
    name, record = "questions", Question

    async def add(self, question: Question) -> Question:
        """Store it with a time-based id, so that no old button matches it after a restore."""
        [(last,)] = await self._tx.execute("SELECT ifnull(max(id), 0) FROM questions")
        return await self.put(replace(question, id=max(last + 1, int(self._tx.now * 1000))))

    async def open_in(self, lane: int) -> Question | None:
        return await self._first("WHERE lane = ? AND open", lane)

    async def all_open(self) -> list[Question]:
        return await self._all("WHERE open")

    async def allowed_once(self, task: Task) -> list[Question]:
        return await self._all("WHERE task = ? AND verdict = 'allow'", task.id)


class Breakers(Table[Breaker]):
    name, record = "breakers", Breaker

    async def of(self, provider: str) -> Breaker:
        return await self.find(provider) or Breaker(provider)

    async def any_open(self) -> bool:
        """Whether any provider is waiting to be retried."""
        return await self._first("WHERE retry_at > ?", self._tx.now) is not None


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
            found[:0] = (await self._all(clause, lane, origin.before_event, limit - len(found)))[
                ::-1
            ]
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
