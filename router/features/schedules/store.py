"""A schedule, its table, and its notices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Notice, Table


@dataclass(frozen=True)
class Schedule:
    lane: int
    user: int
    line: str  # five fields of a crontab
    text: str
    since: float  # its next turn is the line's first after this, in whatever zone is set by then
    task: int | None = None  # its latest request, until the outcome has been counted
    failures: int = 0  # in a row
    paused: bool = False
    id: int = 0


class Schedules(Table[Schedule]):
    name, record = "schedules", Schedule

    async def running(self) -> list[Schedule]:
        return await self._all("WHERE NOT paused ORDER BY id")

    async def of(self, project: str) -> list[Schedule]:
        clause = "WHERE (SELECT project FROM lanes WHERE id = lane) = ? ORDER BY id"
        return await self._all(clause, project)


class Scheduled(Notice, tag="Scheduled"):
    why: Literal["added", "resumed", "removed", "sent"]
    number: int
    line: str
    text: str
    next_at: float


class SchedulePaused(Notice, tag="SchedulePaused"):
    why: Literal["failures", "rebound", "author"]
    number: int
    text: str
    pings = True


@dataclass(frozen=True)
class ScheduleRow:
    number: int
    line: str
    text: str
    place: int
    next_at: float | None  # None while it is paused


class ScheduleList(Notice, tag="ScheduleList"):
    rows: tuple[ScheduleRow, ...]


class ScheduleNote(Notice, tag="ScheduleNote"):
    why: Literal[
        "none", "unknown", "bad_line", "never", "too_often", "too_long", "too_many", "files"
    ]
    detail: str = ""
