"""The gates' tables."""

from __future__ import annotations

from dataclasses import dataclass

from router.api import Table
from router.features.gates.changes import ENDED, Change

_OPEN = f"stage NOT IN {tuple(stage.value for stage in ENDED)}"


@dataclass(frozen=True)
class Streak:
    id: str  # the target
    failures: int = 0
    until: float = 0


class Streaks(Table[Streak]):
    name, record = "streaks", Streak

    async def of(self, target: str) -> Streak:
        return await self.find(target) or Streak(target)


class Changes(Table[Change]):
    name, record = "changes", Change

    async def targets(self) -> list[str]:
        sql = f"SELECT DISTINCT target FROM changes WHERE {_OPEN}"
        return [row["target"] for row in await self._tx.execute(sql)]

    async def open_on(self, target: str) -> list[Change]:
        return await self._all(f"WHERE target = ? AND {_OPEN} ORDER BY id", target)

    async def of_lane(self, lane: int) -> list[Change]:
        """The latest first."""
        return await self._all("WHERE lane = ? ORDER BY id DESC", lane)

    async def candidates(self, lane: int) -> tuple[str, ...]:
        return tuple(change.candidate for change in await self.of_lane(lane) if change.candidate)
