"""The runs that other machines keep for us, and how far each has been followed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from router.store.table import Table


@dataclass(frozen=True)
class Tether:
    id: str  # the run's
    task: int
    session: str | None  # the one that it resumed
    model: str
    position: int = 0  # the events before this have had their effect
    owed: tuple[str, dict[str, Any]] | None = None  # the latest reply, which may not have arrived
    cut: bool = False  # the run no longer matters, and its machine is still to be told


class Tethers(Table[Tether]):
    name, record = "tethers", Tether

    async def all(self) -> list[Tether]:
        return await self._all("")

    async def live(self) -> dict[int, Tether]:
        """By task."""
        return {tether.task: tether for tether in await self._all("WHERE NOT cut")}
