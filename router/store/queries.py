"""What the workbench reads. Each query holds up the router's one connection, so all are short."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.model import stored
from router.model.records import EventRecord, Lane
from router.store.database import Transaction


@dataclass(frozen=True)
class ProjectSummary:
    name: str
    iterations: int
    active: int
    active_at: float


@dataclass(frozen=True)
class LaneSummary:
    lane: Lane
    state: str  # of its first unfinished task, or else its own


@dataclass(frozen=True)
class WaitingItem:
    """Something that will not go on without the user."""

    why: Literal["question", "held", "halted", "backlog", "schedule"]
    lane: int
    project: str
    name: str
    since: float
    text: str


# It hops along the index from one project to the next.
_PROJECTS = """
    WITH RECURSIVE projects (id) AS (
        SELECT min(project) FROM lanes
        UNION ALL
        SELECT (SELECT min(project) FROM lanes WHERE project > projects.id)
        FROM projects WHERE id IS NOT NULL
    )
    SELECT id,
        (SELECT count(*) FROM lanes INDEXED BY lanes_by_name WHERE project = p.id AND name != ''),
        (
            SELECT count(*) FROM lanes
            WHERE project = p.id AND state = 'active' AND name != '' AND NOT merged
        ),
        (SELECT max(active_at) FROM lanes WHERE project = p.id) AS latest
    FROM projects AS p WHERE id IS NOT NULL ORDER BY latest DESC
"""
_LANES = "SELECT id FROM lanes WHERE {} ORDER BY active_at DESC, id DESC LIMIT ?2 OFFSET ?3"
_WAITS = """
    WITH waits (why, lane, since, text) AS (
        SELECT iif(state = 'held', 'held', 'question'), lane, since, (
            SELECT text FROM events INDEXED BY events_by_task
            WHERE task = tasks.id AND kind = iif(tasks.state = 'held', 'failure', 'question')
            ORDER BY id DESC LIMIT 1
        ) FROM tasks WHERE state IN ('waiting', 'held')
        UNION ALL
        SELECT 'halted', id, active_at, json_extract(obstacle, '$.text')
        FROM deliveries JOIN lanes USING (id)
        WHERE obstacle IS NOT NULL AND state = 'active' AND NOT merged AND id NOT IN (
            SELECT lane FROM tasks WHERE state IN ('queued', 'running', 'parked')
        )
        UNION ALL
        SELECT 'backlog', ifnull(threads.lane, chat), min(json_extract(message, '$.sent_at')),
            json_extract(message, '$.text')
        FROM inbox LEFT JOIN threads ON threads.id = place
            LEFT JOIN bindings ON bindings.id = channel
        WHERE state = 'offered' GROUP BY place
        UNION ALL
        SELECT 'schedule', lane, since, text FROM schedules WHERE paused
    )
    SELECT why, lane, project, name, since, ifnull(text, '')
    FROM waits CROSS JOIN lanes ON lanes.id = lane ORDER BY since
"""
# The plus keeps SQLite on the lane's index, and off a walk through every lane's ids.
_TIMELINE = """
    SELECT * FROM events WHERE id IN (
        SELECT id FROM events WHERE lane = ? AND +id < ? AND (
            kind NOT IN ('task', 'accepted', 'handover', 'first_output')
            OR kind = 'task' AND json_extract(data, '$.state') IN ('parked', 'held', 'stopped')
        ) ORDER BY +id DESC LIMIT ?
    ) ORDER BY id DESC
"""


async def projects(tx: Transaction) -> tuple[ProjectSummary, ...]:
    return tuple(ProjectSummary(*row) for row in await tx.execute(_PROJECTS))


async def listings(tx: Transaction, project: str, limit: int, skip: int) -> tuple[LaneSummary, ...]:
    """The latest first: every project's iterations, or one project's with its chat."""
    sql = _LANES.format("project = ?1" if project else "name != ''")
    rows = await tx.execute(sql, project, limit, skip)
    return tuple([await listing(tx, await tx.lanes.get(row["id"])) for row in rows])


async def listing(tx: Transaction, lane: Lane) -> LaneSummary:
    fronts = await tx.tasks.unfinished(lane.id, 1)
    return LaneSummary(lane, fronts[0].state if fronts else lane.standing)


async def waits(tx: Transaction) -> tuple[WaitingItem, ...]:
    return tuple(WaitingItem(*row) for row in await tx.execute(_WAITS))


async def open_proposals(tx: Transaction) -> int:
    [(count,)] = await tx.execute("SELECT count(*) FROM proposals WHERE state = 'open'")
    return int(count)


async def timeline(tx: Transaction, lane: int, before: int, limit: int) -> tuple[EventRecord, ...]:
    """The latest first, without the steps that every request goes through."""
    rows = await tx.execute(_TIMELINE, lane, before, limit)
    return tuple(stored.load(EventRecord, dict(row)) for row in rows)
