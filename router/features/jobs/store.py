"""A job, and its table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from router.api import Lane, Table

JobState = Literal["starting", "running", "stopping", "ended"]
Ending = Literal[
    "exited",  # by itself
    "not_started",
    "refused",  # there is no sandbox, and the user did not allow running without one
    "lost",  # its machine restarted, or did not hear from the router for too long
    "by_user",
    "by_agent",
    "finished",  # these two are of the iteration
    "closed",
    "shutdown",
]

# An iteration sees its own jobs, and a channel all of its project's.
_SEEN_FROM = "lane IN (SELECT id FROM lanes WHERE id = ?1 OR project = ?2)"


@dataclass(frozen=True)
class Job:
    lane: int
    user: int
    command: str
    is_dev: bool = False  # its command is the project's `dev`
    is_approved: bool = False  # the user allowed or started this very job
    needs_no_sandbox: bool = False  # the user allowed it knowing that it cannot be confined
    is_awaited: bool = False  # the call that starts it has not returned yet
    state: JobState = "starting"
    began: float = 0
    since_event: int = 0  # the event that last finished or closed its iteration before it began
    port: int = 0  # its `$PORT`
    ports: tuple[int, ...] = ()  # that it was last seen to listen on
    ending: Ending | None = None  # set as soon as it is stopping
    code: int | None = None
    output: str = ""  # the end of its log, masked; or why it did not start
    is_news: bool = False  # it has ended by itself, and the agent has not heard so
    reported_in: int | None = None  # the task that told the agent of its end
    id: int = 0

    @property
    def is_live(self) -> bool:
        return self.state in ("starting", "running")

    @property
    def first_port(self) -> int:
        """The port to show the user, or 0 unless it is a server."""
        return self.ports[0] if self.ports else 0


class Jobs(Table[Job]):
    name, record = "jobs", Job

    async def unended(self) -> list[Job]:
        return await self._all("WHERE state != 'ended' ORDER BY id")

    async def live_in(self, lane: int) -> list[Job]:
        return [job for job in await self.unended() if job.lane == lane and job.is_live]

    async def find_in(self, lane: Lane, number: int) -> Job | None:
        return await self._first(f"WHERE {_SEEN_FROM} AND id = ?3", *_scope(lane), number)

    async def latest_in(self, lane: Lane, limit: int) -> list[Job]:
        """The newest first, with those that have ended after the others."""
        clause = f"WHERE {_SEEN_FROM} ORDER BY state = 'ended', id DESC LIMIT ?3"
        return await self._all(clause, *_scope(lane), limit)

    async def news(self) -> list[Job]:
        return await self._all("WHERE is_news ORDER BY id")

    async def reports_since_request(self, lane: int) -> int:
        """How many turns have told the agent of a job's end since the user's latest request."""
        sql = """SELECT count(DISTINCT reported_in) FROM jobs WHERE lane = ?1 AND reported_in > (
            SELECT ifnull(max(id), 0) FROM tasks WHERE lane = ?1 AND origin != 'router')"""
        return int((await self._tx.execute(sql, lane))[0][0])


def _scope(lane: Lane) -> tuple[int, str | None]:
    return lane.id, lane.project if lane.is_chat else None
