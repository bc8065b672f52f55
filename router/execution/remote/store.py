"""The runs in progress on other machines, and how many of their events have been handled."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any

from relay.stored_names import stored_as
from router.store.table import Table


@dataclass(frozen=True)
class RemoteRun:
    id: str  # the run's
    task: int
    session: str | None  # the one that it resumed
    model: str
    position: int = 0  # the events before this have had their effect
    # The latest reply, which may not have arrived.
    pending_reply: Annotated[tuple[str, dict[str, Any]] | None, stored_as("owed")] = None
    # The run is no longer needed, and its machine is still to be told.
    is_released: Annotated[bool, stored_as("cut")] = False


class RemoteRuns(Table[RemoteRun]):
    name, record = "tethers", RemoteRun

    async def all(self) -> list[RemoteRun]:
        return await self._all("")

    async def live(self) -> dict[int, RemoteRun]:
        """The runs that have not been released, by task id."""
        return {remote_run.task: remote_run for remote_run in await self._all("WHERE NOT cut")}
