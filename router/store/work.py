"""The tables that say what is being worked on."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, replace

from relay.runs import Ended
from router.records import (
    MOVES,
    Binding,
    Breaker,
    Event,
    IllegalMoveError,
    Lane,
    Question,
    Task,
    TaskState,
    Thread,
)
from router.store.table import Table

DELETED = "[deleted]"  # stands for the text of a message that the user has deleted

_UNFINISHED = f"state IN {tuple(state.value for state in TaskState if not state.finished)}"
# A task that has begun keeps its turn. A steer that missed its run goes next.
_IN_TURN = "began IS NULL, NOT steer, id"


class Bindings(Table[Binding]):
    name, record = "bindings", Binding

    async def all(self) -> list[Binding]:
        return await self._all("ORDER BY project")

    async def likeliest(self, project: str) -> int | None:
        """The project's channel; failing that, the one that was used last."""
        used = "SELECT max(active_at) FROM lanes WHERE channel = bindings.id"
        found = await self._first("WHERE project = ?", project)
        found = found or await self._first(f"ORDER BY ({used}) DESC")
        return found.id if found else None


class Lanes(Table[Lane]):
    name, record = "lanes", Lane

    async def iterations(self, project: str) -> list[Lane]:
        """The most recently active first."""
        clause = "WHERE project = ? AND name != '' ORDER BY active_at DESC, id DESC"
        return await self._all(clause, project)

    async def in_work(self, project: str) -> list[Lane]:
        """The iterations that are neither archived nor merged, the most recently active first."""
        among = "project = ? AND state = 'active' AND name != '' AND NOT merged"
        return await self._all(f"WHERE {among} ORDER BY active_at DESC, id DESC", project)

    async def names(self, project: str) -> set[str]:
        sql = "SELECT name FROM lanes WHERE project = ? AND name != ''"
        return {row["name"] for row in await self._tx.execute(sql, project)}

    async def named(self, project: str, name: str) -> Lane | None:
        return await self._first("WHERE project = ? AND name = ? AND name != ''", project, name)

    async def idle_since(self, when: float) -> list[Lane]:
        idle = "state = 'active' AND name != '' AND active_at <= ?"
        return await self._all(f"INDEXED BY lanes_by_activity WHERE {idle}", when)

    async def with_old_session(self, used_by: float, begun_by: float) -> list[Lane]:
        clause = "WHERE session IS NOT NULL AND (session_used <= ? OR session_began <= ?)"
        return await self._all(clause, used_by, begun_by)

    async def touch(self, lane: Lane, **changes: object) -> Lane:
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
        events = self._tx.events
        accepted = await events.about(task, "accepted") if state.finished else None
        times = {"after": now - task.since} | ({"total": now - accepted.at} if accepted else {})
        await events.add("task", task, "", state=state, was=task.state, **times)
        return await self.update(task, state=state, since=now, **changes)

    async def unfinished(self, lane: int, limit: int = -1) -> list[Task]:
        clause = f"WHERE lane = ? AND {_UNFINISHED} ORDER BY {_IN_TURN} LIMIT ?"
        return await self._all(clause, lane, limit)

    async def count(self, lane: int) -> int:
        sql = f"SELECT count(*) FROM tasks WHERE lane = ? AND {_UNFINISHED}"
        return int((await self._tx.execute(sql, lane))[0][0])

    async def has_request(self, lane: int) -> bool:
        """A slash command does not count: it can carry no context."""
        clause = "WHERE lane = ? AND NOT json_extract(request, '$.is_slash_command')"
        return await self._first(clause, lane) is not None

    async def fronts(self, depth: int = 1) -> list[Task]:
        """The first `depth` unfinished tasks of every lane, each lane's in their turn."""
        ranked = (
            f"SELECT id, row_number() OVER (PARTITION BY lane ORDER BY {_IN_TURN}) AS position "
            f"FROM tasks WHERE {_UNFINISHED}"
        )
        clause = f"WHERE id IN (SELECT id FROM ({ranked}) WHERE position <= ?) ORDER BY {_IN_TURN}"
        return await self._all(clause, depth)

    async def in_state(self, state: TaskState) -> list[Task]:
        return await self._all("WHERE state = ? ORDER BY id", state)

    async def unsent_steers(self) -> list[Task]:
        return await self._all("WHERE state = 'queued' AND steer AND NOT sent ORDER BY id")

    async def with_status(self) -> list[Task]:
        return await self._all("WHERE has_status")

    async def done_with_agents(self) -> list[int]:
        sql = f"SELECT id FROM tasks WHERE agents != '[]' AND NOT {_UNFINISHED}"
        return [row["id"] for row in await self._tx.execute(sql)]

    async def latest(self, lane: int) -> Task | None:
        return await self._first("WHERE lane = ? ORDER BY id DESC", lane)

    async def for_message(self, place: int, message: int) -> Task | None:
        return await self._first("WHERE message = ? AND place = ? ORDER BY id DESC", message, place)

    async def census(self) -> Counter[TaskState]:
        sql = f"SELECT state, count(*) FROM tasks WHERE {_UNFINISHED} GROUP BY state"
        return Counter({TaskState(state): n for state, n in await self._tx.execute(sql)})


