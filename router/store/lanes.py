"""The tables of where work happens: bindings, lanes, their threads, and pending closings."""

from __future__ import annotations

from dataclasses import dataclass

from router.model.records import Binding, Lane, Thread
from router.store.table import Table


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


@dataclass(frozen=True)
class Closing:
    """An archived iteration whose worktree is still to be closed."""

    id: int  # the lane


class Closings(Table[Closing]):
    name, record = "closings", Closing

    async def lanes(self) -> list[int]:
        return [closing.id for closing in await self._all("ORDER BY id")]
