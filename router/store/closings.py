"""The archived iterations whose worktrees are still to be closed."""

from __future__ import annotations

from dataclasses import dataclass

from router.store.table import Table


@dataclass(frozen=True)
class Closing:
    id: int  # the lane


class Closings(Table[Closing]):
    name, record = "closings", Closing

    async def lanes(self) -> list[int]:
        """The ids of the lanes that are still to be closed."""
        return [closing.id for closing in await self._all("ORDER BY id")]
