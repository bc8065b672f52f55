"""The tables of tasks, and of the questions and providers' breakers that they wait for."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from router.model import events
from router.model.records import MOVES, Breaker, IllegalMoveError, Question, Task, TaskState
from router.store.events import Events
from router.store.table import Table

_UNFINISHED = f"state IN {tuple(state.value for state in TaskState if not state.finished)}"
# A task that has begun keeps its turn. A steer that missed its run goes next.
_RUN_ORDER = "began IS NULL, NOT steer, id"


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
