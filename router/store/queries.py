"""Read-only queries across tables, for the workbench, the daily overview and `status`.

Each blocks the router's one connection while it runs, so all of them are kept fast.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from router.model import events
from router.model.records import Breaker, EventRecord, Lane, Task, TaskState
from router.store.database import Store, Transaction


@dataclass(frozen=True)
class ProjectSummary:
    name: str
    iterations: int
    active: int
    active_at: float


@dataclass(frozen=True)
class LaneSummary:
    lane: Lane
    state: str  # of its first unfinished task, or the lane's own if it has none


@dataclass(frozen=True)
class WorkOverview:
    projects: tuple[ProjectSummary, ...]
    iterations: tuple[LaneSummary, ...]  # the latest
    tasks: dict[str, int]  # the unfinished ones, by state
    unsent: int  # messages in the outbox


@dataclass(frozen=True)
class ConnectionStates:
    gateway: Literal["connecting", "connected", "disconnected"]
    gateway_since: float
    breakers: tuple[Breaker, ...]
    hosts: dict[str, str]  # each one's last recorded status
    now: float


@dataclass(frozen=True)
class LaneQueue:
    lane: Lane
    first: Task
    length: int  # of unfinished tasks, counting the first


# The recursion jumps along the index from one project to the next, and so reads no other lane.
_WITH_PROJECTS = """
    WITH RECURSIVE projects (id) AS (
        SELECT min(project) FROM lanes
        UNION ALL
        SELECT (SELECT min(project) FROM lanes WHERE project > projects.id)
        FROM projects WHERE id IS NOT NULL
    )
"""
_PROJECTS = f"""
    {_WITH_PROJECTS}
    SELECT id,
        (SELECT count(*) FROM lanes INDEXED BY lanes_by_name WHERE project = p.id AND name != ''),
        (
            SELECT count(*) FROM lanes
            WHERE project = p.id AND state = 'active' AND name != '' AND NOT merged
        ),
        (SELECT max(active_at) FROM lanes WHERE project = p.id) AS latest
    FROM projects AS p WHERE id IS NOT NULL ORDER BY latest DESC
"""
_LATEST = "SELECT id FROM lanes WHERE name != '' ORDER BY active_at DESC, id DESC LIMIT ?"
_DISPLAY_STATE = "iif(merged, 'merged', state)"  # it has an index


async def projects(tx: Transaction) -> tuple[ProjectSummary, ...]:
    """Every project, the most recently active first."""
    return tuple(ProjectSummary(*row) for row in await tx.execute(_PROJECTS))


async def overview(store: Store, max_iterations: int) -> WorkOverview:
    async with store.transaction() as tx:
        counts = await tx.tasks.count_by_state()
        return WorkOverview(
            await projects(tx),
            await _lanes(tx, _LATEST, max_iterations),
            {state.value: counts[state] for state in TaskState if not state.finished},
            await tx.outbox.count(),
        )


async def connections(
    store: Store, started: float, providers: Iterable[str], hosts: Iterable[str] = ()
) -> ConnectionStates:
    """The state of Discord, providers and hosts, for the bot process that began at `started`."""
    async with store.transaction() as tx:
        last = await tx.events.last(events.GatewayChanged)
        breakers = tuple([await tx.breakers.of(name) for name in providers])
        statuses = {name: await tx.events.host_status(name) or "unknown" for name in hosts}
    if last is None or last.at < started:  # an earlier process recorded it
        return ConnectionStates("connecting", started, breakers, statuses, tx.now)
    if last.event == events.GatewayChanged("connected"):
        return ConnectionStates("connected", last.at, breakers, statuses, tx.now)
    return ConnectionStates("disconnected", last.at, breakers, statuses, tx.now)


async def queues(store: Store) -> list[LaneQueue]:
    """The queue of every lane that has an unfinished task."""
    async with store.transaction() as tx:
        return [
            LaneQueue(await tx.lanes.get(task.lane), task, await tx.tasks.count(task.lane))
            for task in await tx.tasks.queue_heads()
        ]


async def unsent_count(store: Store) -> int:
    async with store.transaction() as tx:
        return await tx.outbox.count()


async def iterations(
    store: Store, project: str, state: str, among: Sequence[int] | None, before: int, limit: int
) -> tuple[LaneSummary, ...]:
    """The iterations with ids below `before`, newest first.

    `project`, `state` and the ids in `among` narrow them down, unless they are empty or None.
    """
    filters, values = _filters(project, state, among)
    sql = f"SELECT id FROM lanes WHERE name != '' {filters} AND id < ? ORDER BY id DESC LIMIT ?"
    async with store.transaction() as tx:
        return await _lanes(tx, sql, *values, before, limit)


async def chats(store: Store, project: str, among: Sequence[int] | None) -> tuple[LaneSummary, ...]:
    """The channels' own chats, narrowed down as in `iterations`."""
    filters, values = _filters(project, "", among)
    sql = f"SELECT id FROM lanes WHERE name = '' {filters} ORDER BY id DESC"
    async with store.transaction() as tx:
        return await _lanes(tx, sql, *values)


def _filters(project: str, state: str, among: Sequence[int] | None) -> tuple[str, list[str]]:
    """Conditions and their values. Those that do not apply are left out, or no index is used."""
    given = {
        "AND project = ?": project,
        f"AND {_DISPLAY_STATE} = ?": state,
        "AND id IN (SELECT value FROM json_each(?))": "" if among is None else json.dumps(among),
    }
    applying = {condition: value for condition, value in given.items() if value}
    return " ".join(applying), list(applying.values())


async def iterations_in_state(store: Store, state: str) -> list[int]:
    """The ids of the iterations whose `display_state` is `state`."""
    sql = f"SELECT id FROM lanes WHERE name != '' AND {_DISPLAY_STATE} = ?"
    async with store.transaction() as tx:
        return [lane for (lane,) in await tx.execute(sql, state)]


async def project_names(store: Store) -> list[str]:
    sql = f"{_WITH_PROJECTS} SELECT id FROM projects WHERE id IS NOT NULL ORDER BY id"
    async with store.transaction() as tx:
        return [name for (name,) in await tx.execute(sql)]


async def lanes_by_id(store: Store, lane_ids: Iterable[int]) -> dict[int, Lane]:
    async with store.transaction() as tx:
        return {one: await tx.lanes.get(one) for one in lane_ids}


async def find_lane(store: Store, lane: int) -> Lane | None:
    async with store.transaction() as tx:
        return await tx.lanes.find(lane)


async def merges_and_rollbacks(store: Store, lane: int, limit: int) -> list[EventRecord]:
    """The lane's last `limit` of them, oldest first."""
    async with store.transaction() as tx:
        return await tx.events.latest(lane, (events.WorkMerged, events.WorkRolledBack), limit)


async def _lanes(tx: Transaction, sql: str, *parameters: str | int) -> tuple[LaneSummary, ...]:
    rows = await tx.execute(sql, *parameters)
    return tuple([await lane_summary(tx, await tx.lanes.get(row["id"])) for row in rows])


async def lane_summary(tx: Transaction, lane: Lane) -> LaneSummary:
    unfinished = await tx.tasks.unfinished(lane.id, 1)
    return LaneSummary(lane, unfinished[0].state if unfinished else lane.display_state)
