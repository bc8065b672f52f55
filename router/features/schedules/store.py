"""A schedule, and its table."""

from __future__ import annotations

from dataclasses import dataclass

from router.api import Lane, Settings, Table, WaitingItem, cron


@dataclass(frozen=True)
class Schedule:
    lane: int
    user: int
    line: str  # five fields of a crontab
    text: str
    # Its next run is the line's first time after this, in the time zone that is set by then.
    since: float
    task: int | None = None  # its latest request, until the outcome has been counted
    failures: int = 0  # in a row
    paused: bool = False
    id: int = 0

    def next_run(self, settings: Settings) -> float:
        return cron(settings, self.line, self.since)


def place_of(lane: Lane) -> int:
    """Where a schedule posts: the lane's thread, or its channel if it has none."""
    return lane.place or lane.channel


class Schedules(Table[Schedule]):
    name, record = "schedules", Schedule

    async def unpaused(self) -> list[Schedule]:
        return await self._all("WHERE NOT paused ORDER BY id")

    async def waiting_items(self) -> list[WaitingItem]:
        paused = await self._all("WHERE paused ORDER BY id")
        return [WaitingItem("schedule", one.lane, one.since, one.text) for one in paused]

    async def in_project(self, project: str) -> list[Schedule]:
        clause = "WHERE (SELECT project FROM lanes WHERE id = lane) = ? ORDER BY id"
        return await self._all(clause, project)