class Questions(Table[Question]):
    name, record = "questions", Question

    async def add(self, question: Question) -> Question:
        """Numbered by the time, so that after a backup is restored no old button fits a new one."""
        [(last,)] = await self._tx.execute("SELECT ifnull(max(id), 0) FROM questions")
        return await self.put(replace(question, id=max(last + 1, int(self._tx.now * 1000))))

    async def open_in(self, lane: int) -> Question | None:
        return await self._first("WHERE lane = ? AND open", lane)

    async def allow_always(self, project: str, rules: tuple[str, ...]) -> None:
        for rule in rules:
            await self._tx.execute("INSERT OR IGNORE INTO allowances VALUES (?, ?)", project, rule)

    async def always_allowed(self, project: str) -> list[str]:
        sql = "SELECT rule FROM allowances WHERE project = ?"
        return [row["rule"] for row in await self._tx.execute(sql, project)]


class Breakers(Table[Breaker]):
    name, record = "breakers", Breaker

    async def of(self, provider: str) -> Breaker:
        return await self.find(provider) or Breaker(provider)

    async def any_out(self) -> bool:
        return await self._first("WHERE retry_at > ?", self._tx.now) is not None


class Events(Table[Event]):
    name, record = "events", Event

    async def add(
        self,
        kind: str,
        about: Task | Lane | None = None,
        text: str = "",
        **data: str | float | None,
    ) -> None:
        task = about.id if isinstance(about, Task) else None
        lane = about.lane if isinstance(about, Task) else about and about.id
        await self._tx.execute(
            "INSERT INTO events (at, kind, project, lane, task, text, data) "
            "SELECT ?1, ?2, ifnull((SELECT project FROM lanes WHERE id = ?3), ?7), ?3, ?4, ?5, ?6",
            *(self._tx.now, kind, lane, task, text, data, data.get("project", "")),
        )

    async def add_run(self, about: Task | Lane, provider: str, ended: Ended) -> None:
        how = type(ended.outcome).__name__
        await self.add("run", about, outcome=how, provider=provider, **asdict(ended.usage))

    async def add_handover(self, task: Task, digest: str) -> None:
        """What became of a request's text, once. With no digest, it never reached the agent."""
        accepted = await self.about(task, "edited") or await self.about(task, "accepted")
        if (
            accepted
            and (due := accepted.data.get("hash"))
            and not await self.about(task, "handover")
        ):
            await self.add("handover", task, hash=digest, accepted=due)

    async def about(self, task: Task, kind: str) -> Event | None:
        """The task's last of this kind."""
        clause = "WHERE task = ? AND kind = ? ORDER BY id DESC"
        return await self._first(clause, task.id, kind)

    async def turn_came(self, task: Task) -> float:
        """Since when a running task has waited for nothing in its own lane."""
        move = await self.about(task, "task")
        if move is None:
            return task.since
        clause = "WHERE lane = ? AND kind = 'task' AND id < ? ORDER BY id DESC"
        before = await self._first(clause, task.lane, move.id)
        return max(move.at - float(move.data["after"] or 0), before.at if before else 0)

    async def latest(self, lane: int, kinds: tuple[str, ...], limit: int) -> list[Event]:
        """The last `limit` of these kinds, oldest first."""
        clause = f"WHERE lane = ? AND kind IN ({', '.join('?' * len(kinds))}) ORDER BY id DESC"
        return (await self._all(f"{clause} LIMIT ?", lane, *kinds, limit))[::-1]

    async def for_model(self, lane: int, kinds: tuple[str, ...], limit: int) -> list[Event]:
        """As `latest`, without what a provider has rejected and would reject again."""
        left_out = await self.latest(lane, ("left_out",), limit)
        tasks = {event.task for event in left_out if event.data["what"] in ("request", "all")}
        since = max((e.id for e in left_out if e.data["what"] in ("handoff", "all")), default=0)
        events = await self.latest(lane, kinds, limit)
        return [event for event in events if event.id > since and event.task not in tasks]

    async def outcome(self, task: Task) -> Event | None:
        kind = {TaskState.DONE: "result", TaskState.FAILED: "failure"}.get(task.state)
        return await self.about(task, kind) if kind else None

    async def after(self, event: int, limit: int, kinds: tuple[str, ...] = ()) -> list[Event]:
        # The plus keeps SQLite on the ids, which costs only what is new.
        among = f"AND +kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        return await self._all(f"WHERE id > ? {among} ORDER BY id LIMIT ?", event, *kinds, limit)

    async def last(self, kind: str) -> Event | None:
        return await self._first("WHERE kind = ? ORDER BY id DESC", kind)

    async def times(self, kind: str, since: float) -> list[float]:
        sql = "SELECT at FROM events WHERE kind = ? AND at >= ? ORDER BY at"
        return [row["at"] for row in await self._tx.execute(sql, kind, since)]
